package rules

import (
	"path"
	"strings"

	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

var missingInterpreter = Rule{
	ID:      "missing-interpreter",
	Summary: "a program's ELF or #! interpreter is absent",
	Explanation: `Starting the program fails with "no such file or directory" although the program is there. What is absent is its interpreter: the dynamic loader that an ELF file names, or the program on a script's #! line.

The usual causes are a glibc program in an Alpine or scratch image, a script saved with Windows line endings, and a virtual environment copied to an image whose Python lies elsewhere.`,
	check:       checkMissingInterpreter,
	ignoresHost: true,
}

func checkMissingInterpreter(p *pass) {
	for u, failure := range p.failures(ldso.NoInterpreter) {
		d := draft{file: failure.File, subject: failure.Name, cause: failure.Name}
		d.message = "its loader " + failure.Name + " cannot be run: " + failure.Detail
		d.fix = "link the program statically, or use the base image that it was built for"
		switch musl := len(p.tree(u).Glob("/lib/ld-musl-*")) > 0; {
		case strings.Contains(failure.Name, "musl"):
			d.message += "; the program was built for musl"
			d.fix = "use an Alpine base image, or build the program for glibc"
		case musl:
			d.message += "; the program was built for glibc and this image has musl"
			d.fix = "use a glibc base image such as debian:stable-slim, or build the program for musl"
		}
		p.report(u.at(failure.Path), d)
	}
	for _, refusal := range p.trace.Refusals {
		if refusal.Kind != graph.NoInterpreter {
			continue
		}
		d := draft{file: refusal.File, subject: refusal.Name, cause: refusal.Name}
		name := strings.TrimSuffix(refusal.Name, "\r")
		d.message, d.fix = "its #! line names "+name+", "+whyAbsent(refusal.Tree, name), "install "+path.Base(name)+", or correct the #! line"
		if name != refusal.Name {
			d.message, d.fix = "its #! line ends in a carriage return, so the kernel looks for a program called \""+name+"\\r\"", `RUN sed -i 's/\r$//' `+quoted(refusal.File.Path)
		} else if other := programLike(refusal.Tree, path.Base(name)); other != "" {
			d.fix = "change the #! line to #!" + other + ", or install " + name
		}
		p.report(refusalUse(refusal), d)
	}
}
