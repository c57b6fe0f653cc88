package state

import (
	"path"

	"github.com/imgcheck/imgcheck/internal/base/environ"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
)

// A Command is a program about to be started.
type Command struct {
	Argv  []string
	Env   environ.List
	Dir   string
	User  Account
	Input string // its standard input, when a script gives one

	Reach   graph.Reach
	Variant graph.Variant
	From    *graph.Edge
	Depth   int

	Fatal       bool // the container stops if it cannot be started
	Probing     bool // a script is only finding out whether it is there
	FromShell   bool // a shell starts it, and would itself read a script that has no #! line
	Child       bool // the application starts it, not the entry point or a script
	Preliminary bool // a script goes on to something else after it
	Scripts     int  // #! lines passed since the last program
}

// With returns the command with other arguments.
func (c Command) With(argv []string) Command {
	c.Argv = argv
	return c
}

// Absolute resolves a name against the working folder.
func (c Command) Absolute(name string) string {
	if path.IsAbs(name) {
		return name
	}
	return Join(c.Dir, name)
}
