package rules

import (
	"fmt"
	"path"
	"slices"

	"github.com/imgcheck/imgcheck/internal/gpu/nvidia"
	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

// A handover is an object getting an older library than its own search would find.
type handover struct {
	use
	name                   string
	got                    *ldso.Object
	own                    *facts.File
	gotVersion, ownVersion nvidia.Version
	first                  *graph.Load // that mapped got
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
		consider := func(u use, name string, got *ldso.Object) {
			if got == nil || got.Parent == u.object || got.FoundBy == ldso.ByPreload { // a preload is a choice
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

func (p *pass) handoverOf(u use, name string, got *ldso.Object) (handover, bool) {
	own, searched := u.process.Search(u.object, name)
	if own == nil || own.File.ELF() == nil || facts.SameFile(own.File, got.File) || p.component(got.File).Library.Role == nvidia.Driver {
		return handover{}, false
	}
	h := handover{use: u, name: name, got: got, own: own.File, first: firstLoad(u.process, got)}
	h.gotVersion, h.ownVersion = p.comparableVersions(got.File, own.File)
	if h.first == nil || !h.gotVersion.Before(h.ownVersion) || slices.ContainsFunc(u.load.Failures, func(f ldso.Failure) bool {
		return f.Object == u.object && !f.Tolerated // it has a finding that says more
	}) {
		return handover{}, false
	}
	h.Reach = max(h.Reach, h.first.Reach)
	h.intended = slices.ContainsFunc(searched, func(s ldso.SearchDir) bool {
		if s.By != ldso.ByRPath && s.By != ldso.ByRunPath {
			return false
		}
		f, err := u.process.System().Tree.Stat(s.Dir + "/" + name)
		return err == nil && facts.SameFile(f, got.File)
	})
	return h, true
}

// firstLoad returns the load that mapped an object, in a process or in the one that it is a copy of.
func firstLoad(process *graph.Process, object *ldso.Object) *graph.Load {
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
func (p *pass) comparableVersions(a, b *facts.File) (nvidia.Version, nvidia.Version) {
	if x, y := p.component(a), p.component(b); x.Library.Role != "" && y.Library.Role != "" {
		return x.Version, y.Version
	}
	if x, y := nvidia.VersionInName(a.Name()), nvidia.VersionInName(b.Name()); x.Differs(y) {
		return x, y
	}
	if x, y := p.image.Owner(a), p.image.Owner(b); x != nil && y != nil && x.Name == y.Name {
		return nvidia.PackageVersion(x), nvidia.PackageVersion(y)
	}
	return nvidia.Version{}, nvidia.Version{}
}
