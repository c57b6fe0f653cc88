// Package inflate decompresses gzip streams (RFC 1952 and RFC 1951), and is
// built for throughput on streams of gigabytes. Start with [NewReader].
//
// It accepts and rejects the same streams as [compress/gzip], and reports
// damage with that package's errors: [gzip.ErrHeader], [gzip.ErrChecksum] and
// [flate.CorruptInputError]. A stream that ends early gives
// [io.ErrUnexpectedEOF], and an error from the source is returned unchanged.
// All that could be decoded is delivered before any error.
package inflate

import (
	"hash/crc32"
	"io"
)

const (
	// historySize is how far back a match can reach.
	historySize = 32 << 10
	// windowSize is the history plus one batch of output. It is small enough
	// that a batch is still in the L2 cache when it is summed and handed out.
	windowSize = historySize + 256<<10
)

// A stage is the part of the stream that comes next.
type stage uint8

const (
	atMemberHeader stage = iota
	atBlockHeader
	inStoredBlock
	inHuffmanBlock
	atMemberTrailer
)

// A Reader yields the concatenated contents of the members of a gzip stream.
// It reads ahead of what it returns, and holds under 1 MiB whatever the stream.
// Data is verified only at the end of its member, so treat it as tentative
// until the Reader has reported the end of the stream.
type Reader struct {
	decoder

	stage      stage
	finalBlock bool // the current block is its member's last
	storedLeft int  // bytes of the current stored block that are yet to be copied
	scratch    code // for building tables

	crc  uint32 // of the member's output so far
	size uint32 // likewise, modulo 2^32

	delivered int   // window[delivered:written] is waiting for the caller
	err       error // what follows that data
}

// NewReader reads the first gzip header from r and returns a Reader for the
// stream. It returns [io.EOF] if r is empty.
func NewReader(r io.Reader) (*Reader, error) {
	z := new(Reader)
	if err := z.Reset(r); err != nil {
		return nil, err
	}
	return z, nil
}

// Reset is like [NewReader] but reuses z's memory. z may be the zero Reader.
func (z *Reader) Reset(r io.Reader) error {
	z.in.reset(r)
	z.written, z.delivered = 0, 0
	z.err = z.beginMember()
	return z.err
}

// Read implements [io.Reader].
func (z *Reader) Read(p []byte) (int, error) {
	data, err := z.pending()
	n := copy(p, data)
	z.delivered += n
	return n, err
}

// WriteTo implements [io.WriterTo]. It passes w slices of its own window, which
// w must neither change nor keep.
func (z *Reader) WriteTo(w io.Writer) (int64, error) {
	var total int64
	for {
		data, err := z.pending()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure, not the end
			return total, nil
		}
		if err != nil {
			return total, err
		}
		n, err := w.Write(data)
		z.delivered += n
		total += int64(n)
		if err != nil {
			return total, err
		}
		if n < len(data) {
			return total, io.ErrShortWrite
		}
	}
}

// pending returns either some undelivered output or the error that ends the stream.
func (z *Reader) pending() ([]byte, error) {
	if z.delivered == z.written && z.err == nil {
		z.slideWindow()
		z.delivered = z.written
		for z.err == nil && !z.windowFull() {
			z.err = z.step()
		}
	}
	if z.delivered == z.written {
		return nil, z.err
	}
	return z.window[z.delivered:z.written:z.written], nil
}

// step decodes the next part of the stream, or as much of it as fits the window.
func (z *Reader) step() (err error) {
	start := z.written
	switch z.stage {
	case atMemberHeader:
		return z.beginMember()
	case atBlockHeader:
		return z.beginBlock()
	case atMemberTrailer:
		return z.endMember()
	case inStoredBlock:
		err = z.copyStored()
	case inHuffmanBlock:
		var ended bool
		ended, err = z.decodeHuffman()
		if ended {
			z.endBlock()
		}
	}
	z.crc = crc32.Update(z.crc, crc32.IEEETable, z.window[start:z.written])
	z.size += uint32(z.written - start)
	return err
}
