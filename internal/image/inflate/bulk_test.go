package inflate

import (
	"bytes"
	"io"
	"math/rand/v2"
	"testing"
)

// hostileCodes returns valid code lengths that favour the greediest symbols as often as not.
func hostileCodes(rng *rand.Rand) (litLen, dist []uint8) {
	litLen, dist = randomLengths(rng, maxLitLenCodes), randomLengths(rng, maxDistCodes)
	switch rng.IntN(6) {
	case 0:
		return fixedLitLenLengths(), fixedDistLengths()
	case 1:
		litLen = sparse(maxLitLenCodes, map[int]uint8{284: 1, 285: 1})
	case 2:
		litLen = sparse(maxLitLenCodes, map[int]uint8{272: 1, 0: 2, 285: 2})
	}
	if rng.IntN(2) == 0 {
		dist = sparse(maxDistCodes, map[int]uint8{rng.IntN(12): 1, 29: 1})
	}
	return litLen, dist
}

// The bulk loops get random bits at the edges of their buffers. They must do
// just what decodeSymbol would, and touch nothing else.
func TestBulkLoopsKeepToTheirBuffers(t *testing.T) {
	eachLoop(func(loop string) {
		rng := seeded(0)
		bulk := new(struct {
			decoder
			beyond [1024]byte
		})
		careful := new(decoder)
		copy(bulk.in.buf[:], noise(rng, len(bulk.in.buf)))
		copy(bulk.window[:], noise(rng, len(bulk.window)))
		bulk.tables, bulk.in.err = new(tables), io.EOF
		var scratch code
		decoded := 0
		for round := range 3000 {
			litLen, dist := hostileCodes(rng)
			if !bulk.tables.build(litLen, dist, &scratch) {
				t.Fatal("a valid code was refused")
			}
			bulk.in.end = []int{rng.IntN(200), inputSize}[rng.IntN(2)]
			bulk.in.bitPos = max(bulk.in.end*8-rng.IntN(1600), 0)
			bulk.written = []int{rng.IntN(100), historySize - rng.IntN(100), windowSize - rng.IntN(1000)}[rng.IntN(3)]
			bulk.historyStart = []int{0, max(bulk.written-historySize+rng.IntN(100), 0)}[rng.IntN(2)]
			*careful = bulk.decoder
			decoded -= bulk.written

			bulk.decodeBulk()
			decoded += bulk.written
			for careful.in.bitPos < bulk.in.bitPos {
				if ended, err := careful.decodeSymbol(); ended || err != nil {
					t.Fatalf("%s loop, round %d: ran past the end of the block or past error %v", loop, round, err)
				}
			}
			switch {
			case careful.in.bitPos != bulk.in.bitPos || !bytes.Equal(careful.window[:careful.written], bulk.window[:bulk.written]):
				t.Fatalf("%s loop, round %d: differs from decodeSymbol", loop, round)
			case bulk.written > windowSize || bulk.beyond != [len(bulk.beyond)]byte{}:
				t.Fatalf("%s loop, round %d: wrote beyond the window", loop, round)
			case careful.in.buf != bulk.in.buf:
				t.Fatalf("%s loop, round %d: changed the input", loop, round)
			}
		}
		if decoded < 10_000 {
			t.Errorf("%s loop: only %d bytes were decoded, too few to tell", loop, decoded)
		}
	})
}
