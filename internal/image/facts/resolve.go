package facts

import (
	"io/fs"
	"strings"
)

// Linux's MAXSYMLINKS, the links that one lookup may follow, and its PATH_MAX.
const (
	maxLinks     = 40
	linuxMaxPath = 4096
)

// ordinarySteps is more elements than the lookup of a real path passes.
const ordinarySteps = 64

// Detours counts the steps that lookups in t have taken beyond an ordinary
// path's. Links can make one short name take 80,000, so a caller that looks up
// whatever names an image lists must ask.
func (t *Tree) Detours() int64 { return t.detours.Load() }

// A stepper returns the entry of dir at which a path goes on, or nil if there
// is none. Once mayFollow is false, a link ends the path with [ErrLoop].
type stepper func(dir *node, element string, mayFollow bool) *node

func existing(dir *node, element string, _ bool) *node { return dir.children[element] }

func (t *Tree) lookup(name string, followLast bool) (*node, error) {
	if name == "" {
		return nil, fs.ErrNotExist
	}
	return t.resolve(name, followLast, existing)
}

// resolve follows path_resolution(7), for reads and for writes.
func (t *Tree) resolve(name string, followLast bool, step stepper) (*node, error) {
	var room [24]*node
	stack := append(room[:0], t.root)
	for links, steps, more := 0, 1, true; more; steps++ {
		if steps%ordinarySteps == 0 {
			t.detours.Add(ordinarySteps)
		}
		var element string
		element, name, more = strings.Cut(name, "/")
		dir := stack[len(stack)-1]
		if !dir.file.IsDir() {
			return nil, ErrNotDir
		}
		switch element {
		case "", ".":
			continue
		case "..":
			stack = stack[:max(1, len(stack)-1)]
			continue
		}
		child := step(dir, element, links < maxLinks)
		if child == nil {
			return nil, fs.ErrNotExist
		}
		if !child.file.IsLink() || !more && !followLast {
			stack = append(stack, child)
			continue
		}
		links++
		if links > maxLinks {
			return nil, ErrLoop
		}
		target := child.file.Link
		if target == "" {
			return nil, fs.ErrNotExist
		}
		if target[0] == '/' {
			stack = stack[:1]
		}
		if more {
			target += "/" + name
		}
		name, more = target, true
	}
	return stack[len(stack)-1], nil
}
