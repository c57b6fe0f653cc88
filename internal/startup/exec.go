package startup

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/state"
)

// run starts a command and follows it as far as it can. It tells whether the program is there.
func (l *launcher) run(c state.Command) bool {
	c.Depth++
	if len(c.Argv) == 0 || !l.Within(c.Depth, c.Argv[0]) {
		return true
	}
	at, file := l.Resolve(&c)
	if file == nil {
		return false
	}
	if file.IsELF() {
		c.Scripts, c.FromShell = 0, false
		if c.Fatal {
			l.Latest = c
		}
	}
	for _, provider := range providers {
		if provider.Follow(l.Container, c, state.Program{Path: at, File: file}) {
			return true
		}
	}
	switch {
	case file.IsELF():
		l.StartOnce(c, at)
	case hasShebang(file):
		l.runScript(c, at, file)
	case c.FromShell && file.Size > 0 && !bytes.Contains(file.Head(), []byte{0}):
		l.shell.RunShell(c.With(append([]string{"sh", at}, c.Argv[1:]...)))
	case !c.FromShell || file.Size > 0:
		l.Refuse(c, graph.Refusal{Kind: graph.NotAProgram, Name: path.Base(at), File: file})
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

	c.From = c.From.Then(graph.Exec, at)
	program := l.System.Tree.FileAt(c.Absolute(interpreter))
	c.Scripts++
	if program == nil || c.Scripts > maxScripts {
		if mount, ok := l.Graph.UnknownMount(c.Absolute(interpreter)); ok {
			l.MarkIncomplete("%s, which runs %s, may come with the mount at %s", interpreter, at, mount)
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
		if found := l.LookPath(c, argument); found.File == nil && !found.Uncertain && l.Unmodelled.Install == "" {
			l.Refuse(c, graph.Refusal{Kind: graph.NoInterpreter, Name: argument, File: file, Searched: found.Searched})
			return
		}
	}
	l.run(c)
}
