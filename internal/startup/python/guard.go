package python

import "github.com/imgcheck/imgcheck/internal/startup/graph"

// A guard says what stands between the program and a failure: the errors that a handler swallows, and why the code may not run at all.
type guard uint8

const (
	importError guard = 1 << iota // an extension does not load
	absentError                   // ModuleNotFoundError
	osError                       // ctypes cannot open a library
	otherError
	conditional
	deferred

	anyError = importError | absentError | osError | otherError
)

// stops tells whether an error ends before it reaches the top of a known path.
func (g guard) stops(failure guard) bool { return g&(failure|conditional|deferred) != 0 }

func (g guard) reach(failure guard) graph.Reach {
	switch {
	case g&deferred != 0:
		return graph.Deferred
	case g.stops(failure):
		return graph.Guarded
	}
	return graph.Known
}

// errorsCaught maps an exception class to the errors that a handler for it takes.
func errorsCaught(class string) guard {
	switch class {
	case "Exception", "BaseException":
		return anyError
	case "ImportError":
		return importError | absentError
	case "ModuleNotFoundError":
		return absentError
	case "OSError", "IOError", "EnvironmentError":
		return osError
	}
	return otherError
}

// An edge is an import or a load that a module's body made, under the guards local to that body.
type edge struct {
	module  *module
	load    *graph.Load
	local   guard
	failure guard // what the load would raise
}

func (in *Interpreter) guard() guard { return in.importing.guard | in.local }

// guarded runs code under one more guard, where any error ends.
func (in *Interpreter) guarded(g guard, run func()) {
	outer := in.local
	in.local |= g
	run()
	in.local, in.raised = outer, 0
}

// reached records a second import of a module. Python runs a module once, so one that was first
// imported inside a try becomes known, with all that it loads, when a plain import follows.
func (in *Interpreter) reached(e edge) {
	e.local = in.local
	if edges := in.importing.edges; len(edges) == 0 || edges[len(edges)-1] != e {
		in.importing.edges = append(edges, e)
	}
	in.promote(e, in.importing.guard, in.where)
}

func (in *Interpreter) promote(e edge, outer guard, from *graph.Edge) {
	g := outer | e.local
	if e.load != nil {
		e.load.Edge.Reach = min(e.load.Edge.Reach, max(in.process.Start.Reach, g.reach(e.failure)))
		return
	}
	m := e.module
	if g&deferred != 0 && m.guard&deferred == 0 || g.reach(importError) > m.guard.reach(importError) || m.guard&^g == 0 {
		return
	}
	if m.guard.reach(importError) > g.reach(importError) {
		m.guard = g
		if m.file != nil && !from.Passes(m.from) {
			m.from.From = from
		}
	} else if weaker := m.guard & g; weaker.reach(importError) == m.guard.reach(importError) {
		m.guard = weaker
	} else {
		return // two different guards do not add up to none
	}
	for _, inner := range m.edges {
		in.promote(inner, m.guard, m.from)
	}
}
