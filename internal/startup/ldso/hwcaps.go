package ldso

import (
	"debug/elf"
	"strings"
)

// variants returns the folders that searching dir covers, best first: those
// for this CPU's capabilities that exist, then dir itself.
func (p *Process) variants(dir string) []string {
	if known, ok := p.folders[dir]; ok {
		return known
	}
	at := p.absolute(dir)
	var folders []string
	switch {
	case p.linker.libc.Musl:
		folders = []string{at}
	case p.sys.Tree.IsDir(at):
		for _, name := range p.hwcaps() {
			if sub := join(at, "glibc-hwcaps/"+name); p.sys.Tree.IsDir(sub) {
				folders = append(folders, sub)
			}
		}
		folders = p.appendLegacy(folders, at, p.legacyHWCaps())
	case !strings.HasPrefix(dir, "/"):
		folders = []string{at} // glibc never writes off a relative folder, so its errors count
	}
	p.folders[dir] = folders
	return folders
}

// appendLegacy adds every nesting of names under dir that exists, in glibc's
// order (tls/a/b, tls/a, tls/b, tls, a/b, a, b), and dir last.
func (p *Process) appendLegacy(folders []string, dir string, names []string) []string {
	for i, name := range names {
		if sub := join(dir, name); p.sys.Tree.IsDir(sub) {
			folders = p.appendLegacy(folders, sub, names[i+1:])
		}
	}
	return append(folders, dir)
}

// hwcaps returns the glibc-hwcaps folders that the CPU qualifies for, best
// first. An unknown CPU gets the benefit of the doubt.
func (p *Process) hwcaps() []string {
	if !p.linker.quirks.hasHWCaps {
		return nil
	}
	switch p.main.ELF.Machine {
	case elf.EM_X86_64:
		levels := []string{"x86-64-v4", "x86-64-v3", "x86-64-v2"}
		if level := p.sys.CPULevel; level > 0 {
			return levels[max(0, 4-level):]
		}
		return levels
	case elf.EM_PPC64:
		return []string{"power10", "power9"}
	case elf.EM_S390:
		return []string{"z16", "z15", "z14", "z13"}
	}
	return nil
}

// legacyHWCaps returns the names of the older scheme, which glibc 2.37 dropped.
func (p *Process) legacyHWCaps() []string {
	if !p.linker.glibcBefore(37) {
		return nil
	}
	names := []string{"tls"}
	if platform := p.platform(); platform != "" {
		names = append(names, platform)
	}
	switch machine := p.main.ELF.Machine; {
	case machine == elf.EM_X86_64 && p.linker.glibcSince(26):
		if p.platform() == "haswell" && p.sys.CPULevel >= 4 {
			names = append(names, "avx512_1")
		}
		names = append(names, "x86_64")
	case machine == elf.EM_AARCH64 && p.linker.glibcSince(28):
		names = append(names, "atomics")
	case machine == elf.EM_386:
		names = append(names, "sse2")
	}
	return names
}

func (p *Process) platform() string {
	if p.sys.Platform != "" && p.linker.glibcSince(26) {
		return p.sys.Platform
	}
	return p.linker.arch.platform
}
