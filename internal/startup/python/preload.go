package python

import (
	"path"
	"slices"

	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
	"github.com/imgcheck/imgcheck/internal/startup/state"
)

// Wheels cannot rely on a search path to each other, so many packages open their libraries through ctypes before
// they import an extension, by names that take real Python to compute. Where a package is seen to have such code,
// it is trusted to find the libraries that are installed beside it.

// pathfinder is NVIDIA's package that does this on behalf of others.
const pathfinder = "cuda.pathfinder"

func (in *Interpreter) noteLoaderCode(m *module) {
	if !m.own && !in.ignoresLoads(m) && !in.InStdlib(m.path) && (m.mentions("CDLL") || m.mentions("LoadLibrary")) {
		in.preloaders[topLevel(m.name)] = m
	}
}

func (m *module) mentions(feature string) bool {
	return m.program != nil && slices.Contains(m.program.Mentions, feature)
}

// preloadFor opens the installed libraries that a file lacks, as far as some package's code can be trusted to have done so.
func (in *Interpreter) preloadFor(pkg, name string, depth int) {
	const maxDepth = 8
	if depth > maxDepth {
		return
	}
	for _, failure := range in.process.Fork().Dlopen(nil, name, ldso.Now).Failures {
		library, preloader := in.installedLibrary(pkg, failure)
		if library == "" || in.process.Loaded(path.Base(library)) != nil && failure.Kind == ldso.NotFound {
			continue
		}
		in.preloadFor(pkg, library, depth+1)
		if !in.process.Fork().Dlopen(nil, library, ldso.Now).Failed() {
			in.dlopen(nil, library, ldso.Now|ldso.Global, osError)
			in.NotChecked("%s opens libraries by computed names, and is taken to find those installed with it", topLevel(preloader.name))
		}
		if failure.Kind == ldso.UndefinedSymbol {
			return // one library is likely to define them all
		}
	}
}

// installedLibrary finds the library on sys.path that would mend a failure, and the module that may open it.
func (in *Interpreter) installedLibrary(pkg string, failure ldso.Failure) (string, *module) {
	switch preloader := in.preloaders[pkg]; {
	case failure.Kind == ldso.UndefinedSymbol && preloader != nil && failure.Version == "":
		for _, file := range in.Objects() {
			if in.packageOf(file) == pkg && state.IsLibrary(file) && !file.Summary().PythonInit && file.ELF().Defines(failure.Name) {
				return file.Path, preloader
			}
		}
	case failure.Kind == ldso.NotFound:
		for _, file := range in.System.Tree.Named(failure.Name) {
			home := in.packageOf(file)
			if home == "" || file.Name() != failure.Name {
				continue
			}
			if preloader == nil {
				preloader = in.preloaders[home]
			}
			if preloader == nil && in.Vendors.OwnsLibrary(failure.Name) {
				preloader = in.modules[pathfinder]
			}
			if preloader != nil {
				return file.Path, preloader
			}
		}
	}
	return "", nil
}

// packageOf returns the top folder under sys.path that holds a file, or "".
func (in *Interpreter) packageOf(file *facts.File) string {
	dirs := in.SearchPath()
	for dir := path.Dir(file.Path); dir != "/"; dir = path.Dir(dir) {
		if slices.Contains(dirs, path.Dir(dir)) && path.Dir(dir) != "/" {
			return path.Base(dir)
		}
	}
	return ""
}

// soleLibrary returns the one library that a package's computed name can mean: its only ELF file, if that is no extension.
func (in *Interpreter) soleLibrary(m *module) value {
	top := in.modules[topLevel(m.name)]
	if top == nil || top.file == nil || top.dirs == nil || in.InStdlib(top.file.Path) {
		return value{}
	}
	files := slices.DeleteFunc(slices.Clone(in.Objects()), func(file *facts.File) bool { return !facts.IsWithin(file.Path, path.Dir(top.file.Path)) })
	if len(files) != 1 || !state.IsLibrary(files[0]) || files[0].Summary().PythonInit {
		return value{}
	}
	return textOf(files[0].Path)
}
