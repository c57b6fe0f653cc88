package rules

import (
	"cmp"
	"path"
	"strings"

	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

var cpuFallback = Rule{
	ID:      "cpu-fallback",
	Summary: "the image runs, but silently without the GPU",
	Explanation: `Nothing fails, and the job is many times slower. The framework is a CPU-only build, or onnxruntime was installed over onnxruntime-gpu, or TensorFlow, JAX, ONNX Runtime or bitsandbytes cannot open one of its CUDA libraries and gives up on the GPU with a line in the log.

It is reported only for hosts that have a GPU, and always as a warning. Use --fail-on warning to gate on it.`,
	check:             checkCPUFallback,
	yieldsTo:          []string{"driver-too-old", "driver-capability"},
	curedBySearchPath: true,
}

func checkCPUFallback(p *pass) {
	if !p.host.HasGPU() {
		return
	}
	for _, process := range p.trace.Processes {
		if process.Python == nil {
			continue
		}
		for _, framework := range process.Python.Frameworks {
			checkBuild(p, process, framework)
		}
		for _, load := range process.Loads {
			if load.Fallback && load.Failed() {
				reportGivingUp(p, process, load)
			}
		}
	}
}

func checkBuild(p *pass, process *graph.Process, framework graph.FrameworkUse) {
	if framework.Reach != graph.Known {
		return // many packages try to import a framework only to see whether it is there
	}
	d := draft{severity: Warning, file: framework.File, subject: framework.Module, cause: framework.Module, topic: topicDriver, fix: framework.GPUFix}
	if framework.CPUOnly {
		d.message = p.nameOf(framework.File) + " has no GPU support, so " + framework.Name + " runs on the CPU"
		p.report(frameworkUse(process, framework.Import), d)
		return
	}
	for u := range usesIn(process) {
		if !u.load.Extension || !strings.HasPrefix(u.object.File.Path, path.Dir(framework.File.Path)+"/") {
			continue
		}
		if winner := p.image.Owner(u.object.File); winner != nil && p.overwrote(u.object.File, winner, framework.GPUDistribution) {
			d.file = u.object.File
			d.message = winner.Name + " was installed over " + framework.GPUDistribution + " and replaced its files, so " + framework.Name + " runs on the CPU"
			p.report(u, d)
		}
	}
}

func (p *pass) overwrote(file *facts.File, winner *facts.Package, loser string) bool {
	for _, claimant := range p.image.Claimants(file) {
		if claimant != winner && claimant.Manager == "python" && strings.ReplaceAll(claimant.Name, "_", "-") == loser {
			return true
		}
	}
	return false
}

func reportGivingUp(p *pass, process *graph.Process, load *graph.Load) {
	for _, failure := range load.Failures {
		if _, mounted := p.mayBeMounted(failure); failure.Tolerated || mounted {
			continue
		}
		u := failureUse(process, load, failure)
		d := draft{severity: Warning, subject: failure.Name, cause: load.Framework.Module, topic: topicDriver, fix: load.Framework.GPUFix}
		reason := failure.Detail
		if failure.Kind == ldso.NotFound {
			a := absence{use: u, Failure: failure, needer: failure.Object.File}
			a.elsewhere, a.others = p.lookalikes(u, failure.Name)
			state, fix := p.explain(a)
			if reason, d.fix = "it needs "+failure.Name+", but "+state, fix; a.isMismatch() {
				reason = "it needs " + failure.Name + ", but the image has " + p.described(a.others[0])
			}
		}
		d.message = load.Framework.Name + " gives up on the GPU: " + reason
		d.fix = cmp.Or(d.fix, "install the CUDA libraries that this build was made for")
		p.report(u, d)
	}
}
