package inspect

import (
	"debug/elf"

	"github.com/imgcheck/imgcheck/internal/image/facts"
)

var architectures = map[elf.Machine]string{
	elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64", elf.EM_386: "386", elf.EM_ARM: "arm",
	elf.EM_PPC64: "ppc64le", elf.EM_S390: "s390x", elf.EM_RISCV: "riscv64", elf.EM_LOONGARCH: "loong64",
}

// guessPlatform is for an image that states none. It goes by the shell, or else by most ELF files.
func guessPlatform(tree *facts.Tree) string {
	if shell, err := tree.Stat("/bin/sh"); err == nil && shell.IsELF() {
		if arch := architectures[shell.Summary().Machine]; arch != "" {
			return "linux/" + arch
		}
	}
	best, votes := "amd64", make(map[string]int)
	for f := range tree.All() {
		if !f.IsELF() {
			continue
		}
		if arch := architectures[f.Summary().Machine]; arch != "" {
			votes[arch]++
			if votes[arch] > votes[best] {
				best = arch
			}
		}
	}
	return "linux/" + best
}
