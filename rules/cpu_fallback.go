package rules

import (
	"cmp"
	"path"
	"strings"

	"github.com/imgcheck/imgcheck/internal/check/analysis"
	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

var cpuFallback = Rule{
	ID:      "cpu-fallback",
	Summary: "the image runs, but silently without the GPU",
	Explanation: `Nothing fails, and the job is many times slower. The framework is a CPU-only build, or onnxruntime was installed over onnxruntime-gpu, or TensorFlow, JAX, ONNX Runtime or bitsandbytes cannot open one of its CUDA libraries and gives up on the GPU with a line in the log.

It is reported only for hosts that have a GPU, and always as a warning. Use --fail-on warning to gate on it.`,
	run: analysis.Rule{Check: checkCPUFallback, SupersededBy: []string{"driver-too-old", "driver-capability"}, CuredBySearchPath: true},
}

func checkCPUFallback(p *analysis.Pass) {
	if !p.Host.HasGPU() {
		return
	}
	for _, process := range p.Graph.Processes {
		if process.Python == nil {
			continue
		}
		for _, framework := range process.Python.Frameworks {
			checkBuild(p, process, framework)
		}
		for _, load := range process.Loads {
			if load.Edge.OnFailure == graph.FallsBack && load.Failed() {
				reportGivingUp(p, process, load)
			}
		}
	}
}

func checkBuild(p *analysis.Pass, process *graph.Process, framework graph.FrameworkUse) {
	if framework.Module.Edge.PathReach() != graph.Known {
		return // many packages try to import a framework only to see whether it is there
	}
	d := analysis.Diagnostic{Severity: graph.Warning, File: framework.Module.File, Subject: framework.Framework.Module, GroupKey: framework.Framework.Module, SupersedeKey: analysis.KeyDriver, Fix: framework.Framework.GPUFix}
	if framework.CPUOnly {
		d.Message = p.NameOf(framework.Module.File) + " has no GPU support, so " + framework.Framework.Name + " runs on the CPU"
		p.Report(graph.Site{Process: process, Edge: framework.Module.Edge}, d)
		return
	}
	for _, site := range process.Mapped {
		if !site.Load.IsExtension() || !strings.HasPrefix(site.Object.File.Path, path.Dir(framework.Module.File.Path)+"/") {
			continue
		}
		if winner := p.Image.Owner(site.Object.File); winner != nil && overwrote(p, site.Object.File, winner, framework.Framework.GPUDistribution) {
			d.File = site.Object.File
			d.Message = winner.Name + " was installed over " + framework.Framework.GPUDistribution + " and replaced its files, so " + framework.Framework.Name + " runs on the CPU"
			p.Report(site, d)
		}
	}
}

func overwrote(p *analysis.Pass, file *facts.File, winner *facts.Package, loser string) bool {
	for _, claimant := range p.Image.Claimants(file) {
		if claimant != winner && claimant.Manager == "python" && strings.ReplaceAll(claimant.Name, "_", "-") == loser {
			return true
		}
	}
	return false
}

func reportGivingUp(p *analysis.Pass, process *graph.Process, load *graph.Load) {
	for _, failure := range load.Failures {
		if _, mounted := p.MayBeMounted(failure); failure.Tolerated || mounted {
			continue
		}
		site := process.SiteOf(load, failure.Object)
		d := analysis.Diagnostic{Severity: graph.Warning, Subject: failure.Name, GroupKey: load.Framework.Module, SupersedeKey: analysis.KeyDriver, Fix: load.Framework.GPUFix}
		reason := failure.Detail
		if failure.Kind == ldso.NotFound {
			a := analysis.MissingLibrary{Site: site, Failure: failure, Needer: failure.Object.File}
			a.Elsewhere, a.Others = p.Lookalikes(site, failure.Name)
			state, fix := p.Explain(a)
			reason, d.Fix = "it needs "+failure.Name+", but "+state, fix
			if a.IsMismatch() {
				reason = "it needs " + failure.Name + ", but the image has " + p.Described(a.Others[0])
			}
		}
		d.Message = load.Framework.Name + " gives up on the GPU: " + reason
		d.Fix = cmp.Or(d.Fix, "install the CUDA libraries that this build was made for")
		p.Report(site, d)
	}
}
