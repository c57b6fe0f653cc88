//go:build !purego

package inflate

import "golang.org/x/sys/cpu"

// useAssembly is a variable so that tests can run both loops.
var useAssembly = cpu.X86.HasAVX2 && cpu.X86.HasBMI2

func (d *decoder) decodeBulk() {
	if useAssembly {
		decodeBulkAVX2(d, &lengthRanges, &repeatPatterns)
	} else {
		d.decodeBulkPortable()
	}
}

// decodeBulkAVX2 decodes literals and matches of every kind.
//
//go:noescape
func decodeBulkAVX2(d *decoder, lengths *[32]valueRange, patterns *[maxShortMatch]repeatPattern)

// A repeatPattern helps to copy a match that is nearer than one vector is wide.
type repeatPattern struct {
	shuffle [maxShortMatch]uint8 // fills a vector with the repeating bytes, if they fit half of it
	stride  int                  // how many bytes of that vector are whole repetitions
}

// repeatPatterns is indexed by distance.
var repeatPatterns = func() (patterns [maxShortMatch]repeatPattern) {
	for dist := 1; dist < len(patterns); dist++ {
		p := &patterns[dist]
		for i := range p.shuffle {
			p.shuffle[i] = uint8(i % dist)
		}
		p.stride = maxShortMatch - maxShortMatch%dist
	}
	return patterns
}()
