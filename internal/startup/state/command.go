package state

import (
	"path"
	"slices"
	"strings"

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

// An Option is a flag, with its value if it has one.
type Option struct{ Name, Value string }

// SplitOptions takes the leading options off a list of arguments. Those named in valued take the next argument.
func SplitOptions(args []string, valued string) (options []Option, rest []string) {
	takesValue := strings.Fields(valued)
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		name, value, joined := strings.Cut(args[0], "=")
		args = args[1:]
		if name == "--" {
			break
		}
		switch {
		case (name == "--mca" || name == "-mca") && len(args) > 1:
			args = args[2:]
		case !joined && slices.Contains(takesValue, name) && len(args) > 0:
			value, args = args[0], args[1:]
		}
		options = append(options, Option{name, value})
	}
	return options, args
}

// OptionValue returns the value of the first of the named options, written with a space or with "=".
func OptionValue(args []string, names ...string) string {
	for i, arg := range args {
		name, value, joined := strings.Cut(arg, "=")
		if slices.Contains(names, name) {
			if !joined && i+1 < len(args) {
				return args[i+1]
			}
			return value
		}
	}
	return ""
}
