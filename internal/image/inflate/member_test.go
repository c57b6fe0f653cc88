package inflate

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"
	"strings"
	"testing"
)

// withHeader gives a member other flags and optional fields, and the header's CRC if they ask for it.
func withHeader(member []byte, flags byte, fields string) []byte {
	header := append([]byte(plainHeader), fields...)
	header[len(memberMagic)] = flags
	if flags&flagHeaderCRC != 0 {
		header = binary.LittleEndian.AppendUint16(header, uint16(crc32.ChecksumIEEE(header)))
	}
	return append(header, member[headerSize:]...)
}

func withEveryField(member []byte) []byte {
	return withHeader(member, flagExtra|flagName|flagComment|flagHeaderCRC, "\x02\x00..name\x00comment\x00")
}

func flipped(stream []byte, bit int) []byte {
	stream = slices.Clone(stream)
	stream[bit/8] ^= 1 << (bit % 8)
	return stream
}

func TestMembers(t *testing.T) {
	member := compress(t, []byte("ab"))
	tests := []struct {
		name   string
		stream []byte
		data   string
		err    error
	}{
		{"no input", nil, "", io.EOF},
		{"empty member", compress(t), "", nil},
		{"several members", slices.Concat(member, compress(t), member), "abab", nil},
		{"more members than the input buffer holds", bytes.Repeat(member, 10_000), strings.Repeat("ab", 10_000), nil},
		{"every field", withEveryField(member), "ab", nil},
		{"reserved flags", withHeader(member, 0xe0, ""), "ab", nil},
		{"largest extra field", withHeader(member, flagExtra, "\xff\xff"+strings.Repeat("x", 0xffff)), "ab", nil},
		{"longest name", withHeader(member, flagName, strings.Repeat("x", 511)+"\x00"), "ab", nil},
		{"name too long", withHeader(member, flagName, strings.Repeat("x", 512)+"\x00"), "", gzip.ErrHeader},
		{"wrong header CRC", flipped(withEveryField(member), 4*8), "", gzip.ErrHeader},
		{"not gzip", []byte("plain text, not gzip"), "", gzip.ErrHeader},
		{"wrong CRC", flipped(member, 8*(len(member)-8)), "ab", gzip.ErrChecksum},
		{"wrong size", flipped(member, 8*(len(member)-4)), "ab", gzip.ErrChecksum},
		{"no trailer", member[:len(member)-trailerSize], "ab", io.ErrUnexpectedEOF},
		{"a few trailing zeros", slices.Concat(member, make([]byte, 3)), "ab", io.ErrUnexpectedEOF},
		{"many trailing zeros", slices.Concat(member, make([]byte, 512)), "ab", gzip.ErrHeader},
		{"trailing garbage", slices.Concat(member, []byte("trailing garbage")), "ab", gzip.ErrHeader},
	}
	for _, test := range tests {
		if got := agreeWithStandard(t, test.name, test.stream); string(got.data) != test.data || !errors.Is(got.err, test.err) {
			t.Errorf("%s: got %d bytes and error %v, want %d and %v", test.name, len(got.data), got.err, len(test.data), test.err)
		}
	}
}
