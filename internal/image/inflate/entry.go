package inflate

// A litLenEntry says what the next bits mean in a literal/length code. It has
// one field per byte, so that the assembly gets each with a single load:
//
//	0  how many bits to consume, and the flags
//	1  the same count for a literal, otherwise 0
//	2  the value: the literal or the length, unless a flag says otherwise
//	3  how many bits index the next look-up: litLenBits after a literal, otherwise distBits
//
// Byte 1 lets the assembly try for a second literal, and consume nothing if there is none.
type litLenEntry uint32

const (
	// flagRare marks all but literals and whole lengths of up to maxShortMatch.
	// The value is a symbol counted from endOfBlock, and any extra bits follow.
	flagRare = 1 << 7
	// flagSubtable, with flagRare, marks the prefix of codewords that are too
	// long for the root table. The value is the number of their subtable.
	flagSubtable = 1 << 6

	literalBitsByte = 1
	valueByte       = 2
	nextIndexByte   = 3

	// maxShortMatch is what one vector move copies.
	maxShortMatch = 32
)

func literalEntry(literal int, bits uint) litLenEntry {
	return litLenEntry(bits | bits<<(8*literalBitsByte) | uint(literal)<<(8*valueByte) | litLenBits<<(8*nextIndexByte))
}

func nonLiteralEntry(value int, bitsAndFlags uint) litLenEntry {
	return litLenEntry(bitsAndFlags | uint(value)<<(8*valueByte) | distBits<<(8*nextIndexByte))
}

// symbolEntry returns the entry for a symbol whose codeword has the given length.
func symbolEntry(symbol int, bits uint) litLenEntry {
	if symbol < endOfBlock {
		return literalEntry(symbol, bits)
	}
	return lengthEntries[symbol%len(lengthEntries)] + litLenEntry(bits)
}

// lengthEntries are counted from endOfBlock, and lack their codewords' bits.
var lengthEntries = func() (entries [len(lengthRanges)]litLenEntry) {
	for symbol, r := range lengthRanges {
		entries[symbol] = nonLiteralEntry(symbol, flagRare)
		if r.extraBits == 0 && r.base != 0 && r.base <= maxShortMatch {
			entries[symbol] = nonLiteralEntry(int(r.base), 0)
		}
	}
	return entries
}()

func (e litLenEntry) bits() uint      { return uint(e) % flagSubtable }
func (e litLenEntry) isLiteral() bool { return e&(0xff<<(8*literalBitsByte)) != 0 }
func (e litLenEntry) value() uint8    { return uint8(e >> (8 * valueByte)) }

// A distEntry says what the next bits mean in a distance code:
//
//	0    how many bits to consume, with the extra bits
//	1    how many of those are the codeword
//	2-3  the distance if the extra bits are all zero
//
// An invalid codeword has the distance 0. So has the prefix of codewords that are
// too long for the root table; it consumes nothing, and byte 1 numbers their subtable.
type distEntry uint32

const (
	codeBitsByte = 1
	baseByte     = 2
)

func newDistEntry(r valueRange, codeBits uint) distEntry {
	return distEntry(codeBits + uint(r.extraBits) | codeBits<<(8*codeBitsByte) | uint(r.base)<<(8*baseByte))
}

func (e distEntry) bits() uint       { return uint(e) % 64 }
func (e distEntry) isSubtable() bool { return uint8(e) == 0 }
func (e distEntry) subtable() uint8  { return uint8(e >> (8 * codeBitsByte)) }

// distance decodes the distance that b starts with.
func (e distEntry) distance(b uint64) int {
	extra := b & (1<<e.bits() - 1) >> (e >> (8 * codeBitsByte) % 64)
	return int(e>>(8*baseByte)) + int(extra)
}

// A valueRange is the lengths or distances that one symbol stands for. The
// extra bits after its codeword pick one. A symbol with none to offer has base 0.
type valueRange struct {
	base      uint16
	extraBits uint16
}

// These are the tables of RFC 1951 section 3.2.5. Lengths are counted from endOfBlock.
var lengthRanges, distRanges = valueRanges()

func valueRanges() (lengths, dists [32]valueRange) {
	for i, base := 0, 3; i < 28; i++ {
		extra := max(i/4-1, 0)
		lengths[1+i] = valueRange{uint16(base), uint16(extra)}
		base += 1 << extra
	}
	lengths[29].base = maxMatch
	for i, base := 0, 1; i < maxDistCodes; i++ {
		extra := max(i/2-1, 0)
		dists[i] = valueRange{uint16(base), uint16(extra)}
		base += 1 << extra
	}
	return lengths, dists
}
