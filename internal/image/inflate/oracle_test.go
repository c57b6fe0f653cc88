package inflate

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"errors"
	"io"
	"math/rand/v2"
	"testing"
)

// eachLoop calls f once for each bulk loop that this machine can run.
func eachLoop(f func(loop string)) {
	if useAssembly {
		f("assembly")
		useAssembly = false
		defer func() { useAssembly = true }()
	}
	f("portable")
}

func seeded(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 1951)) }

// A result is all that a decoder made of a stream.
type result struct {
	data []byte
	err  error
}

func standardResult(src io.Reader) result {
	z, err := gzip.NewReader(src)
	if err != nil {
		return result{err: err}
	}
	data, err := io.ReadAll(z)
	return result{data, err}
}

// reused is shared so that each stream meets the leftovers of the one before.
var reused Reader

func ourResult(src io.Reader) result {
	if err := reused.Reset(src); err != nil {
		return result{err: err}
	}
	var out bytes.Buffer
	_, err := reused.WriteTo(&out)
	return result{out.Bytes(), err}
}

// kind drops the offset from a [flate.CorruptInputError], since it depends on read-ahead.
func kind(err error) error {
	if errors.As(err, new(flate.CorruptInputError)) {
		return flate.CorruptInputError(0)
	}
	return err
}

// agreeWithStandard fails unless every loop treats the stream as compress/gzip
// does, and returns that result.
func agreeWithStandard(t *testing.T, name string, stream []byte) result {
	t.Helper()
	want := standardResult(bytes.NewReader(stream))
	eachLoop(func(loop string) {
		t.Helper()
		got := ourResult(bytes.NewReader(stream))
		want := want
		if errors.Is(want.err, io.ErrUnexpectedEOF) && bytes.HasPrefix(got.data, want.data) {
			// compress/flate will not decode a symbol unless an end-of-block codeword
			// would fit in the input, so it can miss what the last 14 bits hold.
			padded := standardResult(io.MultiReader(bytes.NewReader(stream), bytes.NewReader([]byte{0, 0})))
			if bytes.HasPrefix(padded.data, got.data) {
				want.data = got.data
			}
			if errors.As(got.err, new(flate.CorruptInputError)) {
				want = padded
			}
		}
		if !errors.Is(kind(got.err), kind(want.err)) || !bytes.Equal(got.data, want.data) {
			t.Fatalf("%s, %s loop: got %d bytes and error %v; compress/gzip gives %d bytes and error %v",
				name, loop, len(got.data), got.err, len(want.data), want.err)
		}
	})
	return want
}
