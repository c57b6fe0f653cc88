package rules

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
)

var jitTools = Rule{
	ID:      "jit-tools",
	Summary: "run-time compilation lacks a tool that it needs",
	Explanation: `Triton, and so torch.compile, builds a small C launcher the first time that a kernel runs. Without a C compiler it stops with "Failed to find C compiler", and without Python.h the compiler fails. XLA, in JAX and TensorFlow, needs NVIDIA's ptxas and libdevice.10.bc.

Runtime images often lack these. It is a warning, for hosts with a GPU, because only some programs compile anything.`,
	check: checkJITTools,
}

func checkJITTools(p *pass) {
	if !p.host.HasGPU() {
		return
	}
	for _, process := range p.trace.Processes {
		if process.Python == nil {
			continue
		}
		checkTriton(p, process)
		for _, framework := range process.Python.Frameworks {
			if framework.UsesXLA && !framework.CPUOnly && framework.Reach == graph.Known {
				checkXLA(p, process, framework)
			}
		}
	}
}

func checkTriton(p *pass, process *graph.Process) {
	tree, python := process.System().Tree, process.Python
	triton, imported := process.Import("triton")
	if !imported || triton.Reach != graph.Known {
		// PyTorch imports it when it first compiles something.
		if triton, imported = process.Import("torch"); !imported || !process.Mentions("torch.compile") || !existsIn(tree, python.Path, "triton/__init__.py") {
			return
		}
	}
	d := draft{severity: Warning, file: triton.File, cause: "triton"}
	u, programs := frameworkUse(process, triton), strings.Split(process.Env.Get("PATH"), ":")
	if compiler := process.Env.Get("CC"); !existsIn(tree, append(programs, "/"), cmp.Or(compiler, "gcc")) && (compiler != "" || !existsIn(tree, programs, "clang")) {
		d.subject, d.message, d.fix = "cc", "Triton compiles a launcher at run time, but there is no C compiler", p.systemInstall(map[string]string{"apt": "gcc libc6-dev", "apk": "gcc musl-dev", "dnf": "gcc"})
		p.report(u, d)
	}
	if len(tree.Glob(fmt.Sprintf("%s/include/python%d.%d*/Python.h", python.Prefix, python.Major, python.Minor))) == 0 {
		d.subject, d.message = "Python.h", "Triton compiles a launcher at run time, but Python.h is not installed"
		d.fix = p.systemInstall(map[string]string{"apt": fmt.Sprintf("python%d.%d-dev", python.Major, python.Minor), "apk": "python3-dev", "dnf": "python3-devel"})
		p.report(u, d)
	}
}

// checkXLA takes any copy outside Triton as found: XLA looks in many folders, and they differ by release.
func checkXLA(p *pass, process *graph.Process, framework graph.FrameworkUse) {
	for _, tool := range []string{"ptxas", "libdevice.10.bc"} {
		if !slices.ContainsFunc(process.System().Tree.Named(tool), func(file *facts.File) bool { return file.Name() == tool && !strings.Contains(file.Path, "/triton/") }) {
			p.report(frameworkUse(process, framework.Import), draft{
				severity: Warning, file: framework.File, subject: tool, cause: "xla",
				message: framework.Name + " compiles kernels at run time with XLA, but " + tool + " is not in the image",
				fix:     "RUN pip install nvidia-cuda-nvcc-cu12  # or the one for this build's CUDA",
			})
		}
	}
}

func existsIn(tree *facts.Tree, dirs []string, name string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool {
		_, err := tree.Stat(path.Join(dir, name))
		return err == nil
	})
}
