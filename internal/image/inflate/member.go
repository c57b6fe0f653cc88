package inflate

import (
	"compress/gzip"
	"encoding/binary"
	"hash/crc32"
	"io"
)

// The framing of a member, from RFC 1952 section 2.3.
const (
	memberMagic = "\x1f\x8b\x08" // ID1, ID2 and the method, DEFLATE
	headerSize  = 10
	trailerSize = 8

	flagHeaderCRC = 1 << 1
	flagExtra     = 1 << 2
	flagName      = 1 << 3
	flagComment   = 1 << 4

	// maxHeaderString is compress/gzip's limit on a name or comment, with its NUL.
	maxHeaderString = 512
)

// beginMember reads a member's header. It returns io.EOF if the source ends cleanly instead.
func (z *Reader) beginMember() error {
	if !z.in.fill(1) && z.in.err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure, not the end
		return io.EOF
	}
	h := headerReader{in: &z.in}
	if err := h.skipHeader(); err != nil {
		return err
	}
	z.stage = atBlockHeader
	z.crc, z.size = 0, 0
	z.historyStart = z.written
	return nil
}

// endMember checks the member's output against its trailer.
func (z *Reader) endMember() error {
	trailer, err := z.in.bytes(trailerSize)
	if err != nil {
		return err
	}
	if binary.LittleEndian.Uint32(trailer) != z.crc || binary.LittleEndian.Uint32(trailer[4:]) != z.size {
		return gzip.ErrChecksum
	}
	z.stage = atMemberHeader
	return nil
}

// A headerReader validates a member's header and discards its fields.
type headerReader struct {
	in  *input
	crc uint32 // of the bytes read so far
}

func (h *headerReader) skipHeader() error {
	fixed, err := h.bytes(headerSize)
	if err != nil {
		return err
	}
	if string(fixed[:len(memberMagic)]) != memberMagic {
		return gzip.ErrHeader
	}
	flags := fixed[len(memberMagic)]
	if flags&flagExtra != 0 {
		err = h.skipExtra()
	}
	if err == nil && flags&flagName != 0 {
		err = h.skipString()
	}
	if err == nil && flags&flagComment != 0 {
		err = h.skipString()
	}
	if err == nil && flags&flagHeaderCRC != 0 {
		err = h.checkCRC()
	}
	return err
}

func (h *headerReader) bytes(n int) ([]byte, error) {
	b, err := h.in.bytes(n)
	h.crc = crc32.Update(h.crc, crc32.IEEETable, b)
	return b, err
}

func (h *headerReader) skipExtra() error {
	size, err := h.bytes(2)
	if err != nil {
		return err
	}
	_, err = h.bytes(int(binary.LittleEndian.Uint16(size)))
	return err
}

func (h *headerReader) skipString() error {
	for range maxHeaderString {
		if b, err := h.bytes(1); err != nil || b[0] == 0 {
			return err
		}
	}
	return gzip.ErrHeader
}

func (h *headerReader) checkCRC() error {
	stored, err := h.in.bytes(2)
	if err != nil {
		return err
	}
	if binary.LittleEndian.Uint16(stored) != uint16(h.crc) {
		return gzip.ErrHeader
	}
	return nil
}
