package rules

import (
	"github.com/imgcheck/imgcheck/internal/check/analysis"
	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

var kernelVersion = Rule{
	ID:      "kernel-version",
	Summary: "a file needs a newer Linux than the host runs",
	Explanation: `A container shares the host's kernel. A file's ABI note names the oldest kernel that it was built for. glibc before 2.36 stops with "FATAL: kernel too old", or passes over such a library as if it were absent.

Later loaders do not check, and system calls that the kernel lacks fail when they are made. The finding is then a warning.`,
	run: analysis.Rule{Check: checkKernelVersion},
}

func checkKernelVersion(p *analysis.Pass) {
	report := func(site graph.Site, file *facts.File, failure ldso.Failure) {
		needed := file.ELF().MinKernel
		p.Report(site.At(file.Path), analysis.Diagnostic{
			Severity: analysis.UnlessTolerated(failure), File: file, Subject: "Linux " + needed, GroupKey: "Linux " + needed,
			Message: "needs Linux " + needed + ", but the host runs " + p.Host.Kernel,
			Fix:     "use a base image that supports Linux " + p.Host.Kernel + ", or upgrade the host",
		})
	}
	for site, failure := range p.Failures(ldso.KernelVersion) {
		report(site, failure.File, failure)
	}
	for _, missing := range p.MissingLibraries() {
		if found := missing.PassedOver(ldso.SkipKernel); found != nil {
			report(missing.Site, found.File, missing.Failure)
		}
	}
}
