package analysis

import (
	"iter"
	"maps"
	"slices"

	"github.com/imgcheck/imgcheck/internal/base/memo"
	"github.com/imgcheck/imgcheck/internal/host"
	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

// Sites yields each object that a process maps, process by process, in load order.
// One file appears once for each process that maps it.
func (a *Analysis) Sites() iter.Seq[graph.Site] {
	return func(yield func(graph.Site) bool) {
		for _, process := range a.Graph.Processes {
			for _, site := range process.Mapped {
				if !yield(site) {
					return
				}
			}
		}
	}
}

// Loads yields each load with its process.
func (a *Analysis) Loads() iter.Seq2[*graph.Process, *graph.Load] {
	return func(yield func(*graph.Process, *graph.Load) bool) {
		for _, process := range a.Graph.Processes {
			for _, load := range process.Loads {
				if !yield(process, load) {
					return
				}
			}
		}
	}
}

// Failures yields the loader's failures of one kind, each at the object that has the need. Loads after which a framework
// carries on without the GPU are left to cpu-fallback, and those that a vendor's library makes to dlopen-missing.
func (a *Analysis) Failures(kind ldso.Kind) iter.Seq2[graph.Site, ldso.Failure] {
	return func(yield func(graph.Site, ldso.Failure) bool) {
		for process, load := range a.Loads() {
			if load.Edge.OnFailure == graph.FallsBack || load.Edge.Evidence == graph.VendorTable {
				continue
			}
			for _, failure := range load.Failures {
				if failure.Kind == kind && !yield(process.SiteOf(load, failure.Object), failure) {
					return
				}
			}
		}
	}
}

var parts = memo.Once(func(a *Analysis) (loads []*graph.Load) {
	for _, load := range a.Loads() {
		if load.Part != nil {
			loads = append(loads, load)
		}
	}
	return loads
})

// Parts lists what the vendors' libraries open by name on a host.
func (a *Analysis) Parts(profile *host.Profile) []*graph.Load {
	return slices.DeleteFunc(slices.Clone(parts(a)), func(load *graph.Load) bool {
		return load.Part.OnlyOn != "" && !slices.ContainsFunc(profile.GPUs, func(gpu host.GPU) bool { return gpu.Target() == load.Part.OnlyOn })
	})
}

// Reaches holds the surest reach of each file that some process maps, by path.
type Reaches map[string]graph.Reach

func (r Reaches) add(site graph.Site) {
	reach, file := site.Reach(), site.Object.File.Path
	if best, seen := r[file]; reach != graph.Unreached && (!seen || reach < best) {
		r[file] = reach
	}
}

var reaches = memo.Once(func(a *Analysis) Reaches {
	all := Reaches{}
	for site := range a.Sites() {
		all.add(site)
	}
	return all
})

// Reaches lists the files that are mapped on a host.
func (a *Analysis) Reaches(profile *host.Profile) Reaches {
	all := maps.Clone(reaches(a))
	for _, load := range a.Parts(profile) {
		if load.Part.OnlyOn != "" && !load.Failed() {
			all.add(load.Part.Caller.Process.SiteOf(load, load.Root))
		}
	}
	return all
}

// Tree returns the files as a site's process sees them.
func (a *Analysis) Tree(site graph.Site) *facts.Tree {
	if site.Process != nil && site.Process.Process != nil {
		return site.Process.System().Tree
	}
	return a.Container.System.Tree
}

// UnlessTolerated makes a warning of what the real loader only complains about, or does not check.
func UnlessTolerated(failure ldso.Failure) graph.Severity {
	if failure.Tolerated {
		return graph.Warning
	}
	return graph.Error
}
