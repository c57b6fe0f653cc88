package rules

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

var sonameMismatch = Rule{
	ID:      "soname-mismatch",
	Summary: "the image has another version of a needed library",
	Explanation: `The loader stops with "cannot open shared object file" although the library seems to be installed: the file needs libcudart.so.10.0, say, and the image has libcudart.so.9.2. A different soname means a different ABI, so either the file must be rebuilt or its version installed.

A link or a copy that gives the other version the needed name is reported too. It is an error where symbols or versions then fail to resolve, and otherwise a warning.

In the application's own extensions this is an error even where no import is seen, since programs load those by computed names. It is a warning where every load that was seen is guarded.`,
	check:             checkSonameMismatch,
	ignoresHost:       true,
	yieldsTo:          []string{"driver-capability", "python-abi"},
	curedBySearchPath: true,
}

func checkSonameMismatch(p *pass) {
	for _, a := range p.absences() {
		if !a.isMismatch() || a.Reach == graph.Unreached {
			continue
		}
		if a.load.Custom && !a.load.Optional && a.Reach == graph.Deferred {
			a.Reach = graph.Known
		}
		var have []string
		for _, file := range a.others {
			have = append(have, fmt.Sprintf("%s at %s", file.Summary().Soname, p.described(file)))
		}
		d := a.draft()
		d.message = fmt.Sprintf("needs %s, but the image has %s", a.Name, listed(have))
		d.fix = p.installHint(a.Name, a.needer)
		if a.needer != nil && !a.byName {
			d.fix = p.rebuildHint(a.needer, a.others[0].Summary().Soname) + ", or: " + d.fix
		}
		p.report(a.use, d)
	}
	checkForcedNames(p)
}

func checkForcedNames(p *pass) {
	for _, process := range p.trace.Processes {
		for _, load := range process.Loads {
			for _, object := range load.Added {
				if object.Parent == nil || !p.isForced(process, object) {
					continue
				}
				u := useOf(process, load, object.Parent, func() []string { return load.ChainTo(object.Parent) })
				d := draft{
					severity: Warning, subject: object.Name, cause: object.Name, topic: object.File.Path,
					message: fmt.Sprintf("needs %s, but %s is really %s", object.Name, object.Path, object.ELF.Soname),
					fix:     fmt.Sprintf("remove %s, then %s, or: %s", object.Path, p.rebuildHint(object.Parent.File, object.ELF.Soname), p.installHint(object.Name, object.Parent.File)),
				}
				if at := slices.IndexFunc(load.Failures, func(f ldso.Failure) bool { return !f.Tolerated && f.File == object.File }); at >= 0 {
					u, d.severity = u.provesMismatch(), Error
					d.message += ": " + load.Failures[at].Detail
				}
				p.report(u, d)
			}
		}
	}
}

// isForced tells whether an object answers to the name of another version of itself, by no package's doing.
func (p *pass) isForced(process *graph.Process, object *ldso.Object) bool {
	asked, own := path.Base(object.Name)+".", object.ELF.Soname+"."
	stem, version, _ := strings.Cut(asked, ".so.")
	if version == "" || !strings.HasPrefix(own, stem+".so.") || strings.HasPrefix(own, asked) || strings.HasPrefix(asked, own) {
		return false
	}
	entry, err := process.System().Tree.Lstat(object.Path)
	return err == nil && p.isOwn(entry)
}
