package rules

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

var pythonABI = Rule{
	ID:      "python-abi",
	Summary: "an extension was built for another Python or NumPy",
	Explanation: `The import fails with "No module named", because the file's tag names another Python version or C library, or because the package lies in another version's site-packages. An untagged file fails with an undefined Py symbol. An extension built for NumPy 1 fails under NumPy 2 with "numpy.core.multiarray failed to import".

This happens when a virtual environment or a built extension is copied between stages with different Pythons, and when NumPy is upgraded under old wheels. Install the packages with the Python that runs them.`,
	check:       checkPythonABI,
	ignoresHost: true,
}

func checkPythonABI(p *pass) {
	for _, process := range p.trace.Processes {
		if process.Python != nil {
			checkMisses(p, process)
			checkNumPy(p, process)
		}
	}
	for u, failure := range p.failures(ldso.UndefinedSymbol) {
		if isPythonSymbol(u, failure.Name) && !failure.Tolerated {
			python := pythonName(hostOf(u.process).Python)
			p.report(u.provesMismatch(), draft{
				subject: failure.Name, cause: p.origin(u.object.File), fix: p.rebuildHint(u.object.File, python),
				message: "undefined symbol " + failure.Name + ": the file was built for another Python than " + python,
			})
		}
	}
	for _, a := range p.absences() {
		python := hostOf(a.process).Python
		if wanted := pythonFolder.FindString(a.Name); python != nil && a.load.Extension && wanted != "" && wanted != fmt.Sprintf("python%d.%d", python.Major, python.Minor) {
			d := a.draft()
			d.message, d.fix = "needs "+a.Name+", so it was built for another Python than "+pythonName(python), p.rebuildHint(a.needer, pythonName(python))
			if a.load.Custom && !a.load.Optional {
				a.Reach = graph.Known
			}
			p.report(a.use, d)
		}
	}
}

var pythonFolder = regexp.MustCompile(`python\d\.\d+`)

func pythonName(python *graph.Python) string {
	return fmt.Sprintf("Python %d.%d", python.Major, python.Minor)
}

func checkMisses(p *pass, process *graph.Process) {
	for _, miss := range process.Python.Misses {
		u := use{process: process, Circumstances: process.Circumstances, chain: func() []string { return append(miss.Chain, miss.File.Path) }}
		u.Reach = miss.Reach
		python := pythonName(process.Python)
		d := draft{file: miss.File, subject: miss.Module}
		if _, tag, tagged := strings.Cut(miss.File.Name(), ".cpython-"); tagged {
			d.cause = "cpython-" + strings.TrimSuffix(tag, ".so")
			d.message = fmt.Sprintf("module %s was built for %s, but %s imports only *%s", miss.Module, d.cause, python, process.Python.Suffix)
			if d.fix = p.rebuildHint(miss.File, python); process.Libc().Musl && strings.Contains(tag, "-gnu") {
				d.fix = "install musllinux wheels, or use a glibc base image such as python:slim"
			}
		} else {
			d.cause = pythonFolder.FindString(miss.File.Path)
			d.message = fmt.Sprintf("module %s is installed for %s, but the interpreter is %s", miss.Module, d.cause, python)
			d.fix = "use the same Python version in the stage that installs the packages and in the one that runs them"
		}
		p.report(u, d)
	}
}

// checkNumPy finds extensions that know NumPy's C API only under its old name, which NumPy 2 refuses.
func checkNumPy(p *pass, process *graph.Process) {
	const oldName, newName = "numpy.core._multiarray_umath", "numpy._core._multiarray_umath"
	numpy, imported := process.Import("numpy")
	if !imported || numpy.File == nil || len(process.System().Tree.Glob(path.Dir(numpy.File.Path)+"/_core/_multiarray_umath*.so")) == 0 {
		return
	}
	for u := range usesIn(process) {
		names := u.object.ELF.NumPyModules
		if u.load.Extension && u.object == u.load.Root && slices.Contains(names, oldName) && !slices.Contains(names, newName) &&
			!strings.HasPrefix(u.object.File.Path, path.Dir(numpy.File.Path)+"/") {
			p.report(u, draft{
				subject: "numpy", cause: "numpy " + p.origin(u.object.File),
				message: "it was built for NumPy 1, but the image has " + p.nameOf(numpy.File),
				fix:     "pip install 'numpy<2', or: " + p.rebuildHint(u.object.File, "NumPy 2"),
			})
		}
	}
}
