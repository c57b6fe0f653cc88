package rules

import (
	"debug/elf"
	"strings"

	"github.com/imgcheck/imgcheck/elfscan"
	"github.com/imgcheck/imgcheck/internal/base/arch"
	"github.com/imgcheck/imgcheck/internal/base/memo"
	"github.com/imgcheck/imgcheck/internal/check/analysis"
	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

var wrongArchitecture = Rule{
	ID:      "wrong-architecture",
	Summary: "a program or library was built for another processor",
	Explanation: `A program fails with "exec format error". A library fails with "wrong ELF class" or, misleadingly, with "cannot open shared object file", because the loader passes over files for another machine.

This happens when an image is built on a laptop of another architecture, or when a build step downloads a file for a fixed one. Emulation on the host is not taken into account.

A host gets this finding too when a multi-platform image has a build for another of the hosts, but none for it.

It is a warning when the image's files are for another architecture than its label says, and nothing is seen to fail: hosts are given images by the label.`,
	run: analysis.Rule{Check: checkWrongArchitecture, CuredBySearchPath: true},
}

func checkWrongArchitecture(p *analysis.Pass) {
	failed := false
	report := func(site graph.Site, file *facts.File, failure ldso.Failure) {
		failed = true
		built, wanted := architectureName(file.ELF()), p.Host.Arch
		if site.Object != nil {
			wanted = architectureName(site.Object.ELF)
		} else if site.Process.Process != nil {
			wanted = architectureName(site.Process.Main().ELF)
		} else if wanted == "" {
			_, wanted, _ = strings.Cut(p.Image.Platform, "/")
		}
		p.Report(site.At(file.Path), analysis.Diagnostic{
			Severity: analysis.UnlessTolerated(failure), File: file, Subject: built, GroupKey: built,
			Message: "it was built for " + built + ", but has to run as " + wanted,
			Fix:     "build with --platform linux/" + wanted + ", and choose downloads by $TARGETARCH",
		})
	}
	for site, failure := range p.Failures(ldso.WrongArchitecture) {
		if failure.File != nil && failure.File.IsELF() {
			report(site, failure.File, failure)
		}
	}
	for _, missing := range p.MissingLibraries() {
		if found := missing.PassedOver(ldso.SkipClass, ldso.SkipMachine); found != nil {
			report(missing.Site, found.File, missing.Failure)
		}
	}
	if !failed {
		checkPlatformLabel(p)
	}
}

func checkPlatformLabel(p *analysis.Pass) {
	label, built := arch.OfPlatform(p.Image.Platform), filesArchitecture(p)
	if label.Name == "" || built.Name == "" || (&ldso.System{Machine: label.Machine}).Runs(built.Machine) {
		return
	}
	p.Report(graph.Site{}, analysis.Diagnostic{
		Severity: graph.Warning, Subject: p.Image.Platform, GroupKey: "label",
		Message: "the image is labelled " + p.Image.Platform + ", but its files were built for " + built.Name,
		Fix:     "build with --platform linux/" + built.Name + ", or from a base image for " + label.Name,
	})
}

var filesArchitecture = memo.Once(func(p *analysis.Pass) arch.Arch { return p.Image.Tree.Architecture() })

func architectureName(object *elfscan.Object) string {
	name := arch.OfMachine(object.Machine).Name
	if name == "" {
		name = strings.ToLower(strings.TrimPrefix(object.Machine.String(), "EM_"))
	} else if object.Class == elf.ELFCLASS32 && strings.HasSuffix(name, "64") {
		name = "32-bit " + name
	}
	return name
}
