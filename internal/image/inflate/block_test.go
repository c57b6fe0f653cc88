package inflate

import (
	"bytes"
	"compress/flate"
	"errors"
	"fmt"
	"slices"
	"testing"
)

// decodeCrafted fails unless the stream gives what the crafter meant, as it does with compress/gzip.
func decodeCrafted(t *testing.T, name string, c *crafter) {
	t.Helper()
	if got := agreeWithStandard(t, name, c.member()); got.err != nil || !bytes.Equal(got.data, c.data) {
		t.Fatalf("%s: got %d bytes and error %v, want %d bytes", name, len(got.data), got.err, len(c.data))
	}
}

func TestRandomCodes(t *testing.T) {
	for seed := range 20 {
		rng := seeded(seed)
		var c crafter
		c.literals(rng, 1)
		for range 30 {
			c.beginDynamic(randomLengths(rng, maxLitLenCodes), randomLengths(rng, maxDistCodes))
			for range rng.IntN(2000) {
				if rng.IntN(2) == 0 {
					c.literal(byte(rng.Uint32()))
				} else {
					c.match(3+rng.IntN(1<<rng.IntN(9)), 1+rng.IntN(min(len(c.data), 1<<rng.IntN(16))))
				}
			}
			c.endBlock()
		}
		decodeCrafted(t, fmt.Sprint("seed ", seed), &c)
	}
}

func TestEveryLengthAtNearAndFarDistances(t *testing.T) {
	rng := seeded(0)
	var c crafter
	c.literals(rng, historySize)
	c.beginFixed()
	for length := 3; length <= maxMatch; length++ {
		for dist := 1; dist <= 70; dist++ {
			// Fresh bytes, or all would soon be one repeated byte.
			for _, b := range noise(rng, dist) {
				c.literal(b)
			}
			c.match(length, dist)
		}
		c.match(length, historySize)
	}
	c.endBlock()
	decodeCrafted(t, "matches", &c)
}

func TestMatchesStayWithinTheirMember(t *testing.T) {
	// The earlier member leaves bytes in the window for a careless decoder to find.
	for _, before := range []int{0, 100, historySize, windowSize - 1000} {
		earlier := compress(t, make([]byte, before))
		for _, size := range []int{0, 1, 100, historySize - 2, historySize - 1} {
			for _, dist := range []int{max(size, 1), size + 1} {
				var c crafter
				c.beginFixed()
				for _, b := range noise(seeded(size), size) {
					c.literal(b)
				}
				c.match(3, dist)
				c.endBlock()
				name := fmt.Sprintf("distance %d after %d+%d bytes", dist, before, size)
				got := agreeWithStandard(t, name, slices.Concat(earlier, c.member()))
				if (got.err != nil) != (dist > size) {
					t.Errorf("%s: error %v", name, got.err)
				}
			}
		}
	}
}

func TestUnusualBlocks(t *testing.T) {
	const lengthThree = endOfBlock + 1
	litLen := sparse(258, map[int]uint8{'a': 1, endOfBlock: 2, lengthThree: 2})
	onlyEnd := sparse(257, map[int]uint8{endOfBlock: 1})
	// repeats starts a header whose precode has only a length and a repeat symbol.
	repeats := func(c *crafter, symbol int) []word {
		return c.beginPrecode(257, 1, sparse(precodeSymbols, map[int]uint8{8: 1, symbol: 1}))
	}
	overrun := func(symbol, extraBits int) func(*crafter) {
		return func(c *crafter) {
			precode := repeats(c, symbol)
			for range 256 {
				c.word(precode[8])
			}
			c.word(precode[symbol])
			c.bits(0, extraBits)
		}
	}
	tests := []struct {
		name  string
		valid bool
		write func(c *crafter)
	}{
		{"no distance code", true, func(c *crafter) { c.beginDynamic(litLen, []uint8{0}); c.literal('a'); c.endBlock() }},
		{"one distance codeword", true, func(c *crafter) { c.beginDynamic(litLen, []uint8{1}); c.literal('a'); c.match(3, 1); c.endBlock() }},
		{"only an end of block", true, func(c *crafter) { c.beginDynamic(onlyEnd, []uint8{0}); c.endBlock() }},
		{"258 as 227 plus 31", true, func(c *crafter) {
			c.beginFixed()
			c.literal('a')
			c.word(c.litLen[284])
			c.bits(31, 5)
			c.word(c.dist[0])
			c.data = appendMatch(c.data, maxMatch, 1)
			c.endBlock()
		}},

		{"reserved block type", false, func(c *crafter) { c.bits(3<<1, 3) }},
		{"stored size without its complement", false, func(c *crafter) { c.bits(0, 3); c.bits(0, 40) }},
		{"length symbol 286", false, func(c *crafter) { c.beginFixed(); c.word(c.litLen[286]) }},
		{"length symbol 287", false, func(c *crafter) { c.beginFixed(); c.word(c.litLen[287]) }},
		{"distance symbol 30", false, func(c *crafter) { c.beginFixed(); c.word(c.litLen[lengthThree]); c.word(c.dist[30]) }},
		{"distance symbol 31", false, func(c *crafter) { c.beginFixed(); c.word(c.litLen[lengthThree]); c.word(c.dist[31]) }},
		{"match without a distance code", false, func(c *crafter) { c.beginDynamic(litLen, []uint8{0}); c.word(c.litLen[lengthThree]) }},
		{"unused distance codeword", false, func(c *crafter) { c.beginDynamic(litLen, []uint8{1}); c.word(c.litLen[lengthThree]); c.bits(1, 1) }},
		{"unused literal codeword", false, func(c *crafter) { c.beginDynamic(onlyEnd, []uint8{0}); c.bits(1, 1) }},
		{"empty literal code", false, func(c *crafter) { c.beginDynamic(run(0, 257), []uint8{0}) }},
		{"oversubscribed literal code", false, func(c *crafter) { c.beginDynamic(run(8, 257), []uint8{0}) }},
		{"incomplete literal code", false, func(c *crafter) { c.beginDynamic(run(9, 257), []uint8{0}); c.endBlock() }},
		{"oversubscribed distance code", false, func(c *crafter) { c.beginDynamic(litLen, run(1, 3)); c.endBlock() }},
		{"incomplete distance code", false, func(c *crafter) { c.beginDynamic(litLen, []uint8{2}); c.endBlock() }},
		{"287 literal codes", false, func(c *crafter) { c.beginDynamic(randomLengths(seeded(0), 287), []uint8{0}); c.endBlock() }},
		{"31 distance codes", false, func(c *crafter) { c.beginDynamic(litLen, randomLengths(seeded(0), 31)); c.endBlock() }},
		{"empty precode", false, func(c *crafter) { c.beginPrecode(257, 1, run(0, precodeSymbols)) }},
		{"oversubscribed precode", false, func(c *crafter) { c.beginPrecode(257, 1, run(4, precodeSymbols)) }},
		{"repeat of nothing", false, func(c *crafter) { c.word(repeats(c, repeatPrevious)[repeatPrevious]) }},
		{"repeat past the end", false, overrun(repeatPrevious, 2)},
		{"short zeros past the end", false, overrun(repeatZeroShort, 3)},
		{"long zeros past the end", false, overrun(repeatZeroLong, 7)},
	}
	for _, test := range tests {
		// The assembly takes another path once there is a full history.
		for _, history := range []int{1, historySize} {
			name := fmt.Sprintf("%s after %d bytes", test.name, history)
			var c crafter
			c.literals(seeded(0), history)
			test.write(&c)
			if test.valid {
				decodeCrafted(t, name, &c)
			} else if got := agreeWithStandard(t, name, c.member()); !errors.As(got.err, new(flate.CorruptInputError)) {
				t.Errorf("%s: got error %v, want corrupt input", name, got.err)
			}
		}
		// Each 9-bit literal moves the cut to another bit of the last byte.
		for shift := range 8 {
			var c crafter
			c.beginFixed()
			for range shift {
				c.literal(0xff)
			}
			c.endBlock()
			test.write(&c)
			agreeWithStandard(t, fmt.Sprintf("%s, shifted by %d and cut", test.name, shift), append([]byte(plainHeader), c.deflate...))
		}
	}
}

func TestCorruptionGivesItsOffset(t *testing.T) {
	var c crafter
	c.literals(seeded(0), 3*inputSize)
	c.bits(3<<1, 3)
	want := flate.CorruptInputError(len(plainHeader) + len(c.deflate))
	if got := ourResult(bytes.NewReader(c.member())); !errors.Is(got.err, want) {
		t.Errorf("got %v, want %v", got.err, want)
	}
}
