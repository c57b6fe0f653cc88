package inflate

import (
	"slices"
	"testing"
)

// FuzzReader compares with compress/gzip on whole streams.
func FuzzReader(f *testing.F) {
	f.Add(smallStream(f))
	f.Add(compress(f))
	f.Fuzz(func(t *testing.T, stream []byte) { agreeWithStandard(t, "stream", stream) })
}

// FuzzBlocks compares on blocks that follow a full history, which the main loop
// of the assembly needs and a fuzzer would seldom find.
func FuzzBlocks(f *testing.F) {
	for _, shape := range shapes {
		f.Add(compress(f, shape.data(f, 1500))[headerSize:])
	}
	storedBlock := "\x00\x00\x80\xff\x7f" // of historySize bytes, and not the last
	start := slices.Concat([]byte(plainHeader+storedBlock), noise(seeded(0), historySize))
	f.Fuzz(func(t *testing.T, blocks []byte) { agreeWithStandard(t, "blocks", slices.Concat(start, blocks)) })
}
