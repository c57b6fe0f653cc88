package state

import (
	"debug/elf"
	"strings"

	"github.com/imgcheck/imgcheck/internal/image/facts"
)

// Objects lists the image's programs and libraries for its own machine.
func (k *Container) Objects() []*facts.File {
	if k.objects == nil {
		k.objects = []*facts.File{}
		for file := range k.System.Tree.All() {
			if s := file.Summary(); s != nil && s.Machine == k.Machine() && (s.Type == elf.ET_DYN || s.Type == elf.ET_EXEC) && !s.Damaged {
				k.objects = append(k.objects, file)
			}
		}
	}
	return k.objects
}

// Machine is the host's processor or, where that is not given, the image's.
func (k *Container) Machine() elf.Machine {
	if k.System.Machine != elf.EM_NONE {
		return k.System.Machine
	}
	if strings.Contains(k.Image.Platform, "arm64") {
		return elf.EM_AARCH64
	}
	return elf.EM_X86_64
}

// IsCustom tells whether a file was built or copied in by the image's author.
func (k *Container) IsCustom(file *facts.File) bool {
	if owner := k.Image.Owner(file); owner != nil {
		return owner.Local
	}
	// A package manager's cache holds unpacked packages that no database lists.
	if before, after, ok := strings.Cut(file.Path, "/pkgs/"); ok && k.System.Tree.IsDir(before+"/conda-meta") && strings.Contains(after, "/") {
		return false
	}
	return !strings.Contains(file.Path, "/.cache/") && !strings.Contains(file.Path, "/lib-dynload/")
}

// IsLibrary tells whether a file is a shared object that is no program.
func IsLibrary(file *facts.File) bool {
	summary := file.Summary()
	return summary != nil && summary.Type == elf.ET_DYN && !summary.Program && (len(summary.Needed) > 0 || strings.Contains(file.Name(), ".so"))
}

// MachineName is what `uname -m` prints.
func MachineName(machine elf.Machine) string {
	switch machine {
	case elf.EM_X86_64:
		return "x86_64"
	case elf.EM_AARCH64:
		return "aarch64"
	case elf.EM_PPC64:
		return "ppc64le"
	}
	return Unknown
}

// MadeAtRunTime tells whether an image's files say nothing about a path.
func MadeAtRunTime(name string) bool {
	for _, dir := range []string{"/proc", "/sys", "/dev", "/run", "/var/run", "/.dockerenv"} {
		if facts.IsWithin(name, dir) {
			return true
		}
	}
	return false
}
