package state

import (
	"slices"
	"strings"
)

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
