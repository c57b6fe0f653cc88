package startup

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/python"
	"github.com/imgcheck/imgcheck/internal/startup/shell"
	"github.com/imgcheck/imgcheck/internal/startup/state"
)

// run starts a command and follows it as far as it can. It tells whether the program is there.
func (l *launcher) run(c state.Command) bool {
	if c.Depth++; len(c.Argv) == 0 || !l.Within(c.Depth, c.Argv[0]) {
		return true
	}
	at, file := l.Resolve(&c)
	if file == nil {
		return false
	}
	switch name := path.Base(at); {
	case l.runManager(c, at): // conda and its kin are Python scripts whose own imports are beside the point
	case file.IsELF():
		l.runProgram(c, at, file)
	case hasShebang(file):
		l.runScript(c, at, file)
	case c.FromShell && file.Size > 0 && !bytes.Contains(file.Head(), []byte{0}):
		l.shell.RunShell(c.With(append([]string{"sh", at}, c.Argv[1:]...)))
	case !c.FromShell || file.Size > 0:
		l.Refuse(c, graph.Refusal{Kind: graph.NotAProgram, Name: name, File: file})
	}
	return true
}

func hasShebang(file *facts.File) bool { return bytes.HasPrefix(file.Head(), []byte("#!")) }

// runScript does the kernel's part for a #! line: one interpreter and at most one argument.
func (l *launcher) runScript(c state.Command, at string, file *facts.File) {
	const maxScripts = 4 // Linux gives ELOOP beyond this
	line, _, _ := strings.Cut(string(file.Head()[2:]), "\n")
	line = strings.Trim(line, " \t")
	interpreter, argument := line, ""
	if end := strings.IndexAny(line, " \t"); end >= 0 {
		interpreter, argument = line[:end], strings.TrimLeft(line[end:], " \t")
	}
	// A script that starts itself again in the same way would take the same turns.
	key := fmt.Sprintf("%q %q %q %d", at, c.Argv[1:], c.Env.LoadingKey(), c.User.ID)
	if l.running[key] {
		return
	}
	l.running[key] = true
	defer delete(l.running, key)

	c.From = c.From.Then(at)
	program := l.System.Tree.FileAt(c.Absolute(interpreter))
	if c.Scripts++; program == nil || c.Scripts > maxScripts {
		if mount, ok := l.Trace.Unfilled(c.Absolute(interpreter)); ok {
			l.GiveUp("%s, which runs %s, may come with the mount at %s", interpreter, at, mount)
		} else {
			l.Refuse(c, graph.Refusal{Kind: graph.NoInterpreter, Name: interpreter, File: file})
		}
		return
	}
	argv := []string{c.Absolute(interpreter)}
	if argument != "" {
		argv = append(argv, argument)
	}
	c.FromShell = false
	c.Argv = slices.Concat(argv, []string{at}, c.Argv[1:])
	if path.Base(interpreter) == "env" && !strings.HasPrefix(argument, "-") && !strings.Contains(argument, "=") && argument != "" {
		if found := l.LookPath(c, argument); found.File == nil && !found.Uncertain && l.Doubt.Install == "" {
			l.Refuse(c, graph.Refusal{Kind: graph.NoInterpreter, Name: argument, File: file, Searched: found.Searched})
			return
		}
	}
	l.run(c)
}

// runProgram starts an ELF file and, if it is of a kind that starts more, follows that.
func (l *launcher) runProgram(c state.Command, at string, file *facts.File) {
	c.Scripts, c.FromShell = 0, false
	if c.Fatal {
		l.Latest = c
	}
	name := path.Base(at)
	if python.Is(name, file) {
		l.python.RunPython(c, at)
		return
	}
	process, fresh := l.startOnce(c, at)
	if process.Process == nil {
		return
	}
	switch wrapper, wraps := wrappers[strings.TrimSuffix(name, "-static")]; {
	case shell.Is(name):
		l.shell.RunShell(c)
	case wraps:
		l.runWrapped(c, wrapper)
	case name == "sleep" || name == "tail" || name == "cat":
		l.Idle = l.Idle || c.Fatal && (c.From == nil || slices.ContainsFunc(c.Argv, waitsForever))
	case supervisors[name]:
		l.GiveUp("%s starts programs from its own configuration; name them with --entry", name)
	case fresh:
		l.loadPlugins(c, process)
	}
}

func waitsForever(argument string) bool { return argument == "infinity" || argument == "/dev/null" }

// startOnce starts a program, unless a script has already started it in the same way.
func (l *launcher) startOnce(c state.Command, at string) (process *graph.Process, fresh bool) {
	key := fmt.Sprintf("%q %q %q %v %v %v %d %d", at, c.Dir, c.Env.LoadingKey(), c.Reach, c.Variant, l.Doubt, l.Changes, c.User.ID)
	if process = l.started[key]; process == nil || hostsPlugins(process) {
		process, fresh = l.Start(c, at), true
		l.started[key] = process
		l.Trace.Processes = append(l.Trace.Processes, process)
	}
	return process, fresh
}
