package inflate

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/iotest"
)

func TestShapesAndLevels(t *testing.T) {
	encoders := map[string]encoder{"standard": standardEncoder, "klauspost": klauspostEncoder}
	for _, shape := range shapes {
		data := shape.data(t, windowSize+50_000)
		for encoderName, e := range encoders {
			for _, level := range []int{gzip.HuffmanOnly, gzip.NoCompression, gzip.BestSpeed, 4, 7} {
				stream := e.compress(t, level, data[:1], data[1:300], nil, data[300:])
				eachLoop(func(loop string) {
					if got := ourResult(bytes.NewReader(stream)); got.err != nil || !bytes.Equal(got.data, data) {
						t.Errorf("%s, %s level %d, %s loop: got %d bytes and error %v", shape.name, encoderName, level, loop, len(got.data), got.err)
					}
				})
			}
		}
	}
}

func TestSizesAroundTheWindow(t *testing.T) {
	for _, shape := range []shape{text, zeros} {
		data := shape.data(t, windowSize+1)
		for _, size := range []int{windowLimit, windowLimit + 1, windowSize - 1, windowSize, windowSize + 1} {
			for _, level := range []int{gzip.NoCompression, gzip.BestSpeed} {
				member := encoder(standardEncoder).compress(t, level, data[:size])
				name := fmt.Sprintf("%d bytes of %s at level %d", size, shape.name, level)
				if got := agreeWithStandard(t, name, slices.Concat(member, member)); got.err != nil {
					t.Errorf("%s: %v", name, got.err)
				}
			}
		}
	}
}

// A choppyReader reads a random number of bytes at a time, at times none.
type choppyReader struct {
	r    io.Reader
	rng  *rand.Rand
	most int
}

func (c choppyReader) Read(p []byte) (int, error) {
	return c.r.Read(p[:min(len(p), c.rng.IntN(c.most+1))])
}

func TestReadSizes(t *testing.T) {
	parts := [][]byte{literalHeavy.data(t, 400_000), noise(seeded(0), 100_000), text.data(t, 700_000)}
	stream := slices.Concat(compress(t, parts...), withEveryField(compress(t, parts[2])))
	want := slices.Concat(parts[0], parts[1], parts[2], parts[2])
	eachLoop(func(loop string) {
		for _, sizes := range [][2]int{{1, 1 << 20}, {50, 5000}, {5000, 50}, {1 << 20, 1 << 20}, {1 << 20, 150_000}} {
			rng := seeded(sizes[0])
			z, err := NewReader(choppyReader{bytes.NewReader(stream), rng, sizes[0]})
			if err != nil {
				t.Fatal(err)
			}
			// Hiding ReadFrom makes the copy go through the buffer.
			var got bytes.Buffer
			_, err = io.CopyBuffer(struct{ io.Writer }{&got}, choppyReader{z, rng, sizes[1]}, make([]byte, sizes[1]))
			if err != nil || !bytes.Equal(got.Bytes(), want) {
				t.Errorf("%s loop, reading up to %d in and %d out: got %d bytes and error %v", loop, sizes[0], sizes[1], got.Len(), err)
			}
		}
	})
}

func TestReaderContract(t *testing.T) {
	data := text.data(t, 5000)
	z, err := NewReader(iotest.DataErrReader(bytes.NewReader(compress(t, data))))
	if err != nil {
		t.Fatal(err)
	}
	if err := iotest.TestReader(z, data); err != nil {
		t.Error(err)
	}
}

// smallStream has every kind of block, in two members.
func smallStream(tb testing.TB) []byte {
	return slices.Concat(
		withEveryField(compress(tb, text.data(tb, 900), []byte("abcabc"), noise(seeded(0), 60))),
		compress(tb, literalHeavy.data(tb, 300)))
}

func TestEveryTruncation(t *testing.T) {
	stream := smallStream(t)
	errSource := errors.New("connection reset")
	whole := 0
	for size := 1; size <= len(stream); size++ {
		got := agreeWithStandard(t, fmt.Sprint("cut to ", size), stream[:size])
		if got.err == nil {
			whole++
		} else if !errors.Is(got.err, io.ErrUnexpectedEOF) {
			t.Errorf("cut to %d bytes: got error %v", size, got.err)
		}
		failing := io.MultiReader(bytes.NewReader(stream[:size]), iotest.ErrReader(errSource))
		if got := ourResult(failing); !errors.Is(got.err, errSource) {
			t.Errorf("source fails after %d bytes: got error %v", size, got.err)
		}
	}
	if whole != 2 {
		t.Errorf("%d prefixes passed as whole, want one for each of the two members", whole)
	}
}

func TestEveryBitFlip(t *testing.T) {
	stream := smallStream(t)
	for bit := range 8 * len(stream) {
		agreeWithStandard(t, fmt.Sprint("bit ", bit), flipped(stream, bit))
	}
}

func TestDamageBeyondTheFirstHistory(t *testing.T) {
	rng := seeded(0)
	stream := compress(t, make([]byte, historySize), machineCode.data(t, 20_000), literalHeavy.data(t, 5000))
	for round := range 500 {
		damaged := flipped(stream, rng.IntN(8*len(stream)))
		agreeWithStandard(t, fmt.Sprint("round ", round), damaged[:min(len(damaged), rng.IntN(3*len(damaged)))])
	}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func TestStuckSource(t *testing.T) {
	stuck := readerFunc(func([]byte) (int, error) { return 0, nil })
	if _, err := NewReader(stuck); !errors.Is(err, io.ErrNoProgress) {
		t.Errorf("got %v, want %v", err, io.ErrNoProgress)
	}
}

func TestErrorsAreSticky(t *testing.T) {
	member := compress(t, []byte("ab"))
	z, err := NewReader(bytes.NewReader(slices.Concat(flipped(member, 8*len(member)-1), member)))
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"ab", "", ""} {
		if got, err := io.ReadAll(z); string(got) != want || !errors.Is(err, gzip.ErrChecksum) {
			t.Fatalf("got %q and error %v, want %q and %v", got, err, want, gzip.ErrChecksum)
		}
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestWriteToKeepsWhatWasNotWritten(t *testing.T) {
	errFull := errors.New("disk full")
	for given, want := range map[error]error{errFull: errFull, nil: io.ErrShortWrite} {
		z, err := NewReader(bytes.NewReader(compress(t, []byte("abcdef"))))
		if err != nil {
			t.Fatal(err)
		}
		if n, err := z.WriteTo(writerFunc(func([]byte) (int, error) { return 2, given })); n != 2 || !errors.Is(err, want) {
			t.Errorf("got %d and error %v, want 2 and %v", n, err, want)
		}
		if rest, err := io.ReadAll(z); string(rest) != "cdef" || err != nil {
			t.Errorf("the rest is %q with error %v, want cdef", rest, err)
		}
	}
}
