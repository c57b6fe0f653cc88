package python

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/imgcheck/imgcheck/internal/image/pyscan"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/state"
)

// modelled are the standard modules whose members are known here by name, not by running their source.
var modelled = map[string]bool{
	"sys": true, "os": true, "platform": true, "typing": true, "typing_extensions": true, "ctypes": true, "importlib": true,
	"pathlib": true, "glob": true, "site": true, "runpy": true, "sysconfig": true, "collections": true,
}

var constants = map[string]value{
	"sys.platform": textOf("linux"), "os.name": textOf("posix"), "sys.implementation.name": textOf("cpython"),
	"sys.byteorder": textOf("little"), "os.sep": textOf("/"), "os.path.sep": textOf("/"), "os.pathsep": textOf(":"),
	"os.pardir": textOf(".."), "os.path.pardir": textOf(".."), "os.curdir": textOf("."),
	"os.RTLD_LAZY": numberOf(rtldLazy), "os.RTLD_NOW": numberOf(rtldNow), "os.RTLD_NOLOAD": numberOf(rtldNoLoad),
	"os.RTLD_DEEPBIND": numberOf(rtldDeepBind), "os.RTLD_GLOBAL": numberOf(rtldGlobal), "os.RTLD_LOCAL": numberOf(0),
	"ctypes.RTLD_GLOBAL": numberOf(rtldGlobal), "ctypes.RTLD_LOCAL": numberOf(0), "ctypes.DEFAULT_MODE": numberOf(0),
}

// symbol returns the value behind a dotted name.
func (in *Interpreter) symbol(name string) value {
	switch name {
	case "sys.path":
		return in.path
	case "sys.version_info":
		v := listOf([]value{numberOf(in.Major), numberOf(in.Minor), {}, textOf("final"), numberOf(0)})
		v.text = "version_info"
		return v
	case "sys.executable":
		return textOf(in.Executable)
	case "sys.prefix", "sys.exec_prefix":
		return textOf(path.Dir(path.Dir(in.Executable)))
	case "typing.TYPE_CHECKING", "typing_extensions.TYPE_CHECKING":
		return value{kind: numberValue, text: "TYPE_CHECKING"}
	}
	if v, ok := constants[name]; ok {
		return v
	}
	return symbolOf(name)
}

type arguments struct {
	positional []value
	named      map[string]value
	open       bool // there may be more than these
}

func (a arguments) get(position int, name string) (v value, given bool) {
	if position < len(a.positional) {
		return a.positional[position], true
	}
	v, given = a.named[name]
	return v, given || a.open
}

func (a arguments) first() value {
	v, _ := a.get(0, "name")
	return v
}

func (in *Interpreter) arguments(f *frame, exprs []*pyscan.Expr) arguments {
	args := arguments{positional: make([]value, 0, len(exprs))}
	for _, e := range exprs {
		if e.Kind != pyscan.Keyword {
			args.positional = append(args.positional, in.evaluate(f, e))
			continue
		}
		switch v := in.evaluate(f, e.Items[0]); {
		case e.Text == "*" && v.kind == listValue:
			args.positional = append(args.positional, *v.items...)
		case e.Text[0] == '*':
			args.open = true
		case args.named == nil:
			args.named = map[string]value{e.Text: v}
		default:
			args.named[e.Text] = v
		}
	}
	return args
}

func (in *Interpreter) evaluateCall(f *frame, e *pyscan.Expr) value {
	var receiver, callee value
	if e.Items[0].Kind == pyscan.Attribute {
		receiver = in.evaluate(f, e.Items[0].Items[0])
		callee = in.attribute(receiver, e.Items[0].Text)
	} else {
		callee = in.evaluate(f, e.Items[0])
	}
	args := in.arguments(f, e.Items[1:])
	switch name := e.Items[0].Text; {
	case in.raised != 0:
		return value{}
	case receiver.kind == symbolValue && in.callFramework(f, receiver.text+"."+name, args):
		return value{kind: objectValue}
	case callee.kind == functionValue:
		return in.call(callee.function, args)
	case name == "dlopen" && e.Items[0].Kind == pyscan.Attribute && args.first().isText() && !strings.HasPrefix(callee.text, "_ctypes."):
		return in.openWithCFFI(f, args.first())
	case callee.kind == symbolValue:
		return in.callSymbol(f, callee.text, args)
	case receiver.kind == listValue:
		in.changeList(f, e.Items[0], receiver, args)
	case receiver.kind == pathValue:
		return in.pathMethod(receiver.text, name, args)
	case receiver.kind == textValue:
		return textMethod(receiver.text, name, args)
	}
	return value{}
}

func (in *Interpreter) callSymbol(f *frame, name string, args arguments) value {
	first := args.first()
	switch name {
	case "ctypes.CDLL", "ctypes.PyDLL", "ctypes.cdll.LoadLibrary", "ctypes.pydll.LoadLibrary":
		mode, given := args.get(1, "mode")
		if !given {
			mode = numberOf(0)
		}
		return in.openLibrary(f, first, mode)
	case "ctypes.util.find_library":
		return in.findLibrary(f, first)
	case "sys.getdlopenflags":
		return numberOf(rtldNow)
	case "sys.setdlopenflags":
		in.dlopenMode = dlopenMode(first)
	case "importlib.import_module", "builtins.__import__":
		return in.importByName(f, name, args)
	case "importlib.util.find_spec":
		return in.findSpec(first)
	case "runpy.run_module", "runpy.run_path":
		switch {
		case !first.isExact() || !first.isText() || in.guard().reach(importError) != graph.Known:
		case name == "runpy.run_module":
			in.runModule(first.text)
		default:
			in.runFile(first.text)
		}
	case "uvicorn.run", "uvicorn.main.run":
		if first.kind == textValue {
			in.importApplication(first.text)
		}
	case "site.addsitedir":
		in.pathOpaque = in.pathOpaque || !first.isExact()
		if first.isText() {
			in.addSites(in.command.Absolute(first.text))
		}
	case "os.chdir":
		in.command.Dir = in.command.Absolute(first.String())
	case "os.getenv", "os.environ.get":
		return in.getenv(args)
	case "os.environ.setdefault":
		if fallback, _ := args.get(1, "value"); in.command.Env.Get(first.text) == "" {
			in.setEnvironment(first, fallback)
		}
	case "os.execv", "os.execve", "os.execvp", "os.execvpe":
		in.restart()
	case "platform.system":
		return textOf("Linux")
	case "platform.machine":
		return textOf(state.MachineName(in.process.Main().ELF.Machine))
	case "platform.python_implementation":
		return textOf("CPython")
	default:
		if v, ok := builtinResult(name, args); ok {
			return v
		}
		if in.callFramework(f, name, args) {
			return value{kind: objectValue}
		}
		return in.pathFunction(name, args)
	}
	return value{}
}

func builtinResult(name string, args arguments) (value, bool) {
	first := args.first()
	switch name {
	case "builtins.str":
		return textOf(first.String()), true
	case "builtins.bool":
		holds, known := first.truth()
		return boolOf(holds), known
	case "builtins.int":
		number, err := strconv.Atoi(first.String())
		return numberOf(number), err == nil
	case "collections.OrderedDict":
		if first.kind != listValue {
			break
		}
		var items []value
		for _, pair := range *first.items {
			if pair.kind == listValue && len(*pair.items) == 2 {
				items = append(items, *pair.items...)
			}
		}
		return value{kind: dictValue, items: &items}, true
	case "builtins.len":
		if first.kind == listValue {
			return numberOf(len(*first.items)), true
		}
	case "builtins.list", "builtins.tuple", "builtins.sorted":
		if first.kind == listValue {
			return listOf(slices.Clone(*first.items)), true
		}
	case "builtins.hasattr", "builtins.getattr":
		member, _ := args.get(1, "")
		switch first.text + "." + member.text {
		case "sys.getdlopenflags", "sys.setdlopenflags":
			return boolOf(true), name == "builtins.hasattr"
		case "sys.frozen", "sys.getwindowsversion", "sys.pypy_version_info", "os.add_dll_directory":
			return boolOf(false), true
		}
	}
	return value{}, false
}

// getenv takes a variable that the image, the profile and --env leave out to be unset.
func (in *Interpreter) getenv(args arguments) value {
	name := args.first()
	if !name.isExact() {
		return value{}
	}
	if setting, set := in.command.Env.Lookup(name.text); set {
		return textOf(setting)
	}
	if fallback, given := args.get(1, "default"); given {
		return fallback
	}
	return value{kind: noneValue}
}

// setEnvironment changes what Python code and child processes see. The loader has already read its own variables.
func (in *Interpreter) setEnvironment(name, setting value) {
	if name.isExact() {
		in.command.Env = in.command.Env.With(name.text, setting.String())
	}
}

// restart handles a program that sets LD_LIBRARY_PATH and executes itself again, which is the one way to make that work.
func (in *Interpreter) restart() {
	if in.command.Env.Get("LD_LIBRARY_PATH") != in.process.Env.Get("LD_LIBRARY_PATH") {
		in.process.Start.Change.Search = "the restart of " + in.where.To + " with another LD_LIBRARY_PATH"
	}
}

func (in *Interpreter) importByName(f *frame, function string, args arguments) value {
	name := args.first()
	if name.kind != textValue || !name.isExact() || name.text == "" {
		if f.module.own && in.guard().reach(importError) == graph.Known {
			in.NotChecked("%s imports a module whose name is computed", f.module.path)
		}
		return value{}
	}
	full := strings.TrimLeft(name.text, ".")
	if level := len(name.text) - len(full); level > 0 {
		anchor, _ := args.get(1, "package")
		full = in.absoluteName(&module{pkg: anchor.text}, full, level)
		if full == "" || !anchor.isExact() {
			return value{}
		}
	}
	if in.importModule(full) == nil || function == "builtins.__import__" && strings.Contains(full, ".") {
		return value{}
	}
	return symbolOf(full)
}

func (in *Interpreter) findSpec(name value) value {
	if name.kind != textValue || !name.isExact() || name.text == "" || in.isBuiltIn(name.text) {
		return value{}
	}
	dirs := in.SearchPath()
	if parent, _ := splitModule(name.text); parent != "" {
		pkg := in.importModule(parent)
		if pkg == nil {
			return value{}
		}
		dirs = pkg.dirs
	}
	if m := in.find(name.text, dirs); m != nil {
		return value{kind: specValue, text: m.path, items: textsOf(m.dirs).items}
	}
	return value{kind: noneValue}
}
