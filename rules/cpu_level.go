package rules

import (
	"fmt"

	"github.com/imgcheck/imgcheck/internal/check/analysis"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

var cpuLevel = Rule{
	ID:      "cpu-level",
	Summary: "a file needs a higher x86-64 level than the host's processor has",
	Explanation: `The loader stops with "CPU ISA level is lower than required". The file's property note asks for x86-64-v2, v3 or v4, and the profile's cpu_level is lower. Where the loader does not read that note, the program may die later with "Illegal instruction", and the finding is a warning.

Only the note is read. Code built with -march=native but without the note is not detected.`,
	run: analysis.Rule{Check: checkCPULevel},
}

func checkCPULevel(p *analysis.Pass) {
	for site, failure := range p.Failures(ldso.CPULevel) {
		needed := fmt.Sprintf("x86-64-v%d", failure.File.ELF().CPULevel)
		p.Report(site.At(failure.Path), analysis.Diagnostic{
			Severity: analysis.UnlessTolerated(failure), File: failure.File, Subject: needed, GroupKey: needed,
			Message: fmt.Sprintf("needs %s, but the host's processor is x86-64-v%d", needed, p.Host.CPULevel),
			Fix:     fmt.Sprintf("build it for the oldest host, with -march=%s, or use a base image made for that level", marchFor(p.Host.CPULevel)),
		})
	}
}

func marchFor(level int) string {
	if level <= 1 {
		return "x86-64"
	}
	return fmt.Sprintf("x86-64-v%d", level)
}
