package python

import (
	"path"
	"strings"

	"github.com/imgcheck/imgcheck/internal/base/soname"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
	"github.com/imgcheck/imgcheck/internal/startup/state"
)

// Wrappers of a system library try several names for it, and raise when none loads. The tries are no fault, but the raise is.

// swallow remembers a failure that a handler took. Of several names for one library, the first says most.
func (in *Interpreter) swallow(load *graph.Load) {
	if old := in.swallowed; old == nil || load.Root != nil || libraryIn(old) != libraryIn(load) {
		in.swallowed = load
	}
}

func libraryIn(failed *graph.Load) string {
	if failed.Root != nil {
		return soname.Library(failed.Root.File.Name())
	}
	return soname.Library(path.Base(failed.Failures[0].Name))
}

// blameSwallowed makes the latest swallowed failure the cause of an error that nothing catches. It tells whether there is one.
func (in *Interpreter) blameSwallowed() bool {
	load := in.swallowed
	if load == nil || load.Edge.Reach == graph.Deferred {
		return false
	}
	load.Edge.Reach, load.Edge.OnFailure = graph.Known, graph.Ends
	return true
}

func isForOtherPlatform(name string) bool {
	return strings.HasSuffix(name, ".dll") || strings.HasSuffix(name, ".dylib")
}

// findLibrary does what ctypes.util.find_library does, as far as that is the same in every build of Python:
// it finds what ld.so.cache lists, and nothing that is nowhere in the container.
func (in *Interpreter) findLibrary(f *frame, name value) value {
	if !name.isText() || !name.isExact() || in.process.Libc().Musl || in.Unmodelled != (graph.UnmodelledChange{}) {
		return value{}
	}
	files := in.System.Tree.Named("lib" + name.text + ".")
	in.Spend(state.FileCost * (1 + len(files)))
	for _, file := range files {
		if summary := file.Summary(); summary != nil && summary.Soname != "" {
			if found, _ := in.process.Search(nil, summary.Soname); found != nil && found.By == ldso.ByCache {
				return textOf(summary.Soname)
			}
		}
	}
	if len(files) > 0 {
		return value{}
	}
	if !strings.HasPrefix(name.text, "lib") && !strings.Contains(name.text, "/") && !isForOtherPlatform(name.text) && !in.ignoresLoads(f.module) {
		in.guarded(osError, func() {
			in.dlopen(nil, "lib"+name.text+".so", ldso.Now, osError).Edge.Reach = graph.Unreached
		})
	}
	return value{kind: noneValue}
}

// openWithCFFI does what ffi.dlopen does, which also takes the names that find_library does.
func (in *Interpreter) openWithCFFI(f *frame, name value) value {
	if !name.isExact() || strings.Contains(name.text, "/") || strings.Contains(name.text, ".so") {
		return in.openLibrary(f, name, numberOf(0))
	}
	found := in.findLibrary(f, name)
	if found.kind != noneValue {
		return in.openLibrary(f, found, numberOf(0))
	}
	in.errorText = state.Unknown
	in.raise(osError)
	return value{}
}
