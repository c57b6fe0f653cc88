package inflate

import "math/bits"

const (
	maxCodeBits = 15
	maxSymbols  = 288
)

// A code is a canonical Huffman code, as in RFC 1951 section 3.2.2.
type code struct {
	count   [maxCodeBits + 1]uint16             // of the codewords of each length
	symbols [maxCodeBits + 1][maxSymbols]uint16 // by length; length 0 is the unused

	// invalidBits is how many bits it takes to see that no codeword matches,
	// which can only happen in a code with one codeword or none.
	invalidBits uint
}

// set makes c the code in which symbol i has a codeword of lengths[i] bits, and
// reports whether that is a valid code.
func (c *code) set(lengths []uint8) bool {
	clear(c.count[:])
	for symbol, n := range lengths {
		n %= maxCodeBits + 1
		c.symbols[n][c.count[n]] = uint16(symbol)
		c.count[n]++
	}
	used := 0
	for _, count := range c.count[1:] {
		used = used<<1 + int(count)
	}
	c.invalidBits = uint(min(used, 1))
	// The codewords must use every bit pattern exactly once. Like zlib,
	// compress/flate also admits no codeword, or a single one of one bit.
	return used == 1<<maxCodeBits || used == 0 || used == 1<<(maxCodeBits-1) && c.count[1] == 1
}

func (c *code) withLength(n uint) []uint16 { return c.symbols[n][:c.count[n]] }

// A codeword is held with its first bit in the highest place, so that adding
// one in its last place gives the next codeword, of the same length or longer.
type codeword uint16

func (w codeword) next(length uint) codeword { return w + 1<<((16-length)%16) }

// index returns w as the stream has it, with its first bit in the lowest place.
func (w codeword) index() uint {
	return uint(bits.Reverse8(uint8(w>>8))) | uint(bits.Reverse8(uint8(w)))<<8
}

// double repeats the first 1<<n entries of a table, so that it ignores one more bit.
func double[E any](table []E, n uint) { copy(table[1<<n:], table[:1<<n]) }
