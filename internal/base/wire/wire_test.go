package wire

import (
	"errors"
	"fmt"
	"math"
	"testing"
)

func sample() Buffer {
	var b Buffer
	b.Int(math.MinInt64)
	b.Bool(true)
	b.Bytes([]byte("bytes"))
	b.Texts([]string{"", "text"})
	return b
}

func read(data []byte) (string, error) {
	in := NewReader(data)
	return fmt.Sprintf("%d %t %s %q", in.Int(), in.Bool(), in.Bytes(), in.Texts()), in.Err()
}

func TestValuesComeBack(t *testing.T) {
	if got, err := read(sample()); got != `-9223372036854775808 true bytes ["" "text"]` || err != nil {
		t.Error(got, err)
	}
}

func TestTooLittleOrTooMuchIsDamage(t *testing.T) {
	whole := append(sample(), 0)
	for size := range len(whole) + 1 {
		if _, err := read(whole[:size]); errors.Is(err, ErrDamaged) == (size == len(sample())) {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
}

func TestACountCannotPromiseMoreThanTheDataHolds(t *testing.T) {
	for count, want := range map[int]int{2: 2, 3: 0, -1: 0, math.MaxInt32: 0} {
		var b Buffer
		b.Len(count)
		if got := NewReader(append(b, make([]byte, 8)...)).Count(4); got != want {
			t.Errorf("%d items of 4 bytes in 8: got %d", count, got)
		}
	}
}
