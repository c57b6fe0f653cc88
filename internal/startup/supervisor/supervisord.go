package supervisor

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/state"
)

func (r *runner) supervisord(c state.Command, program state.Program) {
	// Its own imports are judged as any script's. What it goes on to start is no gap: that is read below.
	gaps := len(r.Graph.Gaps)
	r.inSupervisord = true
	r.Run(c)
	r.inSupervisord, r.Graph.Gaps = false, r.Graph.Gaps[:gaps]
	if slices.Contains(c.Argv, "-v") || slices.Contains(c.Argv, "--version") {
		return
	}

	c.From = c.From.Then(graph.Exec, program.Path)
	name := state.OptionValue(c.Argv, "-c", "--configuration")
	if name == "" {
		prefix := path.Dir(path.Dir(program.Path))
		usual := []string{prefix + "/etc/supervisord.conf", prefix + "/supervisord.conf", "supervisord.conf", "etc/supervisord.conf", "/etc/supervisord.conf", "/etc/supervisor/supervisord.conf"}
		at := slices.IndexFunc(usual, func(name string) bool { return r.System.Tree.Exists(c.Absolute(name)) })
		name = usual[(at+len(usual))%len(usual)]
	}
	if r.Script(c, name) == nil {
		return
	}
	files, whole := r.withIncludes(c, c.Absolute(name))
	for _, file := range files {
		for _, s := range file.settings {
			if s.Name == "supervisord" {
				c = withVariables(c, s, expansion(c, file.path, ""))
			}
		}
	}
	started := 0
	for _, file := range files {
		for _, s := range file.settings {
			if s.last("command") != "" {
				r.program(c, file.path, s)
				started++
			}
		}
	}
	if !whole || started == 0 {
		r.Lose(c, true, "not all of supervisord's programs could be read from %s; name them with --entry", name)
	}
}

type settingsFile struct {
	path     string
	settings settings
}

// withIncludes reads a file and those that it includes, which may include no more. It tells whether those are all.
func (r *runner) withIncludes(c state.Command, name string) (files []settingsFile, whole bool) {
	main := settingsFiles.Of(r.System.Tree.FileAt(name))
	if main == nil {
		return nil, false
	}
	files, whole = []settingsFile{{name, *main}}, !r.MayArrive(name)
	for _, s := range *main {
		for _, pattern := range strings.Fields(expansion(c, name, "")(s.last("files"))) {
			pattern = state.Command{Dir: path.Dir(name)}.Absolute(pattern)
			whole = whole && !r.MayArrive(path.Dir(pattern))
			for _, included := range r.System.Tree.Glob(pattern) {
				r.Spend(state.ChangeCost)
				read := settingsFiles.Of(r.System.Tree.FileAt(included))
				if read != nil && included != name && r.Within(c.Depth, included) {
					files = append(files, settingsFile{included, *read})
				}
				whole = whole && read != nil
			}
		}
	}
	return files, whole
}

func (r *runner) program(c state.Command, file string, s section) {
	_, name, _ := strings.Cut(s.Name, ":")
	expand := expansion(c, file, name)
	c.From = c.From.Then(graph.Import, file)
	c = withVariables(c, s, expand)
	if user := expand(s.last("user")); user != "" {
		c.User = state.FindAccount(r.System.Tree, user)
	}
	switch autostart := strings.ToLower(expand(s.last("autostart"))); {
	case !state.IsKnown(autostart):
		c.Reach = max(c.Reach, graph.Guarded)
	case slices.Contains([]string{"false", "no", "off", "0"}, autostart):
		c.Reach = max(c.Reach, graph.Deferred)
	}
	// supervisord looks for the program before it changes folder, and then runs it by the same name.
	argv := split(expand(s.last("command")))
	if len(argv) > 0 && (!strings.Contains(argv[0], "/") || r.System.Tree.Exists(c.Absolute(argv[0])) || r.MayArrive(c.Absolute(argv[0]))) {
		c.Dir = c.Absolute(cmp.Or(expand(s.last("directory")), "."))
	}
	r.start(c, argv)
}

var placeholder = regexp.MustCompile(`%%|%\(\w+\)[\d.-]*[sd]`)

// expansion fills in %(name)s. A variable that the image does not set is the deployment's to give.
func expansion(c state.Command, file, program string) func(string) string {
	return func(text string) string {
		return placeholder.ReplaceAllStringFunc(text, func(match string) string {
			name, _, _ := strings.Cut(strings.TrimPrefix(match, "%("), ")")
			if value, set := c.Env.Lookup(strings.TrimPrefix(name, "ENV_")); set && len(value) < state.MaxItems {
				return value
			}
			return cmp.Or(map[string]string{"%%": "%", "here": path.Dir(file), "program_name": program}[name], state.Unknown)
		})
	}
}

var (
	word   = regexp.MustCompile(`(?s)(?:"(?:[^"\\]|\\.)*"|'[^']*'|\\.|[^\s"'\\])+`)
	quoted = regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*"|'[^']*'|\\.`)
	escape = strings.NewReplacer(`\"`, `"`, `\\`, `\`)
)

// split is Python's shlex.split: it knows quotes, and expands nothing.
func split(text string) []string {
	words := word.FindAllString(text, state.MaxItems)
	for i := range words {
		words[i] = quoted.ReplaceAllStringFunc(words[i], func(part string) string {
			switch part[0] {
			case '\\':
				return part[1:]
			case '"':
				return escape.Replace(part[1 : len(part)-1])
			}
			return part[1 : len(part)-1]
		})
	}
	return words
}
