package graph

import (
	"slices"

	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

// Mapped is an object in a process, with the surest load that needs it.
type Mapped struct {
	*ldso.Object
	Load *Load
	via  *Mapped
}

// Chain lists the files that lead from the entry point to the object.
func (m *Mapped) Chain() []string {
	var tail []string
	for at := m; at != nil; at = at.via {
		tail = append(tail, plainPath(at.Object))
	}
	slices.Reverse(tail)
	return slices.Compact(append(m.Load.Chain(), tail...))
}

// Index lists, for each new process, the objects that it maps and the surest load that needs each.
func (t *Trace) Index() {
	for _, process := range t.Processes {
		if process.Process != nil && process.Mapped == nil {
			process.Mapped = mappedBy(process)
		}
	}
}

func mappedBy(process *Process) []Mapped {
	loads := slices.DeleteFunc(slices.Clone(process.Loads), func(load *Load) bool { return load.Undone })
	var mapped []Mapped
	for _, load := range loads {
		for _, object := range load.Added {
			mapped = append(mapped, Mapped{Object: object})
		}
	}
	unclaimed := make(map[*ldso.Object]*Mapped, len(mapped))
	for i := range mapped {
		unclaimed[mapped[i].Object] = &mapped[i]
	}
	slices.SortStableFunc(loads, func(a, b *Load) int { return int(a.Reach) - int(b.Reach) })
	for _, load := range loads {
		var queue []*Mapped
		claim := func(object *ldso.Object, via *Mapped) {
			if m := unclaimed[object]; m != nil {
				m.Load, m.via = load, via
				delete(unclaimed, object)
				queue = append(queue, m)
			}
		}
		for _, root := range append([]*ldso.Object{load.Root}, load.Added...) { // preloads hang on no DT_NEEDED
			for claim(root, nil); len(queue) > 0; queue = queue[1:] {
				for _, needed := range queue[0].Deps {
					claim(needed, queue[0])
				}
			}
		}
	}
	return mapped
}
