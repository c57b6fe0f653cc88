// Package state is the state of a container whose start is being followed: its files as the scripts have left them,
// the search for commands, and the trace so far. The models of the shell and of Python share one [Container].
package state

import (
	"fmt"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/base/environ"
	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

// A Container holds what all its processes share.
type Container struct {
	Image  *facts.Image
	System *ldso.System // replaced, never changed, when a script alters the file system
	Trace  *graph.Trace
	// Run starts a command of any kind and follows it as far as it can. It tells whether the program is there.
	Run func(Command) bool

	Budget
	Doubt   graph.Doubt
	Latest  Command // the last program of the entry point: what else is loaded gets its environment
	Idle    bool    // the entry point ends in a shell or an interpreter that waits for input
	Changes int     // to the file system, so far

	made    []string // paths that a script may have created
	fetched bool     // a script may have created any path
	objects []*facts.File
}

// Start makes a process that is not yet part of the trace.
func (k *Container) Start(c Command, at string) *graph.Process {
	k.Spend(processCost)
	process := &graph.Process{Circumstances: k.Circumstances(c), Env: c.Env}
	var load *ldso.Load
	process.Process, load = ldso.Start(c.User.view(k.System), at, withKnownPreloads(c.Env), c.Dir)
	k.SpendOnLoad(load)
	process.Loads = []*graph.Load{{Load: load, Reach: c.Reach, From: c.From}}
	return process
}

// withKnownPreloads leaves out the preloads whose names are unknown, so that they do not count as absent.
func withKnownPreloads(env environ.List) environ.List {
	list := env.Get("LD_PRELOAD")
	if IsKnown(list) {
		return env
	}
	names := strings.Fields(strings.ReplaceAll(list, ":", " "))
	return env.With("LD_PRELOAD", strings.Join(slices.DeleteFunc(names, func(name string) bool { return !IsKnown(name) }), ":"))
}

// Circumstances says how a command that starts now comes to be started.
func (k *Container) Circumstances(c Command) graph.Circumstances {
	doubt := k.Doubt
	for _, name := range []string{"LD_LIBRARY_PATH", "LD_PRELOAD"} {
		if !IsKnown(c.Env.Get(name)) {
			doubt.Search = "the start-up script's value for " + name
		}
	}
	return graph.Circumstances{Reach: c.Reach, Chain: c.From.Paths(), Doubt: doubt, Variant: c.Variant}
}

// NotChecked records something that could not be followed.
func (k *Container) NotChecked(format string, args ...any) {
	text := strings.ReplaceAll(fmt.Sprintf(format, args...), Unknown, "…")
	if k.Spend(len(k.Trace.NotChecked)); !slices.Contains(k.Trace.NotChecked, text) {
		k.Trace.NotChecked = append(k.Trace.NotChecked, text)
	}
}

// GiveUp records that the way to the application was lost.
func (k *Container) GiveUp(format string, args ...any) {
	k.Trace.Followed = false
	k.NotChecked(format, args...)
}

// Aside runs code whose processes and remarks are not kept.
func (k *Container) Aside(run func()) {
	before := *k.Trace
	run()
	*k.Trace = before
}
