package rules

import (
	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

var missingLibrary = Rule{
	ID:      "missing-library",
	Summary: "a needed library is absent, or lies off the search path",
	Explanation: `The loader stops with "cannot open shared object file". It looks only in a file's RPATH and RUNPATH, LD_LIBRARY_PATH, ld.so.cache and a few default folders. It never reads ld.so.conf itself, so a folder listed there counts only after ldconfig has run.

The finding says where the library does lie and what would put it on the path, or else which package has it.

It is an error on a known path. Under a guarded import, or in a custom object that nothing is seen to load, it is a warning. In a packaged file that nothing reaches, it is a note.`,
	check:             checkMissingLibrary,
	ignoresHost:       true,
	yieldsTo:          []string{"driver-capability", "python-abi"},
	curedBySearchPath: true,
}

func checkMissingLibrary(p *pass) {
	reached := map[string]bool{}
	for _, failure := range p.failures(ldso.NotFound) {
		reached[failure.Name] = true
		if mount, ok := p.mayBeMounted(failure); ok {
			p.notChecked("%s is not in the image; it may come with the mount at %s", failure.Name, mount)
		}
	}
	for _, a := range p.absences() {
		if a.byName || a.isMismatch() || a.isRefused() {
			continue
		}
		d := a.draft()
		state, fix := p.explain(a)
		d.message, d.fix = "needs "+a.Name+", but "+state, fix
		if pkg := packagesFor(a.Name)["apt"]; pkg != "" && len(a.elsewhere) == 0 {
			d.cause = "package " + pkg
		}
		if a.Tolerated {
			d.message = a.Name + " is to be preloaded, but " + state + "; the program runs without it"
		}
		if a.load.Unseen && !a.load.Extension {
			d.cause = "libraries of custom objects that nothing loads" // a toolkit that was copied in may hold dozens
		}
		p.report(a.use, d)
	}
	unreached := use{Circumstances: graph.Circumstances{Reach: graph.Unreached}}
	for _, stray := range p.trace.Strays {
		for _, name := range stray.Missing {
			if !reached[name] {
				p.report(unreached, draft{
					file: stray.File, subject: name, cause: name, fix: p.installHint(name, stray.File),
					message: "needs " + name + ", which is not in the image; nothing is seen to load this file",
				})
			}
		}
	}
}
