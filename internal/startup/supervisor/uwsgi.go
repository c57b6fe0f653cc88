package supervisor

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
	"github.com/imgcheck/imgcheck/internal/startup/state"
)

var (
	uwsgiOptions = strings.Fields("ini module wsgi wsgi-file file mount chdir home virtualenv venv pyhome pythonpath python-path pp " +
		"plugin plugins plugins-dir attach-daemon")
	uwsgiShort       = map[string]string{"-w": "module", "-H": "home"}
	uwsgiPlaceholder = regexp.MustCompile(`[%$@]\([^)]*\)|%[a-zA-Z]`)
	pythonLibrary    = regexp.MustCompile(`^lib(python\d\.\d+)`)
	pythonModule     = regexp.MustCompile(`^[A-Za-z_][\w.]*$`)
)

// uwsgi loads the server's plugins, and imports its application in a Python of the version that it has built in.
func (r *runner) uwsgi(c state.Command, program state.Program) {
	process := r.StartNew(c, program.Path)
	if process.Process == nil || slices.Contains(c.Argv, "--version") {
		return
	}
	c.From = process.Loads[0].Edge
	s := r.uwsgiSettings(c)
	c = withVariables(c, s, func(value string) string { return value })
	c.Dir = c.Absolute(cmp.Or(s.last("chdir"), "."))
	for _, name := range strings.FieldsFunc(strings.Join(slices.Concat(s.Values["plugin"], s.Values["plugins"]), ","), func(r rune) bool { return r == ',' || r == ' ' }) {
		// One that is not found may be built in.
		for _, dir := range []string{s.last("plugins-dir"), "/usr/lib/uwsgi/plugins", "/usr/lib/uwsgi", "/usr/lib64/uwsgi"} {
			if plugin := dir + "/" + name + "_plugin.so"; r.System.Tree.Exists(plugin) {
				r.Open(process, graph.Edge{From: c.From}, ldso.Now|ldso.Global, plugin)
				break
			}
		}
	}
	for _, daemon := range s.Values["attach-daemon"] {
		r.start(c, []string{"/bin/sh", "-c", daemon})
	}

	_, mounted, _ := strings.Cut(s.last("mount"), "=")
	module, _, _ := strings.Cut(cmp.Or(s.last("module", "wsgi", "wsgi-file", "file"), mounted), ":")
	folders := slices.Concat(s.Values["pythonpath"], s.Values["python-path"], s.Values["pp"])
	if stem, isFile := strings.CutSuffix(module, ".py"); isFile {
		if r.Script(c, module) == nil {
			return
		}
		module, folders = path.Base(stem), append(folders, path.Dir(stem))
	} else if s.last("wsgi-file", "file") != "" {
		module = "" // only .py files are read as Python
	}
	for _, folder := range folders {
		c.Env = c.Env.Prepend("PYTHONPATH", c.Absolute(folder))
	}
	python := r.uwsgiPython(c, program, process, s.last("home", "virtualenv", "venv", "pyhome"))
	if python == "" || !pythonModule.MatchString(module) {
		r.Lose(c, true, "the application that uWSGI serves was not found in its settings; name it with --import")
		return
	}
	r.Run(c.With([]string{python, "-c", "import " + module}))
}

func (r *runner) uwsgiPython(c state.Command, program state.Program, process *graph.Process, home string) string {
	name := "python3"
	for _, object := range process.Objects() {
		if match := pythonLibrary.FindStringSubmatch(object.File.Name()); match != nil {
			name = match[1]
		}
	}
	candidates := []string{path.Dir(program.Path) + "/" + name, name}
	if home != "" {
		candidates = []string{home + "/bin/python"}
	}
	for _, candidate := range candidates {
		if found := r.LookPath(c, candidate); found.File != nil {
			return found.Path
		}
	}
	return ""
}

// uwsgiSettings joins the options of the environment, the command line and the ini files.
func (r *runner) uwsgiSettings(c state.Command) section {
	all := section{Values: map[string][]string{}}
	add := func(key string, values ...string) { all.Values[key] = append(all.Values[key], values...) }
	for _, key := range uwsgiOptions {
		if value := c.Env.Get("UWSGI_" + strings.ToUpper(strings.ReplaceAll(key, "-", "_"))); value != "" {
			add(key, value)
		}
	}
	for i, arg := range c.Argv {
		flag, _, _ := strings.Cut(arg, "=")
		if key := cmp.Or(uwsgiShort[flag], strings.TrimPrefix(flag, "--")); key != flag {
			add(key, state.OptionValue(c.Argv[i:], flag))
		} else if strings.HasSuffix(arg, ".ini") && !slices.Contains(all.Values["ini"], arg) {
			add("ini", arg)
		}
	}
	const mostFiles = 16 // a file may name more, and itself
	for i := 0; i < min(len(all.Values["ini"]), mostFiles); i++ {
		name, _, _ := strings.Cut(all.Values["ini"][i], ":")
		if name == "" {
			continue // another section of the same file
		}
		read := settingsFiles.Of(r.Script(c, name))
		if read == nil {
			continue
		}
		for _, s := range *read {
			for key, values := range s.Values {
				for _, value := range values {
					add(key, expandUWSGI(c, c.Absolute(name), value))
				}
			}
		}
	}
	return all
}

func expandUWSGI(c state.Command, file, value string) string {
	return uwsgiPlaceholder.ReplaceAllStringFunc(value, func(match string) string {
		if value, set := c.Env.Lookup(strings.Trim(match, "$()")); set && len(value) < state.MaxItems {
			return value
		}
		return cmp.Or(map[string]string{"%d": path.Dir(file) + "/", "%v": c.Dir}[match], state.Unknown)
	})
}
