package inspect

import (
	"github.com/imgcheck/imgcheck/internal/base/arch"
	"github.com/imgcheck/imgcheck/internal/image/facts"
)

// guessPlatform is for an image that states none. It goes by the shell, or else by most ELF files.
func guessPlatform(tree *facts.Tree) string {
	if shell, err := tree.Stat("/bin/sh"); err == nil && shell.IsELF() {
		if name := arch.OfMachine(shell.Summary().Machine).Name; name != "" {
			return "linux/" + name
		}
	}
	best, votes := "amd64", make(map[string]int)
	for f := range tree.All() {
		if !f.IsELF() {
			continue
		}
		if name := arch.OfMachine(f.Summary().Machine).Name; name != "" {
			votes[name]++
			if votes[name] > votes[best] {
				best = name
			}
		}
	}
	return "linux/" + best
}
