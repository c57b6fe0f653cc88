package inflate

import (
	"encoding/binary"
	"slices"
	"sync"
)

// The layout of a block, from RFC 1951 section 3.2.
const (
	blockStored  = 0
	blockFixed   = 1
	blockDynamic = 2

	maxLitLenCodes = 286
	maxDistCodes   = 30

	// A dynamic block's code lengths are themselves Huffman coded, by the precode.
	precodeSymbols  = 19
	repeatPrevious  = 16
	repeatZeroShort = 17
	repeatZeroLong  = 18

	// maxBlockHeaderSize allows for 17 bits of counts, the precode, and the
	// longest precode word for every length, plus a last repeat count.
	maxBlockHeaderSize = (17+3*precodeSymbols+precodeBits*(maxLitLenCodes+maxDistCodes)+7)/8 + 2
)

var precodeOrder = [precodeSymbols]uint8{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}

// fixedTables decode the code of RFC 1951 section 3.2.6.
var fixedTables = sync.OnceValue(func() *tables {
	t := new(tables)
	t.build(fixedLitLenLengths(), fixedDistLengths(), new(code))
	return t
})

func fixedLitLenLengths() []uint8 {
	return slices.Concat(run(8, 144), run(9, 112), run(7, 24), run(8, 8))
}
func fixedDistLengths() []uint8       { return run(5, 32) }
func run(length uint8, n int) []uint8 { return slices.Repeat([]uint8{length}, n) }

// beginBlock reads a block's header.
func (z *Reader) beginBlock() error {
	in := &z.in
	in.fill(maxBlockHeaderSize)
	z.finalBlock = in.bits(1) == 1
	kind := in.bits(2)
	if in.overrun() {
		return in.truncated()
	}
	switch kind {
	case blockStored:
		z.stage = inStoredBlock
		return z.readStoredSize()
	case blockFixed:
		z.stage, z.tables = inHuffmanBlock, fixedTables()
		return nil
	case blockDynamic:
		z.stage, z.tables = inHuffmanBlock, &z.dynamic
		return z.readDynamicCodes()
	}
	return in.corrupt()
}

func (z *Reader) endBlock() {
	z.stage = atBlockHeader
	if z.finalBlock {
		z.stage = atMemberTrailer
	}
}

func (z *Reader) readStoredSize() error {
	b, err := z.in.bytes(4)
	if err != nil {
		return err
	}
	size, complement := binary.LittleEndian.Uint16(b), binary.LittleEndian.Uint16(b[2:])
	if size != ^complement {
		return z.in.corrupt()
	}
	z.storedLeft = int(size)
	return nil
}

// copyStored copies as much of a stored block as is buffered and fits the window.
func (z *Reader) copyStored() error {
	if z.storedLeft == 0 {
		z.endBlock()
		return nil
	}
	if !z.in.fill(1) {
		return z.in.truncated()
	}
	data, err := z.in.bytes(min(z.storedLeft, z.in.buffered(), windowSize-z.written))
	z.written += copy(z.window[z.written:], data)
	z.storedLeft -= len(data)
	return err
}

// readDynamicCodes reads the code lengths of a dynamic block and builds its tables.
func (z *Reader) readDynamicCodes() error {
	in := &z.in
	litLenCodes := in.bits(5) + 257
	distCodes := in.bits(5) + 1
	precodeCodes := in.bits(4) + 4
	if litLenCodes > maxLitLenCodes || distCodes > maxDistCodes {
		return in.corrupt()
	}

	var precodeLengths [precodeSymbols]uint8
	for _, symbol := range precodeOrder[:precodeCodes] {
		precodeLengths[symbol] = uint8(in.bits(3))
	}
	var precode precodeTable
	var buf [maxLitLenCodes + maxDistCodes]uint8
	lengths := buf[:litLenCodes+distCodes]
	ok := precode.build(precodeLengths[:], &z.scratch) &&
		readCodeLengths(in, &precode, lengths) &&
		z.dynamic.build(lengths[:litLenCodes], lengths[litLenCodes:], &z.scratch)
	if !ok || in.overrun() {
		return in.corrupt()
	}
	return nil
}

// readCodeLengths decodes the run-length coded lengths into a zeroed slice,
// and reports whether they were well formed.
func readCodeLengths(in *input, precode *precodeTable, lengths []uint8) bool {
	for i := 0; i < len(lengths); {
		// Plain lengths are the most common, and one peek holds eight of them.
		b, used := in.peek(), uint8(0)
		e := precode[b%(1<<precodeBits)]
		for end := min(i+7, len(lengths)-1); i < end && e.symbol < repeatPrevious; i++ {
			lengths[i] = e.symbol
			used += e.bits
			b >>= e.bits % 64
			e = precode[b%(1<<precodeBits)]
		}
		in.bitPos += int(used + e.bits)

		switch {
		case e.symbol < repeatPrevious:
			lengths[i] = e.symbol
			i++
		case e.symbol == repeatPrevious && i > 0:
			end := i + 3 + in.bits(2)
			if end > len(lengths) {
				return false
			}
			for previous := lengths[i-1]; i < end; i++ {
				lengths[i] = previous
			}
		case e.symbol == repeatZeroShort:
			i += 3 + in.bits(3)
		case e.symbol == repeatZeroLong:
			i += 11 + in.bits(7)
		default:
			return false
		}
		if i > len(lengths) {
			return false
		}
	}
	return true
}
