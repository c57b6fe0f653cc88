package rules

import (
	"fmt"
	"path"
	"slices"

	"github.com/imgcheck/imgcheck/internal/cuda"
	"github.com/imgcheck/imgcheck/internal/facts"
	"github.com/imgcheck/imgcheck/internal/loader"
	"github.com/imgcheck/imgcheck/internal/trace"
)

// A handover is an object getting an older library than its own search would find.
type handover struct {
	use
	name                   string
	got                    *loader.Object
	own                    *facts.File
	gotVersion, ownVersion cuda.Version
	first                  *trace.Load // that mapped got
	intended               bool        // the object's RPATH or RUNPATH names got too
}

func (h handover) fix() string {
	preload := "ENV LD_PRELOAD=" + quoted(h.own.Path)
	// What is opened by name comes after all imports, whatever their order.
	if slices.Contains(h.object.Deps, h.got) && h.first != h.load && h.first.Root != h.process.Main() && h.load.Root != nil {
		return fmt.Sprintf("load %s before %s (import it first), keep one copy of %s, or set %s", h.load.Root.File.Name(), h.first.Root.File.Name(), h.name, preload)
	}
	return fmt.Sprintf("keep one copy of %s, or set %s", h.name, preload)
}

func (p *pass) handovers() []handover {
	return shared(p, "handovers", func() []handover {
		// Searching is the cost, and only a name that several files have can lead to another file.
		ambiguous := map[string]bool{}
		var found []handover
		consider := func(u use, name string, got *loader.Object) {
			if got == nil || got.Parent == u.object || got.FoundBy == loader.ByPreload { // a preload is a choice
				return
			}
			if _, known := ambiguous[name]; !known {
				ambiguous[name] = len(u.process.System().Tree.Named(name)) > 1
			}
			if !ambiguous[name] && path.Base(got.Path) == name {
				return
			}
			if h, ok := p.handoverOf(u, name, got); ok {
				found = append(found, h)
			}
		}
		for u := range p.uses() {
			for i, got := range u.object.Deps {
				consider(u, u.object.ELF.Needed[i], got)
			}
		}
		for _, o := range p.openings() {
			if !o.load.Failed() {
				consider(o.caller.use, o.name, o.load.Root)
			}
		}
		return found
	})
}

func (p *pass) handoverOf(u use, name string, got *loader.Object) (handover, bool) {
	own, searched := u.process.Search(u.object, name)
	if own == nil || own.File.ELF() == nil || facts.SameFile(own.File, got.File) || p.component(got.File).Library.Role == cuda.Driver {
		return handover{}, false
	}
	h := handover{use: u, name: name, got: got, own: own.File, first: firstLoad(u.process, got)}
	h.gotVersion, h.ownVersion = p.comparableVersions(got.File, own.File)
	if h.first == nil || !h.gotVersion.Before(h.ownVersion) || slices.ContainsFunc(u.load.Failures, func(f loader.Failure) bool {
		return f.Object == u.object && !f.Tolerated // it has a finding that says more
	}) {
		return handover{}, false
	}
	h.Reach = max(h.Reach, h.first.Reach)
	h.intended = slices.ContainsFunc(searched, func(s loader.SearchDir) bool {
		if s.By != loader.ByRPath && s.By != loader.ByRunPath {
			return false
		}
		f, err := u.process.System().Tree.Stat(s.Dir + "/" + name)
		return err == nil && facts.SameFile(f, got.File)
	})
	return h, true
}

// firstLoad returns the load that mapped an object, in a process or in the one that it is a copy of.
func firstLoad(process *trace.Process, object *loader.Object) *trace.Load {
	for ; process != nil; process = process.Parent {
		for _, load := range process.Loads {
			if load.Root != nil && slices.Contains(load.Added, object) {
				return load
			}
		}
	}
	return nil
}

// comparableVersions returns the versions of two copies of a library, in one
// numbering. One of them is zero if there is none.
func (p *pass) comparableVersions(a, b *facts.File) (cuda.Version, cuda.Version) {
	if x, y := p.component(a), p.component(b); x.Library.Role != "" && y.Library.Role != "" {
		return x.Version, y.Version
	}
	if x, y := cuda.VersionInName(a.Name()), cuda.VersionInName(b.Name()); x.Differs(y) {
		return x, y
	}
	if x, y := p.image.Owner(a), p.image.Owner(b); x != nil && y != nil && x.Name == y.Name {
		return cuda.PackageVersion(x), cuda.PackageVersion(y)
	}
	return cuda.Version{}, cuda.Version{}
}
