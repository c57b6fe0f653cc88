package rules

import (
	"fmt"

	"github.com/imgcheck/imgcheck/internal/check/analysis"
	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

var cpuLevel = Rule{
	ID:      "cpu-level",
	Summary: "a file needs a higher x86-64 level than the host's processor has",
	Explanation: `The loader stops with "CPU ISA level is lower than required". The file's property note asks for x86-64-v2, v3 or v4, and the profile's cpu_level is lower. Where the loader does not read that note, the program may die later with "Illegal instruction", and the finding is a warning.

Only the note is read. Code built with -march=native but without the note is not detected.

An image's variant, as in linux/amd64/v3, is judged too. An index with no variant that the host's processor runs cannot be pulled, which is an error. One without plain linux/amd64 is a warning, since only Docker looks for a variant. So is a variant above the host's level that is pulled all the same.`,
	run: analysis.Rule{Check: checkCPULevel},
}

func checkCPULevel(p *analysis.Pass) {
	checkVariant(p)
	for site, failure := range p.Failures(ldso.CPULevel) {
		needed := fmt.Sprintf("x86-64-v%d", failure.File.ELF().CPULevel)
		p.Report(site.At(failure.Path), analysis.Diagnostic{
			Severity: analysis.UnlessTolerated(failure), File: failure.File, Subject: needed, GroupKey: needed,
			Message: fmt.Sprintf("needs %s, but the host's processor is x86-64-v%d", needed, p.Host.CPULevel),
			Fix:     fmt.Sprintf("build it for the oldest host, with -march=%s, or use a base image made for that level", marchFor(p.Host.CPULevel)),
		})
	}
}

func checkVariant(p *analysis.Pass) {
	img, have := p.Image, p.Host.CPULevel
	needed, inIndex := facts.CPULevel(img.Platform), len(img.Variants) > 0
	if needed == 1 && have == 0 && len(img.Variants) > 1 {
		p.NotChecked("the images for %s, which Docker prefers on a processor that runs them; the host's cpu_level would tell", analysis.Listed(img.Variants[1:]))
	}
	if needed <= 1 {
		return
	}
	d := analysis.Diagnostic{Severity: graph.Warning, Subject: img.Platform, GroupKey: "variant", Fix: "add linux/amd64 to the build's --platform list"}
	switch tooHigh := have > 0 && needed > have; {
	case tooHigh && inIndex && img.VariantFor(have) == "":
		d.Severity = graph.Error
		d.Message = fmt.Sprintf("the index has only %s, and the host's processor is x86-64-v%d, so the pull fails", analysis.Listed(img.Variants), have)
	case tooHigh:
		d.Message = fmt.Sprintf("the image is for %s, but the host's processor is x86-64-v%d, so it may die with \"Illegal instruction\"", img.Platform, have)
	case inIndex && img.VariantFor(1) == "":
		d.Message = fmt.Sprintf("the index has only %s: Docker pulls that, but containerd asks for linux/amd64 and finds no match", analysis.Listed(img.Variants))
	default:
		return
	}
	p.Report(graph.Site{}, d)
}

func marchFor(level int) string {
	if level <= 1 {
		return "x86-64"
	}
	return fmt.Sprintf("x86-64-v%d", level)
}
