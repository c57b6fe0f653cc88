package shell

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"

	"github.com/imgcheck/imgcheck/internal/startup/state"
)

// builtin runs the commands that the shell has within itself. It tells whether name is one.
func (sh *shell) builtin(at position, name string, args []string, s *branch) bool {
	switch name {
	case ":", "true", "trap", "umask", "ulimit", "wait", "alias", "unalias", "complete", "history", "bind", "disown":
	case "export", "local", "declare", "typeset", "readonly": // only after an assignment or an expansion; see declare for the usual form
	case "false":
		s.status = failed
	case "kill", "jobs", "fg", "bg", "let", "compgen", "compopt", "dirs", "caller", "times", "enable", "help", "fc":
		at.print(state.Unknown)
		s.status = uncertain
	case "[", "test":
		if name == "[" && len(args) > 0 {
			args = args[:len(args)-1]
		}
		s.status = sh.testArguments(args, s)
	case "cd":
		sh.changeDir(at, args, s)
	case "pushd":
		from := s.dir
		sh.changeDir(at, args, s)
		if s.status == succeeded {
			s.pushed = append([]string{from}, s.pushed[:min(len(s.pushed), maxTurns)]...)
		}
	case "popd":
		s.dir, s.status = "/"+state.Unknown, uncertain
		if len(s.pushed) > 0 {
			s.dir, s.pushed, s.status = s.pushed[0], s.pushed[1:], succeeded
		}
	case "pwd":
		at.print(s.dir + "\n")
	case "echo":
		at.print(echo(args))
	case "printf":
		text, used, err := expand.Format(nil, append(args, "")[0], args[min(1, len(args)):])
		if err != nil || used < len(args)-1 {
			text = state.Unknown
		}
		sh.SpendOn(text)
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
		s.status = statusOf(count >= 0 && count < len(s.args))
		if s.status == succeeded {
			s.args = slices.Concat(s.args[:1], s.args[1+count:])
		}
	case "unset":
		for _, name := range args {
			if args[0] == "-f" {
				delete(sh.functions, name)
			} else {
				delete(s.vars, name)
			}
		}
	case "read", "getopts", "mapfile", "readarray":
		for _, variable := range args {
			s.set(variable, state.Unknown)
		}
		s.status, sh.suspectOutput = uncertain, true
	case "type", "hash":
		sh.which(at, args, s)
	default:
		return false
	}
	return true
}

// changeDir runs cd.
func (sh *shell) changeDir(at position, args []string, s *branch) {
	_, operands := state.SplitOptions(args, "")
	target := append(operands, s.Get("HOME").String())[0]
	if slices.Equal(args, []string{"-"}) {
		target = s.Get("OLDPWD").String()
	}
	dir := state.Join(s.absolute(target))
	// Where the script would stop, it is followed on, so that the program which it then lacks is reported.
	if goesOn := at.condition || !at.required && !s.errexit; goesOn && sh.unaryTest("-d", dir, s) == failed {
		s.status = failed
		return
	}
	s.set("OLDPWD", s.dir)
	s.dir, s.status = dir, succeeded
}

func echo(args []string) string {
	flags := ""
	for len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' && strings.Trim(args[0][1:], "neE") == "" {
		flags, args = flags+args[0], args[1:]
	}
	text := strings.Join(args, " ")
	if strings.Contains(flags, "e") {
		text = strings.NewReplacer(`\n`, "\n", `\t`, "\t").Replace(text)
	}
	if !strings.Contains(flags, "n") {
		text += "\n"
	}
	return text
}

func (s *branch) setOptions(args []string) {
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

func (sh *shell) which(at position, args []string, s *branch) {
	_, names := state.SplitOptions(args, "")
	for _, name := range names {
		switch found := sh.LookPath(sh.commandIn(at, s, nil), name); {
		case sh.functions[name] != nil:
			at.print(name + "\n")
		case found.File != nil:
			at.print(found.Path + "\n")
		case found.Uncertain || sh.Unmodelled.Install != "":
			at.print(state.Unknown)
			s.status = uncertain
		default:
			s.status = failed
		}
	}
}
