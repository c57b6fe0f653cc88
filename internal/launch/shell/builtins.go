package shell

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"

	"github.com/imgcheck/imgcheck/internal/launch/sim"
)

// builtin runs the commands that the shell has within itself. It tells whether name is one.
func (sh *shell) builtin(at position, name string, args []string, s *state) bool {
	switch name {
	case ":", "true", "trap", "umask", "ulimit", "wait", "alias", "unalias", "complete", "history", "bind", "disown", "export":
	case "false":
		s.status = failed
	case "kill", "jobs", "let", "popd":
		s.status = uncertain
	case "[", "test":
		if name == "[" && len(args) > 0 {
			args = args[:len(args)-1]
		}
		s.status = sh.testArguments(args, s)
	case "cd", "pushd":
		_, args = sim.SplitOptions(args, "")
		s.dir = path.Clean(sim.Command{Dir: s.dir}.Absolute(append(args, s.Get("HOME").String())[0]))
	case "pwd":
		at.print(s.dir + "\n")
	case "echo":
		_, args = sim.SplitOptions(args, "")
		at.print(strings.Join(args, " ") + "\n")
	case "printf":
		text, used, err := expand.Format(nil, append(args, "")[0], args[min(1, len(args)):])
		if err != nil || used < len(args)-1 {
			text = sim.Unknown
		}
		at.print(text)
	case "set":
		s.setOptions(args)
	case "shopt":
		if slices.Contains(args, "nullglob") {
			s.nullglob = args[0] == "-s"
		} else if slices.Contains(args, "-q") || slices.Contains(args, "-oq") {
			s.status = uncertain
		}
	case "shift":
		count, _ := strconv.Atoi(append(args, "1")[0])
		s.args = slices.Concat(s.args[:1], s.args[min(1+max(count, 0), len(s.args)):])
	case "unset":
		for _, variable := range args {
			delete(s.vars, variable)
		}
	case "read", "getopts", "mapfile", "readarray":
		for _, variable := range args {
			s.set(variable, sim.Unknown)
		}
		s.status, sh.suspectOutput = uncertain, true
	case "type", "hash":
		sh.which(at, args, s)
	default:
		return false
	}
	return true
}

func (s *state) setOptions(args []string) {
	for ; len(args) > 0; args = args[1:] {
		flag := args[0]
		if flag == "--" {
			args = args[1:]
		}
		if flag == "--" || flag == "" || flag[0] != '-' && flag[0] != '+' {
			s.args = slices.Concat(s.args[:1], args)
			return
		}
		if strings.HasSuffix(flag, "o") && len(args) > 1 {
			args = args[1:]
			flag += map[string]string{"errexit": "e", "allexport": "a"}[args[0]]
		}
		if strings.Contains(flag, "e") {
			s.errexit = flag[0] == '-'
		}
		if strings.Contains(flag, "a") {
			s.export = flag[0] == '-'
		}
	}
}

func (sh *shell) which(at position, args []string, s *state) {
	_, names := sim.SplitOptions(args, "")
	for _, name := range names {
		switch found := sh.LookPath(sh.commandIn(at, s, nil), name); {
		case sh.functions[name] != nil:
			at.print(name + "\n")
		case found.File != nil:
			at.print(found.Path + "\n")
		case found.Uncertain || sh.Doubt.Install != "":
			at.print(sim.Unknown)
			s.status = uncertain
		default:
			s.status = failed
		}
	}
}
