// Package rlang follows an R script to the packages that it names, and those to their shared objects.
package rlang

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
	"github.com/imgcheck/imgcheck/internal/startup/state"
)

// Provider follows Rscript, and the script R, both of which start R's real program.
var Provider = state.Provider{Keep: []facts.Keep{sources.Keep, {Patterns: []string{"DESCRIPTION"}, Lines: `^Depends:`}}, Follow: follow}

type session struct {
	*state.Container
	command  state.Command
	process  *graph.Process
	folders  []string
	done     map[string]graph.Reach // packages and scripts
	installs bool
}

func follow(k *state.Container, c state.Command, program state.Program) bool {
	if name := program.Name(); name != "Rscript" && name != "R" || slices.Contains(c.Argv, "CMD") {
		return false
	}
	tree, prefix := k.System.Tree, path.Dir(path.Dir(program.File.Path))
	homes := []string{prefix, prefix + "/lib/R", prefix + "/lib64/R"}
	at := slices.IndexFunc(homes, func(dir string) bool { return tree.FileAt(dir + "/bin/exec/R").IsELF() })
	if at < 0 {
		return false
	}
	home := homes[at]
	if program.File.IsELF() && k.StartOnce(c, program.Path).Process == nil {
		return true
	}
	// As R's etc/ldpaths does.
	for _, dir := range append(tree.Glob("/usr/lib/jvm/*/lib/server"), c.Env.Get("JAVA_HOME")+"/lib/server", "/usr/local/lib", home+"/lib") {
		c.Env = c.Env.Prepend("LD_LIBRARY_PATH", dir)
	}
	c.From = c.From.Then(graph.Exec, program.Path)
	s := &session{Container: k, command: c, process: k.StartNew(c, home+"/bin/exec/R"), done: map[string]graph.Reach{}}
	if s.process.Process != nil && !slices.Contains(c.Argv, "--version") {
		s.folders = strings.FieldsFunc(c.Env.Get("R_LIBS")+":"+c.Env.Get("R_LIBS_USER")+":"+c.Env.Get("R_LIBS_SITE"), func(r rune) bool { return r == ':' })
		s.folders = append(s.folders, "/usr/local/lib/R/site-library", home+"/site-library", home+"/library")
		s.installs = tree.Exists(c.Absolute(".Rprofile"))
		s.run(program.Name() == "Rscript")
	}
	return true
}

func (s *session) run(takesScript bool) {
	start := s.process.Loads[0].Edge
	for _, name := range []string{"methods", "utils", "grDevices", "graphics", "stats"} {
		if s.find(name) != "" {
			s.load(name, graph.Edge{From: start})
		}
	}
	options, operands := state.SplitOptions(s.command.Argv[1:], "-e -f")
	script, inline := state.OptionValue(s.command.Argv, "-f", "--file"), false
	for _, o := range options {
		if o.Name == "-e" {
			inline = true
			s.source(readSource([]byte(o.Value)), start, 0)
		}
	}
	if takesScript && len(operands) > 0 {
		script = operands[0]
	}
	switch {
	case inline:
		s.NotChecked("the files that R's -e goes on to read; name them with --entry")
	case script == "":
		s.Idle = s.Idle || s.command.Fatal
	case s.Script(s.command, script) != nil:
		s.script(script, graph.Edge{From: start}, 0)
	}
}

// isNew tells whether an edge is the surest so far to a package or a script.
func (s *session) isNew(key string, edge graph.Edge) bool {
	if old, seen := s.done[key]; seen && old <= edge.PathReach() {
		return false
	}
	s.done[key] = edge.PathReach()
	return true
}

func (s *session) script(name string, edge graph.Edge, depth int) {
	edge.Kind, edge.To = graph.Import, s.command.Absolute(name)
	switch read := sources.Of(s.System.Tree.FileAt(edge.To)); {
	case read == nil:
		s.Lose(s.command, true, "%s was not read as R; name the scripts that run with --entry", name)
	case s.isNew(edge.To, edge) && s.Within(depth, edge.To):
		s.source(read, &edge, depth)
	}
}

func (s *session) source(read *source, from *graph.Edge, depth int) {
	s.installs = s.installs || read.Installs
	for _, u := range read.Uses {
		edge := graph.Edge{From: from, Kind: graph.Import, Context: s.process.Start}
		if u.Nested || strings.HasPrefix(u.Call, "require") {
			edge.Reach, edge.OnFailure = graph.Guarded, graph.Caught
		}
		switch {
		case u.Call == "source" && strings.EqualFold(path.Ext(u.Name), ".R"):
			s.script(u.Name, edge, depth+1)
		case slices.Contains([]string{"library", "require", "requireNamespace", "loadNamespace"}, u.Call):
			s.load(u.Name, edge)
		}
	}
}

// find returns a package's folder. Profiles and renv add libraries, so one that lies anywhere counts.
func (s *session) find(name string) string {
	for _, dir := range s.folders {
		if s.System.Tree.Exists(dir + "/" + name + "/DESCRIPTION") {
			return dir + "/" + name
		}
	}
	all := s.System.Tree.Named("DESCRIPTION")
	s.Spend(len(all))
	if at := slices.IndexFunc(all, func(file *facts.File) bool { return path.Base(path.Dir(file.Path)) == name }); at >= 0 {
		return path.Dir(all[at].Path)
	}
	return ""
}

var dependency = regexp.MustCompile(`[:,]\s*([A-Za-z][\w.]+)`)

// load loads a package after those that it depends on and imports.
func (s *session) load(name string, edge graph.Edge) {
	edge.Context = s.process.Start
	if !s.isNew(name, edge) || !s.Within(len(edge.From.Files()), name) {
		return
	}
	dir := s.find(name)
	if dir == "" {
		if s.installs {
			s.NotChecked("the R package %s, which may be installed at start-up", name)
		} else if edge.PathReach() == graph.Known {
			s.RefuseModule(edge, "R", name, s.folders)
		}
		return
	}
	edge.Kind, edge.To = graph.Import, dir+"/DESCRIPTION"
	for _, match := range dependency.FindAllStringSubmatch(s.System.Tree.ReadText(edge.To), -1) {
		s.load(match[1], graph.Edge{From: &edge})
	}
	namespace := sources.Of(s.System.Tree.FileAt(dir + "/NAMESPACE"))
	if namespace == nil {
		return
	}
	for _, u := range namespace.Uses {
		if strings.HasPrefix(u.Call, "import") && !u.Nested {
			s.load(u.Name, graph.Edge{From: &edge})
		}
	}
	for _, u := range namespace.Uses {
		if library := dir + "/libs/" + u.Name + ".so"; u.Call == "useDynLib" && (!u.Nested || s.System.Tree.Exists(library)) && s.isNew(library, edge) {
			s.Open(s.process, graph.Edge{From: &edge}, ldso.Now, library)
		}
	}
}
