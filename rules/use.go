package rules

import (
	"cmp"
	"iter"
	"slices"

	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

// A use is a place on a load path: how surely it is reached, and by which way.
// The zero value is for a fault of the container as a whole, which is always reached.
type use struct {
	process *graph.Process
	object  *ldso.Object
	load    *graph.Load
	graph.Circumstances
	chain func() []string
}

// uses yields each object that a process maps, process by process, in load order.
// One file appears once for each process that maps it.
func (p *pass) uses() iter.Seq[use] {
	return func(yield func(use) bool) {
		for _, process := range p.trace.Processes {
			for u := range usesIn(process) {
				if !yield(u) {
					return
				}
			}
		}
	}
}

func usesIn(process *graph.Process) iter.Seq[use] {
	return func(yield func(use) bool) {
		for i := range process.Mapped {
			mapped := &process.Mapped[i]
			if !yield(useOf(process, mapped.Load, mapped.Object, mapped.Chain)) {
				return
			}
		}
	}
}

func useOf(process *graph.Process, load *graph.Load, object *ldso.Object, chain func() []string) use {
	u := use{process: process, object: object, load: load, Circumstances: process.Circumstances, chain: chain}
	u.Reach, u.Doubt.Search = load.Reach, cmp.Or(u.Doubt.Search, load.Doubt)
	return u
}

// opening returns the use of a library that u's object opens by name.
func (u use) opening(object *ldso.Object) use {
	before := u.chain
	u.object, u.chain = object, func() []string { return append(before(), object.Path) }
	return u
}

// failureUse is the use of the object that has a failure's need. Its object is nil when the program itself is at fault.
func failureUse(process *graph.Process, load *graph.Load, failure ldso.Failure) use {
	return useOf(process, load, failure.Object, func() []string { return load.ChainTo(failure.Object) })
}

func refusalUse(refusal *graph.Refusal) use {
	return use{Circumstances: refusal.Circumstances, chain: func() []string { return refusal.Chain }}
}

func frameworkUse(process *graph.Process, imported graph.Import) use {
	u := use{process: process, Circumstances: process.Circumstances, chain: imported.From.Paths}
	u.Reach = imported.Reach
	return u
}

// at returns the use with its chain continued to the file at fault.
func (u use) at(name string) use {
	before := u.chain
	u.chain = func() []string { return slices.Compact(append(before(), name)) }
	return u
}

// provesMismatch lifts a use to a known path where a load's libraries resolve and its symbols do not.
// Such a file was built for another version. Real programs load their own extensions through computed imports, and a try only hides the fault.
func (u use) provesMismatch() use {
	if (u.load.Custom || u.load.InUse) && u.load.LibrariesResolve() {
		u.Reach = graph.Known
	}
	return u
}

// tree returns the files as the use's process sees them.
func (p *pass) tree(u use) *facts.Tree {
	if u.process != nil && u.process.Process != nil {
		return u.process.System().Tree
	}
	return p.container.System.Tree
}

// hostOf returns the process of which a trial is a copy.
func hostOf(process *graph.Process) *graph.Process {
	if process.Parent != nil {
		return process.Parent
	}
	return process
}
