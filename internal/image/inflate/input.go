package inflate

import (
	"compress/flate"
	"encoding/binary"
	"io"
)

const (
	// inputSize must hold the largest piece that is read whole, a header's
	// extra field of 65,535 bytes.
	inputSize = 128 << 10
	// inputSlack lets a block header or a symbol be decoded first and checked
	// for truncation afterwards.
	inputSlack = maxBlockHeaderSize + 8
	// maxEmptyReads is how often in a row a source may return neither data nor an error.
	maxEmptyReads = 100
)

// An input buffers the compressed stream and reads it by the bit or by the byte.
//
// Reading bits never fails: past the end of the data it yields stale ones. The
// caller fills the buffer beforehand, and asks overrun before it trusts a result.
type input struct {
	bitPos int // of the next bit in buf
	end    int // buf[:end] came from the source
	buf    [inputSize + inputSlack]byte

	src       io.Reader
	err       error // why src has no more
	discarded int64 // the offset of buf in the stream
}

func (in *input) reset(src io.Reader) {
	in.src, in.err = src, nil
	in.bitPos, in.end, in.discarded = 0, 0, 0
}

// buffered counts the bytes that have not been consumed in full.
func (in *input) buffered() int { return in.end - in.bitPos>>3 }

// fill tries to have n bytes buffered, and reports whether they are.
func (in *input) fill(n int) bool {
	if in.buffered() < n && in.err == nil {
		in.readSource(n)
	}
	return in.buffered() >= n
}

func (in *input) readSource(n int) {
	consumed := in.bitPos >> 3
	in.end = copy(in.buf[:], in.buf[consumed:in.end])
	in.bitPos &= 7
	in.discarded += int64(consumed)

	for emptyReads := 0; in.end < n && in.err == nil; {
		var got int
		got, in.err = in.src.Read(in.buf[in.end:inputSize])
		in.end += got
		emptyReads++
		if got > 0 {
			emptyReads = 0
		} else if emptyReads == maxEmptyReads && in.err == nil {
			in.err = io.ErrNoProgress
		}
	}
}

// peek returns at least the next 57 bits, the first in the lowest place.
func (in *input) peek() uint64 {
	return binary.LittleEndian.Uint64(in.buf[in.bitPos>>3:]) >> (in.bitPos & 7)
}

// bits consumes an n-bit number.
func (in *input) bits(n uint) int {
	v := in.peek() & (1<<n - 1)
	in.bitPos += int(n)
	return int(v)
}

// bytes skips to a byte boundary and consumes n bytes, which stay valid until the next fill.
func (in *input) bytes(n int) ([]byte, error) {
	in.bitPos = (in.bitPos + 7) &^ 7
	if !in.fill(n) {
		return nil, in.truncated()
	}
	start := in.bitPos >> 3
	in.bitPos += n * 8
	return in.buf[start : start+n], nil
}

// overrun reports whether more bits were consumed than the source gave.
func (in *input) overrun() bool { return in.bitPos > in.end*8 }

// truncated returns the error for needing more than the source gave.
func (in *input) truncated() error {
	if in.err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure, not the end
		return io.ErrUnexpectedEOF
	}
	return in.err
}

// corrupt returns the error for having just consumed bits that make no sense.
func (in *input) corrupt() error {
	if in.overrun() {
		return in.truncated()
	}
	return flate.CorruptInputError(in.discarded + int64(in.bitPos+7)>>3)
}
