package inflate

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"testing"

	kgzip "github.com/klauspost/compress/gzip"
)

// A shape makes at least size bytes of one kind of data.
type shape struct {
	name string
	make func(tb testing.TB, rng *rand.Rand, size int) []byte
}

func (s shape) data(tb testing.TB, size int) []byte { return s.make(tb, seeded(size), size)[:size] }

var (
	machineCode = shape{"machine code", func(tb testing.TB, _ *rand.Rand, size int) []byte {
		self, err := os.Executable()
		if err != nil {
			tb.Fatal(err)
		}
		data, err := os.ReadFile(self)
		if err != nil {
			tb.Fatal(err)
		}
		return bytes.Repeat(data, size/len(data)+1)
	}}

	text = pieces("text", func(rng *rand.Rand, b []byte) []byte {
		words := []string{"def ", "self.", "return ", "import torch\n", "(x, y)", ":\n        ", "None", " = "}
		if rng.IntN(4) == 0 {
			return fmt.Appendf(b, "name_%x", int(rng.ExpFloat64()*300))
		}
		return append(b, words[rng.IntN(len(words))]...)
	})

	// Like compressed GPU code: literals, with short matches at no pattern.
	literalHeavy = pieces("literal-heavy", func(rng *rand.Rand, b []byte) []byte {
		if len(b) > 0 && rng.IntN(6) == 0 {
			return appendMatch(b, 3+rng.IntN(6), 1+rng.IntN(min(len(b), 1<<rng.IntN(16))))
		}
		return append(b, byte(rng.ExpFloat64()*60))
	})

	zeros = pieces("zeros", func(_ *rand.Rand, b []byte) []byte { return append(b, 0) })

	shapes = []shape{
		machineCode, text, literalHeavy, zeros,
		pieces("noise", func(rng *rand.Rand, b []byte) []byte { return append(b, byte(rng.Uint32())) }),
		pieces("skewed", func(rng *rand.Rand, b []byte) []byte { return append(b, byte(rng.ExpFloat64()*2)) }),
		pieces("periodic", func(rng *rand.Rand, b []byte) []byte {
			period := 1 + rng.IntN(70)
			return appendMatch(append(b, noise(rng, period)...), rng.IntN(600), period)
		}),
	}
)

func pieces(name string, appendPiece func(*rand.Rand, []byte) []byte) shape {
	return shape{name, func(_ testing.TB, rng *rand.Rand, size int) (b []byte) {
		for len(b) < size {
			b = appendPiece(rng, b)
		}
		return b
	}}
}

func noise(rng *rand.Rand, size int) []byte {
	b := make([]byte, size)
	for i := range b {
		b[i] = byte(rng.Uint32())
	}
	return b
}

func appendMatch(b []byte, length, dist int) []byte {
	for range length {
		b = append(b, b[len(b)-dist])
	}
	return b
}

type flushWriter interface {
	io.WriteCloser
	Flush() error
}

// An encoder is a gzip writer. The two differ in how they cut blocks and choose codes.
type encoder func(w io.Writer, level int) (flushWriter, error)

func standardEncoder(w io.Writer, level int) (flushWriter, error) {
	return gzip.NewWriterLevel(w, level)
}
func klauspostEncoder(w io.Writer, level int) (flushWriter, error) {
	return kgzip.NewWriterLevel(w, level)
}

// compress makes one member of the parts, with a flush between them.
func (e encoder) compress(tb testing.TB, level int, parts ...[]byte) []byte {
	tb.Helper()
	var stream bytes.Buffer
	w, err := e(&stream, level)
	for i, part := range parts {
		if err == nil && i > 0 {
			err = w.Flush()
		}
		if err == nil {
			_, err = w.Write(part)
		}
	}
	if err == nil {
		err = w.Close()
	}
	if err != nil {
		tb.Fatal(err)
	}
	return stream.Bytes()
}

func compress(tb testing.TB, parts ...[]byte) []byte {
	tb.Helper()
	return encoder(standardEncoder).compress(tb, gzip.DefaultCompression, parts...)
}
