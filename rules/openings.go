package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/elfscan"
	"github.com/imgcheck/imgcheck/internal/gpu/nvidia"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

// An opening is one of NVIDIA's libraries opening a part by name, at first use.
type opening struct {
	caller gpuUse
	part   nvidia.Part
	name   string     // that led to a file, or the part's usual name
	load   *ldso.Load // of that name
	fork   *ldso.Process
}

// openings plays through what the mapped libraries open by name, and what those parts open in turn.
func (p *pass) openings() []opening {
	// Few libraries name the GPU in a part, so most hosts can share the result.
	perGPU := shared(p, "parts per GPU", func() bool {
		var all []nvidia.SM
		for _, architecture := range nvidia.Architectures() {
			all = append(all, architecture.SM)
		}
		return slices.ContainsFunc(p.gpuUses(), func(u gpuUse) bool { return len(u.Parts(all)) > len(u.Parts(nil)) })
	})
	var gpus []nvidia.SM
	if perGPU {
		for _, gpu := range p.knownGPUs() {
			gpus = append(gpus, gpu.SM)
		}
	}
	return shared(p, fmt.Sprint("openings ", gpus), func() []opening {
		var all []opening
		for _, process := range p.trace.Processes {
			all = append(all, p.openingsIn(process, gpus)...)
		}
		return all
	})
}

func (p *pass) openingsIn(process *graph.Process, gpus []nvidia.SM) []opening {
	var callers []gpuUse
	for u := range usesIn(process) {
		if c := p.component(u.object.File); c.Library.Role == nvidia.NVIDIA {
			callers = append(callers, gpuUse{u, c})
		}
	}
	var found []opening
	var fork *ldso.Process
	for i := 0; i < len(callers); i++ {
		caller := callers[i]
		if caller.Name == "cudnn" && !caller.NamesCUDNNParts() && len(process.System().Tree.Named("libcudnn_")) == 0 {
			continue // it was linked in one piece
		}
		for _, part := range caller.Parts(gpus) {
			if key, value, ok := strings.Cut(part.Unless, "="); ok && process.Env.Get(key) == value {
				continue
			}
			if fork == nil {
				fork = process.Fork()
			}
			o := openPart(fork, caller, part)
			found = append(found, o)
			if o.load.Failed() {
				fork.Undo(o.load)
				continue
			}
			for _, object := range o.load.Added {
				if c := p.component(object.File); c.Library.Role == nvidia.NVIDIA {
					u := caller.opening(object)
					if part.Feature != "" {
						u.Reach = max(u.Reach, graph.Deferred)
					}
					callers = append(callers, gpuUse{u, c})
				}
			}
		}
	}
	return found
}

// openPart tries each of a part's names until one loads. Of the failures it
// keeps the first that got as far as a file, which says most.
func openPart(fork *ldso.Process, caller gpuUse, part nvidia.Part) opening {
	var mode ldso.Mode
	if part.Now {
		mode = ldso.Now
	}
	// Of cuDNN's names, the last but one is the soname.
	o := opening{caller: caller, part: part, name: part.Tries[max(len(part.Tries)-2, 0)], fork: fork}
	for _, name := range part.Tries {
		load := fork.Fork().Dlopen(caller.object, name, mode)
		if !load.Failed() {
			o.name = name
			break
		}
		if !isAbsent(load) && o.load == nil {
			o.name, o.load = name, load
		}
	}
	o.load = fork.Dlopen(caller.object, o.name, mode)
	return o
}

// isAbsent tells whether a load failed because no file has the name that was opened.
func isAbsent(load *ldso.Load) bool {
	return load.Root == nil && len(load.Failures) > 0 && load.Failures[0].Kind == ldso.NotFound
}

// severityOf is what it deserves that a part does not work.
func (p *pass) severityOf(o opening) Severity {
	// Without a GPU a framework loads its CUDA libraries and never calls them. NVRTC needs no GPU.
	parent := o.caller.object.Parent
	called := p.host.HasGPU() || p.host.IsAny() || o.caller.Name == "nvrtc" && parent != nil && p.isApplication(parent.File)
	if called && (o.part.Feature == "" || p.usesFeature(o)) {
		return Error
	}
	return Warning
}

// usesFeature tells whether the application's own code calls for the feature
// that a part serves. Frameworks and Python bindings import every feature.
func (p *pass) usesFeature(o opening) bool {
	if o.part.UsedThrough == "" {
		return false
	}
	if o.caller.Library.Title == tensorRT && o.caller.process.Mentions("Builder") {
		return true
	}
	for u := range usesIn(o.caller.process) {
		if u.Reach == graph.Known && p.isApplication(u.object.File) && !u.object.ELF.Defines("PyInit_tensorrt") &&
			slices.ContainsFunc(u.object.ELF.Imports, func(i elfscan.Import) bool { return i.Name == o.part.UsedThrough }) {
			return true
		}
	}
	return false
}
