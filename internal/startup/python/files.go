package python

import (
	"path"
	"strings"

	"github.com/imgcheck/imgcheck/internal/startup/state"
)

// pathFunction evaluates the functions of os.path, pathlib and glob, against the container's tree.
func (in *Interpreter) pathFunction(name string, args arguments) value {
	first := args.first().String()
	switch name {
	case "os.path.join":
		return textOf(joinPath(args.positional...))
	case "pathlib.Path", "pathlib.PurePath":
		return pathOf(joinPath(args.positional...))
	case "os.getcwd":
		return textOf(in.command.Dir)
	case "pathlib.Path.cwd":
		return pathOf(in.command.Dir)
	case "os.fspath", "os.path.normpath":
		return textOf(first)
	case "os.path.dirname":
		return textOf(parentOf(first))
	case "os.path.basename":
		return textOf(pathAttribute(first, "name").String())
	case "os.path.split":
		return textsOf([]string{parentOf(first), pathAttribute(first, "name").String()})
	case "os.path.abspath":
		return textOf(in.pathMethod(first, "absolute", args).String())
	case "os.path.realpath":
		return textOf(in.pathMethod(first, "resolve", args).String())
	case "os.path.exists":
		return in.pathMethod(first, "exists", args)
	case "os.path.isfile":
		return in.pathMethod(first, "is_file", args)
	case "os.path.isdir":
		return in.pathMethod(first, "is_dir", args)
	case "os.listdir":
		if at := in.command.Absolute(first); state.IsKnown(first) && in.System.Tree.IsDir(at) {
			var names []string
			for _, file := range in.System.Tree.ReadDir(at) {
				names = append(names, file.Name())
			}
			return textsOf(names)
		}
	case "glob.glob", "glob.iglob":
		if state.IsKnown(first) && !strings.Contains(first, "**") {
			return textsOf(in.System.Tree.Glob(in.command.Absolute(first)))
		}
	}
	return value{}
}

func (in *Interpreter) pathMethod(name, method string, args arguments) value {
	if method == "joinpath" {
		return pathOf(joinPath(append([]value{textOf(name)}, args.positional...)...))
	}
	at := in.command.Absolute(name)
	if _, unfilled := in.Graph.UnknownMount(at); unfilled || !state.IsKnown(at) {
		return value{}
	}
	file, err := in.System.Tree.Stat(at)
	switch method {
	case "resolve", "absolute":
		if method == "resolve" && err == nil {
			return pathOf(file.Path)
		}
		return pathOf(path.Clean(at))
	case "with_name":
		return pathOf(joinPath(textOf(parentOf(name)), args.first()))
	case "as_posix":
		return textOf(name)
	case "exists", "is_file", "is_dir":
		if !state.MadeAtRunTime(at) {
			return boolOf(err == nil && (method == "exists" || file.IsDir() == (method == "is_dir")))
		}
	case "glob":
		matches := in.pathFunction("glob.glob", arguments{positional: []value{textOf(at + "/" + args.first().String())}})
		if matches.kind == listValue {
			for i := range *matches.items {
				(*matches.items)[i].kind = pathValue
			}
		}
		return matches
	}
	return value{}
}

func pathAttribute(name, attribute string) value {
	switch {
	case attribute == "parent":
		return pathOf(parentOf(name))
	case attribute == "name" && state.IsKnown(path.Base(name)):
		return textOf(path.Base(name))
	case attribute == "parents" && state.IsKnown(name):
		var parents []value
		for ; parentOf(name) != name; name = parentOf(name) {
			parents = append(parents, pathOf(parentOf(name)))
		}
		return listOf(parents)
	}
	return value{}
}

func parentOf(name string) string {
	at := strings.LastIndexByte(name, '/')
	if !state.IsKnown(name[at+1:]) {
		return state.Unknown
	}
	if at == 0 {
		return "/"
	}
	return name[:max(at, 0)]
}

// joinPath joins as Python does: an absolute part starts again.
func joinPath(parts ...value) string {
	joined := ""
	for _, part := range parts {
		if text := part.String(); joined == "" || path.IsAbs(text) {
			joined = text
		} else {
			joined = strings.TrimSuffix(joined, "/") + "/" + text
		}
	}
	return joined
}
