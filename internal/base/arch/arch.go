// Package arch is the table of processor architectures, with the name that each tool gives them.
package arch

import (
	"debug/elf"
	"slices"
	"strings"
)

// An Arch is a row of the table. The zero value is an unknown architecture.
type Arch struct {
	Name    string // as Go and OCI spell it
	Machine elf.Machine
	Uname   string // what `uname -m` prints
	GNU     string // the first word of its GNU triplet
	IsHost  bool   // a host profile may name it
	aliases string
}

var table = []Arch{
	{"amd64", elf.EM_X86_64, "x86_64", "x86_64", true, "x86-64 x64"},
	{"arm64", elf.EM_AARCH64, "aarch64", "aarch64", true, "arm64/v8"},
	{"ppc64le", elf.EM_PPC64, "ppc64le", "powerpc64le", true, ""},
	{"s390x", elf.EM_S390, "s390x", "s390x", true, ""},
	{"riscv64", elf.EM_RISCV, "riscv64", "riscv64", true, ""},
	{"386", elf.EM_386, "i686", "i386", false, "i386"},
	{"arm", elf.EM_ARM, "armv7l", "arm", false, ""},
	{"loong64", elf.EM_LOONGARCH, "loongarch64", "loongarch64", false, ""},
}

// Named finds an architecture by any of its spellings.
func Named(name string) Arch {
	return find(func(a Arch) bool {
		return name == a.Name || name == a.Uname || slices.Contains(strings.Fields(a.aliases), name)
	})
}

// OfMachine finds the architecture of an ELF file.
func OfMachine(machine elf.Machine) Arch {
	return find(func(a Arch) bool { return a.Machine == machine })
}

// OfPlatform finds the architecture of a platform such as "linux/arm64/v8".
func OfPlatform(platform string) Arch {
	_, name, _ := strings.Cut(platform, "/")
	name, _, _ = strings.Cut(name, "/")
	return Named(name)
}

// HostNames lists the usual spellings of the architectures that a host may have.
func HostNames() []string {
	var names []string
	for _, a := range table {
		if a.IsHost {
			names = append(names, a.Name, a.Uname)
		}
	}
	return slices.Compact(names)
}

func find(matches func(Arch) bool) Arch {
	if at := slices.IndexFunc(table, matches); at >= 0 {
		return table[at]
	}
	return Arch{}
}
