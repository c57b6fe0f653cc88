package python

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/startup/state"
)

// applicationName matches "package.module:attribute", as WSGI and ASGI servers take it.
var applicationName = regexp.MustCompile(`^[A-Za-z_][\w.]*:[A-Za-z_][\w.]*(\(.*\))?$`)

var moduleName = regexp.MustCompile(`^[A-Za-z_][\w.]*$`)

// runApplication follows the servers and launchers that load the application named in their arguments.
func (in *Interpreter) runApplication(tool string, args []string) {
	switch tool {
	case "uvicorn", "gunicorn", "hypercorn", "daphne", "granian", "waitress-serve":
		dir := cmp.Or(state.OptionValue(args, "--app-dir", "--chdir", "--pythonpath"), ".")
		in.insertPath(0, in.command.Absolute(dir))
		found := false
		for i, arg := range args {
			if applicationName.MatchString(arg) && (i == 0 || !slices.Contains([]string{"-b", "--bind", "-c", "--config"}, args[i-1])) {
				found = true
				in.importApplication(arg)
			}
		}
		// gunicorn also takes a module alone, as Django's "site.wsgi".
		if at := slices.IndexFunc(args, func(arg string) bool { return strings.HasSuffix(arg, "wsgi") && moduleName.MatchString(arg) }); !found && at >= 0 {
			in.importApplication(args[at])
		} else if !found {
			in.MarkIncomplete("the application that %s serves is not named on its command line; name it with --import", tool)
		}
	case "celery", "flask":
		in.insertPath(0, in.command.Dir)
		name := state.OptionValue(args, "-A", "--app")
		if tool == "flask" {
			name = cmp.Or(name, in.command.Env.Get("FLASK_APP"), "app")
		}
		if name != "" {
			in.importApplication(strings.ReplaceAll(strings.TrimSuffix(name, ".py"), "/", "."))
		}
	case "streamlit", "fastapi", "gradio", "chainlit", "panel":
		if at := slices.IndexFunc(args, isScriptName); at >= 0 {
			in.insertPath(0, parentOf(in.command.Absolute(args[at])))
			in.runFile(args[at])
		}
	case "torchrun", "torch.distributed.run", "torch.distributed.launch", "accelerate", "accelerate.commands.launch", "deepspeed", "horovodrun":
		in.runWorker(tool, args)
	case "supervisord":
		in.MarkIncomplete("%s starts programs from its own configuration; name them with --entry", tool)
	case "jupyter", "jupyter-lab", "jupyter-notebook", "jupyterlab", "notebook", "ipython":
		in.Idle = true // the application is whatever a person will type
	}
}

func isScriptName(arg string) bool {
	return strings.HasSuffix(arg, ".py") && !strings.HasPrefix(arg, "-")
}

// runWorker follows a launcher of distributed jobs into the new process that it starts.
func (in *Interpreter) runWorker(tool string, args []string) {
	worker := in.command
	worker.From = in.where
	for i, arg := range args {
		switch {
		case isScriptName(arg):
			in.Run(worker.With(append([]string{in.Executable}, args[i:]...)))
		case arg == "-m" || arg == "--module":
			in.Run(worker.With(append([]string{in.Executable, "-m"}, args[i+1:]...)))
		case arg == "--no-python" || arg == "--no_python":
			_, rest := state.SplitOptions(args[i+1:], "")
			in.Run(worker.With(rest))
		default:
			continue
		}
		return
	}
	in.MarkIncomplete("the program that %s starts was not found among its arguments; name it with --entry", tool)
}

// importApplication imports the module of "module:attribute" as an entry module.
func (in *Interpreter) importApplication(name string) {
	name, _, _ = strings.Cut(name, ":")
	if !state.IsKnown(name) || name == "" {
		return
	}
	if m := in.importRequired(name); m != nil {
		m.entry = true
		in.runEntryFunctions()
	}
}
