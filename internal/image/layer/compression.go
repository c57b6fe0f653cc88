package layer

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/imgcheck/imgcheck/internal/image/inflate"
)

// Compression is the way a stream is packed.
type Compression int

// The compressions that can be told by their magic.
const (
	Plain Compression = iota
	Gzip
	Zstd
	unsupported
)

// maxZstdWindow is what `zstd --long` uses, and the most that zstd itself decodes unasked.
const maxZstdWindow = 128 << 20

var errUnsupported = errors.New("it is compressed with xz or bzip2; use gzip or zstd")

// Sniff goes by a stream's first bytes, as runtimes do, because media types lie.
func Sniff(head []byte) Compression {
	const skippableFrame = 0x184d2a50 // and the 15 values after it
	switch {
	case bytes.HasPrefix(head, []byte("\x1f\x8b\x08")):
		return Gzip
	case bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")),
		len(head) >= 8 && binary.LittleEndian.Uint32(head)&^0xf == skippableFrame:
		return Zstd
	case bytes.HasPrefix(head, []byte("\xfd7zXZ\x00")),
		len(head) >= 10 && string(head[:3]) == "BZh" && string(head[4:10]) == "1AY&SY":
		return unsupported
	}
	return Plain
}

// open returns the unpacked stream. Closing it does not close r.
func (c Compression) open(r io.Reader) (io.ReadCloser, error) {
	switch c {
	case Gzip:
		z, err := inflate.NewReader(r)
		return io.NopCloser(z), err
	case Zstd:
		z, err := zstd.NewReader(r, zstd.WithDecoderMaxWindow(maxZstdWindow), zstd.WithDecoderLowmem(false))
		if err != nil {
			return nil, err
		}
		return z.IOReadCloser(), nil
	case unsupported:
		return nil, errUnsupported
	}
	return io.NopCloser(r), nil
}
