package rules

import (
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/imgcheck/imgcheck/internal/facts"
	"github.com/imgcheck/imgcheck/internal/loader"
	"github.com/imgcheck/imgcheck/internal/trace"
)

// failures yields the loader's failures of one kind. The use's object has the need; it is nil when the program itself is at fault.
// Loads after which a framework carries on without the GPU are left to cpu-fallback.
func (p *pass) failures(kind loader.Kind) iter.Seq2[use, loader.Failure] {
	return func(yield func(use, loader.Failure) bool) {
		for _, process := range p.trace.Processes {
			for _, load := range process.Loads {
				for _, failure := range load.Failures {
					if failure.Kind != kind || load.Fallback {
						continue
					}
					u := useOf(process, load, failure.Object, func() []string { return load.ChainTo(failure.Object) })
					if !yield(u, failure) {
						return
					}
				}
			}
		}
	}
}

// unlessTolerated makes a warning of what the real loader only complains about, or does not check.
func unlessTolerated(failure loader.Failure) Severity {
	if failure.Tolerated {
		return Warning
	}
	return Error
}

// at returns the use with its chain continued to the file at fault.
func (u use) at(name string) use {
	before := u.chain
	u.chain = func() []string { return slices.Compact(append(before(), name)) }
	return u
}

// tree returns the files as the use's process sees them.
func (p *pass) tree(u use) *facts.Tree {
	if u.process != nil && u.process.Process != nil {
		return u.process.System().Tree
	}
	return p.container.System.Tree
}

// isOwn tells whether a file is the application's: no package owns it, or it was installed from a local path.
func (p *pass) isOwn(file *facts.File) bool {
	owner := p.image.Owner(file)
	return !p.container.FromHost(file) && (owner == nil || owner.Local)
}

// origin names where a file came from in a way that survives a rebuild: its package, else its path.
func (p *pass) origin(file *facts.File) string {
	if owner := p.image.Owner(file); owner != nil {
		return owner.Manager + " " + owner.Name
	}
	return file.Path
}

// described gives a file's path with its package.
func (p *pass) described(file *facts.File) string {
	if owner := p.image.Owner(file); owner != nil {
		return file.Path + " (" + owner.Name + " " + owner.Version + ")"
	}
	return file.Path
}

// provesMismatch lifts a use to a known path where a load's libraries resolve and its symbols do not.
// Such a file was built for another version. Real programs load their own extensions through computed imports, and a try only hides the fault.
func (u use) provesMismatch() use {
	if (u.load.Custom || u.load.InUse) && u.load.LibrariesResolve() {
		u.Reach = trace.Known
	}
	return u
}

// listed joins names, and counts those beyond the first few.
func listed(names []string) string {
	const most = 3
	if len(names) > most {
		return strings.Join(names[:most], ", ") + " and " + counted(len(names)-most, "other")
	}
	return strings.Join(names, ", ")
}

func counted(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return strconv.Itoa(count) + " " + noun
}
