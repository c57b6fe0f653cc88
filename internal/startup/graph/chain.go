package graph

import (
	"path"
	"slices"

	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

// A Link is the last step of a chain of files. Chains share their beginnings, and nil is the empty one.
type Link struct {
	Path string
	Up   *Link
}

// Then returns the chain with one more step.
func (l *Link) Then(path string) *Link { return &Link{path, l} }

// Paths lists the steps from the first.
func (l *Link) Paths() []string {
	var paths []string
	for ; l != nil; l = l.Up {
		paths = append(paths, l.Path)
	}
	slices.Reverse(paths)
	return slices.Compact(paths)
}

// Passes tells whether other is a step of the chain.
func (l *Link) Passes(other *Link) bool {
	for ; l != nil; l = l.Up {
		if l == other {
			return true
		}
	}
	return false
}

// Caller names the last file of a chain, for a message.
func (l *Link) Caller() string {
	if l == nil {
		return "the entry point"
	}
	return l.Path
}

// plainPath is the path by which an object was opened, unless $ORIGIN has left "." or ".." in it.
func plainPath(object *ldso.Object) string {
	if path.Clean(object.Path) == object.Path {
		return object.Path
	}
	return object.File.Path
}
