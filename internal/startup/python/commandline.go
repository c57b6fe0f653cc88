package python

import (
	"path"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/image/pyscan"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/state"
)

// RunPython follows the command line of the interpreter at a path.
func (r *Runner) RunPython(c state.Command, at string) {
	flags, mode, args := parsePythonArguments(c.Argv[1:])
	if mode != 'c' && len(args) > 0 && r.NoteInstaller(path.Base(args[0]), args[1:]) {
		return
	}
	in := r.newInterpreter(c, at, flags)
	if in == nil {
		return
	}
	defer in.Finish()
	front := in.command.Dir
	if mode == 0 && len(args) > 0 && args[0] != "-" {
		if script, err := r.System.Tree.Stat(c.Absolute(args[0])); err == nil && script.IsDir() {
			front = script.Path
		} else if err == nil {
			front = path.Dir(script.Path)
		}
	}
	if !strings.ContainsAny(flags, "IP") && c.Env.Get("PYTHONSAFEPATH") == "" {
		in.insertPath(0, front)
	}
	switch {
	case strings.ContainsAny(flags, "Vh"):
	case mode == 0 && (len(args) == 0 || args[0] == "-"):
		r.Idle = r.Idle || c.Fatal && c.Input == ""
		in.runSource(c.Input)
	case len(args) == 0:
	case mode == 'c':
		in.runSource(args[0])
	case !state.IsKnown(args[0]):
		r.MarkIncomplete("%s runs a Python program whose name is computed; name it with --entry", c.From.Caller())
	case mode == 'm':
		in.runModule(args[0])
		in.runApplication(args[0], args[1:])
	default:
		in.runFile(args[0])
		in.runApplication(path.Base(args[0]), args[1:])
	}
}

// parsePythonArguments returns the flags, 'c' or 'm' if one was given, and the program with its arguments.
func parsePythonArguments(args []string) (flags string, mode byte, rest []string) {
	for len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' {
		arg := args[0][1:]
		args = args[1:]
		if arg == "-version" || arg == "-help" {
			flags += "V"
		}
		if arg[0] == '-' {
			continue
		}
		end := strings.IndexAny(arg, "cmWX")
		if end < 0 {
			flags += arg
			continue
		}
		flags += arg[:end]
		if end+1 < len(arg) {
			args = append([]string{arg[end+1:]}, args...)
		}
		if arg[end] == 'c' || arg[end] == 'm' {
			return flags, arg[end], args
		}
		args = args[min(1, len(args)):]
	}
	return flags, 0, args
}

func (in *Interpreter) runSource(source string) {
	in.runMain(pyscan.Parse(pyscan.Scan([]byte(source))), nil, "", "")
}

// runFile runs a script, or a folder that has a __main__.py.
func (in *Interpreter) runFile(name string) {
	at := in.command.Absolute(name)
	if in.System.Tree.IsDir(at) {
		at += "/__main__.py"
	}
	file := in.System.Tree.FileAt(at)
	if file == nil {
		if in.Unmodelled.Install == "" && state.IsKnown(at) {
			in.RefuseAbsent(in.command, graph.NotFound, name, []string{path.Dir(at)})
		} else {
			in.MarkIncomplete("%s was not found, but the start-up script may provide it", at)
		}
		return
	}
	program := in.program(file)
	if program == nil {
		in.MarkIncomplete("%s is not Python source, so its imports were not followed", at)
		return
	}
	in.runMain(program, file, at, "")
}

// runModule does what `python -m` does.
func (in *Interpreter) runModule(name string) {
	parent, _ := splitModule(name)
	dirs := in.SearchPath()
	if parent != "" {
		pkg := in.importRequired(parent)
		if pkg == nil {
			return
		}
		dirs = pkg.dirs
	}
	found := in.find(name, dirs)
	switch {
	case found == nil:
		in.importRequired(name)
	case found.dirs != nil:
		in.runModule(name + ".__main__")
	case in.program(found.file) != nil:
		in.runMain(in.program(found.file), found.file, found.path, parent)
	default:
		in.MarkIncomplete("%s is not Python source, so its imports were not followed", found.path)
	}
}

// runMain runs an entry module. All of its imports count as known, those inside functions too.
func (in *Interpreter) runMain(program *pyscan.Module, file *facts.File, at, pkg string) {
	m := &module{name: "__main__", pkg: pkg, file: file, path: at, from: in.where, own: file == nil || in.isOwn(file), entry: true}
	if file != nil {
		m.from = in.where.Then(graph.Import, at)
	}
	in.main.edges = append(in.main.edges, edge{module: m})
	in.execute(m, program)
	in.runEntryFunctions()
}

// importRequired imports a module that the command line names, whose absence stops the program.
func (in *Interpreter) importRequired(name string) *module {
	misses := len(in.WrongABI)
	m := in.importModule(name)
	if m == nil && len(in.WrongABI) == misses && !in.isBuiltIn(name) {
		if in.pathOpaque || in.Unmodelled.Install != "" {
			in.MarkIncomplete("the Python module %s was not found, but start-up code may provide it", name)
		} else {
			in.RefuseAbsent(in.command, graph.NoModule, name, in.SearchPath())
		}
	}
	return m
}

// RunImports imports modules in one process of the application's own interpreter, so with its import path.
func (r *Runner) RunImports(c state.Command, modules []string) {
	if len(modules) == 0 {
		return
	}
	program, dirs := r.UsualCommand(c), []string{c.Dir}
	for _, process := range slices.Backward(r.Graph.Processes) {
		if process.Python != nil {
			program, dirs = process.Python.Executable, append(dirs, process.Python.Path...)
			break
		}
	}
	in := r.StartPython(c.With([]string{program}))
	if in == nil {
		return
	}
	for _, dir := range dirs {
		if !slices.Contains(in.SearchPath(), dir) {
			in.insertPath(0, dir)
		}
	}
	for _, name := range modules {
		in.importRequired(name)
	}
	in.Finish()
}
