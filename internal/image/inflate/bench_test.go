package inflate

import (
	"bytes"
	"compress/gzip"
	"flag"
	"io"
	"os"
	"testing"

	kgzip "github.com/klauspost/compress/gzip"
)

var benchFile = flag.String("gzip", "", "benchmark on this `file`, such as a layer, instead of made-up data")

func BenchmarkInflate(b *testing.B) {
	if *benchFile != "" {
		stream, err := os.ReadFile(*benchFile)
		if err != nil {
			b.Fatal(err)
		}
		compareDecoders(b, stream)
		return
	}
	for _, shape := range shapes {
		b.Run(shape.name, func(b *testing.B) { compareDecoders(b, compress(b, shape.data(b, 4<<20))) })
	}
}

func compareDecoders(b *testing.B, stream []byte) {
	eachLoop(func(loop string) { benchmarkDecoder(b, loop, new(Reader), stream) })
	benchmarkDecoder(b, "klauspost", new(kgzip.Reader), stream)
	benchmarkDecoder(b, "standard", new(gzip.Reader), stream)
}

type resettableReader interface {
	io.Reader
	Reset(io.Reader) error
}

func benchmarkDecoder(b *testing.B, name string, z resettableReader, stream []byte) {
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			if err := z.Reset(bytes.NewReader(stream)); err != nil {
				b.Fatal(err)
			}
			n, err := io.Copy(io.Discard, z)
			if err != nil {
				b.Fatal(err)
			}
			b.SetBytes(n)
		}
	})
}
