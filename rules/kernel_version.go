package rules

import (
	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

var kernelVersion = Rule{
	ID:      "kernel-version",
	Summary: "a file needs a newer Linux than the host runs",
	Explanation: `A container shares the host's kernel. A file's ABI note names the oldest kernel that it was built for. glibc before 2.36 stops with "FATAL: kernel too old", or passes over such a library as if it were absent.

Later loaders do not check, and system calls that the kernel lacks fail when they are made. The finding is then a warning.`,
	check: checkKernelVersion,
}

func checkKernelVersion(p *pass) {
	report := func(u use, file *facts.File, failure ldso.Failure) {
		needed := file.ELF().MinKernel
		p.report(u.at(file.Path), draft{
			severity: unlessTolerated(failure), file: file, subject: "Linux " + needed, cause: "Linux " + needed,
			message: "needs Linux " + needed + ", but the host runs " + p.host.Kernel,
			fix:     "use a base image that supports Linux " + p.host.Kernel + ", or upgrade the host",
		})
	}
	for u, failure := range p.failures(ldso.KernelVersion) {
		report(u, failure.File, failure)
	}
	for _, a := range p.absences() {
		if found := a.skipped(ldso.SkipKernel); found != nil {
			report(a.use, found.File, a.Failure)
		}
	}
}
