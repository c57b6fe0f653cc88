package node

import (
	"path"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/state"
)

// runTool follows the programs whose work is to start the application. It tells whether c is one.
func runTool(k *state.Container, c state.Command, program state.Program) bool {
	options, args := state.SplitOptions(c.Argv[1:], "--prefix --cwd --dir -C -w --workspace --filter -F -i --instances --name --env --watch")
	if len(args) == 0 {
		return false
	}
	switch name := program.Name(); name {
	case "npm", "npx", "yarn", "yarnpkg", "pnpm":
		if k.NoteInstaller("npm", args[:1]) {
			return true
		}
		c.From = c.From.Then(graph.Exec, program.Path)
		if !k.Run(c.With([]string{"node", "--version"})) { // the tool itself needs it
			return true
		}
		for _, o := range options {
			if slices.Contains([]string{"--prefix", "--cwd", "--dir", "-C"}, o.Name) {
				c.Dir = c.Absolute(o.Value)
			}
		}
		runManager(k, c, name, args)
	case "cross-env":
		for ; len(args) > 0 && strings.Contains(args[0], "="); args = args[1:] {
			variable, value, _ := strings.Cut(args[0], "=")
			c.Env = c.Env.With(variable, value)
		}
		k.Run(c.With(args))
	case "pm2-runtime", "pm2", "nodemon", "forever":
		if args[0] == "start" && len(args) > 1 {
			args = args[1:]
		}
		if !isSource(args[0]) || strings.Contains(args[0], ".config.") {
			k.Lose(c, true, "%s starts programs from its own configuration; name them with --entry", name)
			return true
		}
		c.From = c.From.Then(graph.Exec, program.Path)
		k.Run(c.With([]string{"node", args[0]}))
	default:
		return false
	}
	return true
}

// ownVerbs are commands of yarn and pnpm, which take any other word for the name of a script.
var ownVerbs = strings.Fields("add bin cache config env global link list prune rebuild remove set store why")

func runManager(k *state.Container, c state.Command, tool string, args []string) {
	selectsWorkspace := func(arg string) bool {
		return strings.HasPrefix(arg, "--workspace") || strings.HasPrefix(arg, "--filter") || slices.Contains([]string{"workspace", "-w", "-F", "-r"}, arg)
	}
	if slices.ContainsFunc(c.Argv, selectsWorkspace) || k.System.Tree.Exists(c.Absolute(".pnp.cjs")) {
		k.Lose(c, true, "%s's workspaces and Plug'n'Play are not followed; name the application's main file with --entry", tool)
		return
	}
	switch verb := args[0]; {
	case tool == "npx":
		runInstalled(k, c, args)
	case (verb == "exec" || verb == "x") && len(args) > 1:
		runInstalled(k, c, args[1:])
	case (verb == "run" || verb == "run-script") && len(args) > 1:
		_, rest := state.SplitOptions(args[1:], "")
		if len(rest) > 0 {
			runScript(k, c, rest[0], rest[1:])
		}
	case verb == "start" || verb == "test" || tool != "npm" && !slices.Contains(ownVerbs, verb):
		runScript(k, c, verb, args[1:])
	}
}

// withTools puts the programs of the installed packages on PATH.
func withTools(c state.Command) state.Command {
	var dirs []string
	for above, dir := "", c.Dir; above != dir; above, dir = dir, path.Dir(dir) {
		dirs = append(dirs, path.Join(dir, "node_modules/.bin"))
	}
	c.Env = c.Env.Prepend("PATH", strings.Join(dirs, ":"))
	return c
}

func runInstalled(k *state.Container, c state.Command, argv []string) {
	c = withTools(c)
	if k.LookPath(c, argv[0]).File == nil {
		k.Lose(c, true, "%s is not installed, and may be downloaded at start-up", argv[0])
		return
	}
	k.Run(c.With(argv))
}

// runScript runs a script of the nearest package.json, after its "pre" script.
func runScript(k *state.Container, c state.Command, name string, args []string) {
	dir := c.Dir
	for dir != path.Dir(dir) && !k.System.Tree.Exists(dir+"/package.json") {
		dir = path.Dir(dir)
	}
	if k.System.Tree.Exists(dir + "/package.json") {
		c.Dir = dir
	}
	file := k.Script(c, "package.json")
	if file == nil {
		return
	}
	var scripts map[string]string
	if m := manifests.Of(file); m != nil {
		scripts = m.Scripts
	}
	c = withTools(c)
	c.From = c.From.Then(graph.Import, file.Path)
	if strings.Contains(name, "build") {
		defer k.NoteMade(c.Dir)
	}
	switch {
	case scripts[name] != "":
		if before := c; scripts["pre"+name] != "" {
			before.Preliminary = true
			k.Run(before.With([]string{"/bin/sh", "-c", scripts["pre"+name]}))
		}
		line := scripts[name]
		_, args = state.SplitOptions(args, "")
		if len(args) > 0 {
			line += ` "$@"`
		}
		k.Run(c.With(append([]string{"/bin/sh", "-c", line, "sh"}, args...)))
	case name == "start":
		k.Run(c.With([]string{"node", "server.js"}))
	case k.LookPath(c, name).File != nil: // yarn and pnpm run programs too
		k.Run(c.With(append([]string{name}, args...)))
	default:
		k.Lose(c, true, "%s has no script %s; name what runs with --entry", file.Path, name)
	}
}
