package graph

import (
	"slices"

	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

// A Load is the start of a program, or one dlopen in it.
type Load struct {
	*ldso.Load
	Reach     Reach
	Extension bool       // it is the import of a Python extension module
	Custom    bool       // the file is the application's own, not a package's
	InUse     bool       // the file is part of a Python package that the process imports
	Optional  bool       // a handler or a condition stands around it
	Doubt     string     // an earlier load by a computed name, which may have brought what this one lacks
	Unseen    bool       // nothing is seen to load the file
	Framework *Framework // set when a framework opens the library by name
	Fallback  bool       // on failure the framework carries on without the GPU
	Undone    bool       // it failed, the program carried on, and its objects were unmapped
	From      *Link
}

// Chain lists the files that lead from the entry point to the load, without the file loaded.
func (l *Load) Chain() []string { return l.From.Paths() }

// ChainTo lists the files that lead to an object which the load added.
func (l *Load) ChainTo(object *ldso.Object) []string {
	var tail []string
	for at := object; at != nil && slices.Contains(l.Added, at); at = at.Parent {
		tail = append(tail, plainPath(at))
	}
	slices.Reverse(tail)
	return slices.Compact(append(l.Chain(), tail...))
}

// LibrariesResolve tells whether every failure of the load is about a symbol or its version.
func (l *Load) LibrariesResolve() bool {
	return !slices.ContainsFunc(l.Failures, func(f ldso.Failure) bool {
		return !f.Tolerated && f.Kind != ldso.UndefinedSymbol && f.Kind != ldso.MissingVersion
	})
}

// ErrorText is what dlerror says about a load that failed.
func (l *Load) ErrorText() string {
	failure := l.Failures[slices.IndexFunc(l.Failures, func(f ldso.Failure) bool { return !f.Tolerated })]
	return failure.Name + ": " + failure.Detail
}
