// Package startup works out what a container will load, in which process and in which order.
//
// [Follow] starts at the entry point and goes through #! lines, wrappers and plugins. It hands scripts to package shell,
// Python to package python, and each ELF file to package loader. It then tries the files that no path reached.
// It records how sure each load is, and leaves the judging to package rules.
package startup

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
	"github.com/imgcheck/imgcheck/internal/startup/python"
	"github.com/imgcheck/imgcheck/internal/startup/shell"
	"github.com/imgcheck/imgcheck/internal/startup/state"
)

// A Plan is how a container is started.
type Plan struct {
	Argv     []string
	Env      []string
	Dir      string
	User     string
	Entries  []string // more programs, scripts or libraries that must load
	Imports  []string // Python modules that must import, in one process
	Unfilled []string // mount points whose content is not known
	MaxDepth int      // of nested scripts, and of nested imports; 0 means DefaultMaxDepth

	maxWork int // lowered by tests
}

// DefaultMaxDepth is several times deeper than the imports of the largest frameworks.
const DefaultMaxDepth = 250

// defaultMaxWork is some seconds of CPU; BenchmarkEndless tells how many.
const defaultMaxWork = 100_000_000

// A launcher starts the commands of one container, each in the way that its kind needs.
type launcher struct {
	*state.Container
	shell  *shell.Runner
	python *python.Runner

	started map[string]*graph.Process // programs, by all that decides what they load
	running map[string]bool           // scripts that have not yet ended
	pythons []state.Command           // one for each interpreter of the image
	scratch map[string]*graph.Process // interpreters in which files are tried
}

func newLauncher(ctx context.Context, image *facts.Image, system *ldso.System, plan Plan) *launcher {
	container := &state.Container{
		Image: image, System: system, Trace: &graph.Trace{Followed: true, UnknownMounts: plan.Unfilled},
		Budget: state.Budget{MaxDepth: cmp.Or(plan.MaxDepth, DefaultMaxDepth), MaxWork: cmp.Or(plan.maxWork, defaultMaxWork), Canceled: func() error { return context.Cause(ctx) }},
	}
	l := &launcher{
		Container: container, shell: shell.NewRunner(container), python: python.NewRunner(container),
		started: map[string]*graph.Process{}, running: map[string]bool{}, scratch: map[string]*graph.Process{},
	}
	container.Run = l.run
	return l
}

// Follow traces a container. It fails only when ctx ends, or when a script or a chain of imports passes a limit.
func Follow(ctx context.Context, image *facts.Image, system *ldso.System, plan Plan) (*graph.Trace, error) {
	l := newLauncher(ctx, image, system, plan)
	l.doubtUnreadCache()
	start := plan.command(system.Tree)
	l.Latest, l.Idle = start, len(plan.Argv) == 0
	l.run(start)

	after := state.Command{Env: l.Latest.Env, Dir: l.Latest.Dir, User: l.Latest.User, Fatal: true}
	for _, entry := range plan.Entries {
		l.runEntry(after, entry)
	}
	l.python.RunImports(after, plan.Imports)
	l.reportAbsentModules()
	l.Trace.Index()

	if l.Idle || !l.Trace.ReachesGPUCode() && l.hasGPUCode() {
		l.Trace.Base = true
		l.importDistributions(after)
	}
	l.sweep(after)
	l.Trace.Index()
	return l.Trace, l.Err
}

// command is the entry point, with the variables that a container runtime adds.
func (plan Plan) command(tree *facts.Tree) state.Command {
	c := state.Command{Argv: plan.Argv, Env: plan.Env, Dir: path.Join("/", plan.Dir), User: state.FindAccount(tree, plan.User), Fatal: true}
	if _, set := c.Env.Lookup("PATH"); !set {
		c.Env = c.Env.With("PATH", state.DefaultPath)
	}
	if _, set := c.Env.Lookup("HOME"); !set {
		c.Env = c.Env.With("HOME", c.User.Home)
	}
	return c
}

// doubtUnreadCache handles an ld.so.cache that is a link to a file whose name did not tell to keep its content.
func (l *launcher) doubtUnreadCache() {
	file := l.System.Tree.FileAt(ldso.StandardCache)
	if file == nil || file.Size == 0 {
		return
	}
	if _, kept := file.Text(); !kept {
		l.Doubt.Search = ldso.StandardCache
		l.NotChecked("the libraries that only %s finds: it leads to %s, which was not read", ldso.StandardCache, file.Path)
	}
}

// runEntry runs what --entry names, which may be a library or a script that is not executable.
func (l *launcher) runEntry(c state.Command, entry string) {
	words := strings.Fields(entry)
	if file, err := l.System.Tree.Stat(c.Absolute(entry)); err == nil && !file.IsDir() {
		words = []string{c.Absolute(entry)}
	}
	if len(words) == 0 {
		return
	}
	file, err := l.System.Tree.Stat(c.Absolute(words[0]))
	switch {
	case err == nil && state.IsLibrary(file):
		l.tryObject(c, file, graph.Known)
	case err == nil && strings.HasSuffix(words[0], ".py") && !hasShebang(file):
		l.run(c.With(append([]string{l.python.UsualCommand(c)}, words...)))
	case err == nil && strings.HasSuffix(words[0], ".sh") && !hasShebang(file):
		l.run(c.With(append([]string{"sh"}, words...)))
	default:
		l.run(c.With(words))
	}
}

func (l *launcher) reportAbsentModules() {
	const listed = 12
	var names []string
	for _, process := range l.Trace.Processes {
		if process.Python != nil {
			names = append(names, process.Python.Absent...)
		}
	}
	slices.Sort(names)
	if names = slices.Compact(names); len(names) > listed {
		names = append(names[:listed], "…")
	}
	if len(names) > 0 {
		l.NotChecked("Python modules that are imported but were not found: %s", strings.Join(names, ", "))
	}
}
