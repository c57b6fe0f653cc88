package facts

import (
	"strconv"
	"strings"

	"github.com/imgcheck/imgcheck/internal/base/arch"
)

// Architecture goes by the shell, or else by most ELF files. It is the zero value if there are none.
func (t *Tree) Architecture() arch.Arch {
	if shell := t.FileAt("/bin/sh"); shell != nil && shell.IsELF() {
		if found := arch.OfMachine(shell.Summary().Machine); found.Name != "" {
			return found
		}
	}
	var best arch.Arch
	votes := make(map[arch.Arch]int)
	for f := range t.All() {
		if !f.IsELF() {
			continue
		}
		if found := arch.OfMachine(f.Summary().Machine); found.Name != "" {
			votes[found]++
			if votes[found] > votes[best] {
				best = found
			}
		}
	}
	return best
}

// CPULevel returns 3 for linux/amd64/v3, 1 for linux/amd64, and 0 for any other architecture.
func CPULevel(platform string) int {
	if platform == "linux/amd64" {
		return 1
	}
	text, isVariant := strings.CutPrefix(platform, "linux/amd64/v")
	if level, err := strconv.Atoi(text); isVariant && err == nil {
		return level
	}
	return 0
}

// VariantFor returns the highest of the index's amd64 variants that a processor of this level runs, or "". Docker pulls that one.
func (i *Image) VariantFor(level int) (best string) {
	for _, platform := range i.Variants {
		if needed := CPULevel(platform); needed > 0 && needed <= level {
			best = platform
		}
	}
	return best
}
