package inflate

import (
	"encoding/binary"
	"hash/crc32"
	"math/rand/v2"
	"slices"
)

const plainHeader = memberMagic + "\x00\x00\x00\x00\x00\x00\xff"

// A crafter writes a member bit by bit, to get the streams that no encoder makes.
type crafter struct {
	deflate      []byte
	bitCount     int
	data         []byte // what the symbols so far stand for
	litLen, dist []word
}

type word struct{ value, length int }

// words assigns codewords by the method of RFC 1951 section 3.2.2.
func words(lengths []uint8) []word {
	w := make([]word, len(lengths))
	for n, next := 1, 0; n <= maxCodeBits; n, next = n+1, next<<1 {
		for symbol, length := range lengths {
			if int(length) == n {
				w[symbol] = word{next, n}
				next++
			}
		}
	}
	return w
}

func (c *crafter) bits(value, n int) {
	for i := range n {
		if c.bitCount%8 == 0 {
			c.deflate = append(c.deflate, 0)
		}
		c.deflate[c.bitCount/8] |= byte(value>>i&1) << (c.bitCount % 8)
		c.bitCount++
	}
}

func (c *crafter) word(w word) {
	for i := w.length - 1; i >= 0; i-- {
		c.bits(w.value>>i, 1)
	}
}

func (c *crafter) beginFixed() {
	c.bits(blockFixed<<1, 3)
	c.litLen, c.dist = words(fixedLitLenLengths()), words(fixedDistLengths())
}

// beginPrecode starts a dynamic block, up to its code lengths.
func (c *crafter) beginPrecode(litLenCodes, distCodes int, precode []uint8) []word {
	c.bits(blockDynamic<<1, 3)
	c.bits(litLenCodes-257, 5)
	c.bits(distCodes-1, 5)
	c.bits(precodeSymbols-4, 4)
	for _, symbol := range precodeOrder {
		c.bits(int(precode[symbol]), 3)
	}
	return words(precode)
}

func (c *crafter) beginDynamic(litLen, dist []uint8) {
	precode := c.beginPrecode(len(litLen), len(dist), append(run(4, 16), 0, 0, 0))
	for _, length := range slices.Concat(litLen, dist) {
		c.word(precode[length])
	}
	c.litLen, c.dist = words(litLen), words(dist)
}

func (c *crafter) literal(b byte) {
	c.word(c.litLen[b])
	c.data = append(c.data, b)
}

func (c *crafter) match(length, dist int) {
	c.number(length, c.litLen[endOfBlock:], &lengthRanges)
	c.number(dist, c.dist, &distRanges)
	if dist <= len(c.data) {
		c.data = appendMatch(c.data, length, dist)
	}
}

func (c *crafter) number(n int, code []word, ranges *[32]valueRange) {
	for symbol, r := range slices.Backward(ranges[:]) {
		if r.base != 0 && int(r.base) <= n {
			c.word(code[symbol])
			c.bits(n-int(r.base), int(r.extraBits))
			return
		}
	}
}

func (c *crafter) endBlock() { c.word(c.litLen[endOfBlock]) }

// literals writes a block of n random bytes.
func (c *crafter) literals(rng *rand.Rand, n int) {
	c.beginFixed()
	for _, b := range noise(rng, n) {
		c.literal(b)
	}
	c.endBlock()
}

// member ends the stream, with enough empty blocks that the bulk loops get to
// see all that came before.
func (c *crafter) member() []byte {
	for range bulkInputMargin {
		c.beginFixed()
		c.endBlock()
	}
	c.bits(blockFixed<<1|1, 3)
	c.endBlock()
	member := append([]byte(plainHeader), c.deflate...)
	member = binary.LittleEndian.AppendUint32(member, crc32.ChecksumIEEE(c.data))
	return binary.LittleEndian.AppendUint32(member, uint32(len(c.data)))
}

// randomLengths returns a complete code for n symbols, from flat to as lopsided as can be.
func randomLengths(rng *rand.Rand, n int) []uint8 {
	lengths := []uint8{1, 1}
	lopsided := rng.Float64()
	for len(lengths) < n {
		i := len(lengths) - 1
		if rng.Float64() > lopsided {
			i = rng.IntN(len(lengths))
		}
		if lengths[i] < maxCodeBits {
			lengths[i]++
			lengths = append(lengths, lengths[i])
		}
	}
	rng.Shuffle(n, func(i, j int) { lengths[i], lengths[j] = lengths[j], lengths[i] })
	return lengths
}

// sparse returns n code lengths that are zero but for the given symbols.
func sparse(n int, lengths map[int]uint8) []uint8 {
	all := make([]uint8, n)
	for symbol, length := range lengths {
		all[symbol] = length
	}
	return all
}
