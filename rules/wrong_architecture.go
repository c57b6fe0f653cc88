package rules

import (
	"debug/elf"
	"strings"

	"github.com/imgcheck/imgcheck/elfscan"
	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

var wrongArchitecture = Rule{
	ID:      "wrong-architecture",
	Summary: "a program or library was built for another processor",
	Explanation: `A program fails with "exec format error". A library fails with "wrong ELF class" or, misleadingly, with "cannot open shared object file", because the loader passes over files for another machine.

This happens when an image is built on a laptop of another architecture, or when a build step downloads a file for a fixed one. Emulation on the host is not taken into account.

A host gets this finding too when a multi-platform image has a build for another of the hosts, but none for it.`,
	check:             checkWrongArchitecture,
	curedBySearchPath: true,
}

func checkWrongArchitecture(p *pass) {
	report := func(u use, file *facts.File, failure ldso.Failure) {
		built, wanted := architectureName(file.ELF()), p.host.Arch
		if u.object != nil {
			wanted = architectureName(u.object.ELF)
		} else if u.process.Process != nil {
			wanted = architectureName(u.process.Main().ELF)
		} else if wanted == "" {
			_, wanted, _ = strings.Cut(p.image.Platform, "/")
		}
		p.report(u.at(file.Path), draft{
			severity: unlessTolerated(failure), file: file, subject: built, cause: built,
			message: "it was built for " + built + ", but has to run as " + wanted,
			fix:     "build with --platform linux/" + wanted + ", and choose downloads by $TARGETARCH",
		})
	}
	for u, failure := range p.failures(ldso.WrongArchitecture) {
		if failure.File != nil && failure.File.IsELF() {
			report(u, failure.File, failure)
		}
	}
	for _, a := range p.absences() {
		if found := a.skipped(ldso.SkipClass, ldso.SkipMachine); found != nil {
			report(a.use, found.File, a.Failure)
		}
	}
}

func architectureName(object *elfscan.Object) string {
	name, known := map[elf.Machine]string{elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64", elf.EM_386: "386", elf.EM_ARM: "arm"}[object.Machine]
	if !known {
		name = strings.ToLower(strings.TrimPrefix(object.Machine.String(), "EM_"))
	} else if object.Class == elf.ELFCLASS32 && strings.HasSuffix(name, "64") {
		name = "32-bit " + name
	}
	return name
}
