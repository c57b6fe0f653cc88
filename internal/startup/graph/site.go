package graph

import (
	"cmp"
	"slices"

	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

// A Site is a place on a load path. Only Edge is set for what is no ELF file,
// and the zero value stands for the container as a whole, which is always reached.
type Site struct {
	Process *Process
	Load    *Load
	Object  *ldso.Object // nil when the program itself cannot be loaded
	Edge    *Edge
	Also    *Edge // a second path that must be taken too, such as the one that loads a rival library first
}

// Reach says how surely the site is reached.
func (s Site) Reach() Reach { return max(s.Edge.PathReach(), s.Also.PathReach()) }

// At returns the site with its path continued to the file at fault.
func (s Site) At(file string) Site {
	s.Edge = s.Edge.Then(Needed, file)
	return s
}

// SiteOf returns the site of an object that one of the process's loads needs.
func (p *Process) SiteOf(load *Load, object *ldso.Object) Site {
	return Site{Process: p, Load: load, Object: object, Edge: load.edgeTo(object)}
}

// Index fills in what each process maps, if it has made loads since the last call.
func (g *Graph) Index() {
	for _, p := range g.Processes {
		if p.Process != nil && p.indexed != len(p.Loads) {
			p.Mapped, p.indexed = p.sites(), len(p.Loads)
		}
	}
}

// sites gives each mapped object the surest load that needs it, which may be a later one than the load that mapped it.
func (p *Process) sites() []Site {
	loads := slices.DeleteFunc(slices.Clone(p.Loads), func(load *Load) bool { return load.Undone || load.Part != nil && load.Part.OnlyOn != "" })
	var sites []Site
	unclaimed := map[*ldso.Object]int{}
	for _, load := range loads {
		for _, object := range load.Added {
			unclaimed[object] = len(sites)
			sites = append(sites, Site{Process: p, Object: object})
		}
	}
	slices.SortStableFunc(loads, func(a, b *Load) int { return cmp.Compare(a.Edge.PathReach(), b.Edge.PathReach()) })
	for _, load := range loads {
		var queue []*Site
		claim := func(object *ldso.Object, via *Edge) {
			at, free := unclaimed[object]
			if !free {
				return
			}
			delete(unclaimed, object)
			site := &sites[at]
			site.Load, site.Edge = load, via.Then(Needed, plainPath(object))
			if via == nil {
				site.Edge = load.endingAt(plainPath(object))
			}
			queue = append(queue, site)
		}
		for _, root := range append([]*ldso.Object{load.Root}, load.Added...) { // preloads hang on no DT_NEEDED
			claim(root, nil)
			for ; len(queue) > 0; queue = queue[1:] {
				for _, needed := range queue[0].Object.Deps {
					claim(needed, queue[0].Edge)
				}
			}
		}
	}
	return sites
}
