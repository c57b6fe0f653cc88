// Package jvm follows the java launcher: the virtual machine, the JDK's libraries for the classes in use, and JNI libraries on disk and in jars.
package jvm

import (
	"path"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
	"github.com/imgcheck/imgcheck/internal/startup/state"
)

// Provider follows java, and starts the virtual machine for the JDK's other tools.
var Provider = state.Provider{Keep: []facts.Keep{jars.Keep, classes.Keep}, Follow: follow, PluginHost: hostLibrary}

// A machine is one Java process.
type machine struct {
	*state.Container
	command state.Command
	process *graph.Process
	jdk     string // the folder of the JDK's libraries
	opened  map[string]bool

	commandLine
	entries []entry                // the class path
	used    map[string]*graph.Edge // the application's classes and those that they name, with the way to each
	order   []string               // the keys of used, the surest first
}

func isLauncher(file *facts.File) bool {
	return file.IsELF() && slices.Contains(file.Summary().Needed, "libjli.so")
}

func follow(k *state.Container, c state.Command, program state.Program) bool {
	if !isLauncher(program.File) {
		return false
	}
	m := &machine{Container: k, command: c, opened: map[string]bool{}, used: map[string]*graph.Edge{}}
	if program.File.Name() == "java" {
		m.commandLine = parseCommandLine(c)
		m.readClassPath(c.From.Then(graph.Exec, program.Path))
	}
	if m.start(program.Path) {
		for _, agent := range m.agents {
			m.loadLibrary(agent, graph.Edge{From: m.process.Loads[0].Edge})
		}
		m.loadForClasses()
	}
	return true
}

func hostLibrary(k *state.Container, c state.Command, library *facts.File) *graph.Process {
	if !isJNI(library) && !slices.Contains(library.Summary().Needed, "libjvm.so") {
		return nil
	}
	for _, name := range []string{"java", c.Env.Get("JAVA_HOME") + "/bin/java"} {
		if found := k.LookPath(c, name); isLauncher(found.File) {
			m := &machine{Container: k, command: c, opened: map[string]bool{}}
			if m.start(found.Path) {
				m.open(graph.Edge{From: m.process.Loads[0].Edge}, library.Path)
			}
			return m.process
		}
	}
	return nil
}

// start loads the virtual machine as the launcher does, and the libraries that any program needs.
func (m *machine) start(at string) bool {
	m.process = m.StartNew(m.command, at)
	if m.process.Process == nil || m.process.Loaded("libjli.so") == nil {
		return false
	}
	tree, launcher := m.System.Tree, m.process.Loaded("libjli.so")
	m.jdk = strings.TrimSuffix(path.Dir(launcher.File.Path), "/jli")
	server := m.jdk + "/server/libjvm.so"
	builds := slices.Concat(tree.Glob(server), tree.Glob(m.jdk+"/*/libjvm.so"), []string{server})
	vm := m.process.Open(graph.Edge{From: m.process.Loads[0].Edge, Kind: graph.Dlopen, To: builds[0]}, launcher, ldso.Now|ldso.Global)
	if vm.Root == nil {
		return false
	}
	required, optional := []string{"java"}, []string{"verify", "zip"}
	if tree.Exists(m.jdk + "/modules") { // Java 9 and later
		required = []string{"jimage", "java"}
		if len(m.entries) > 0 {
			required = append(required, "net", "nio") // to open the class path
		}
	}
	for _, name := range append(optional, required...) {
		if library := m.jdk + "/lib" + name + ".so"; slices.Contains(required, name) || tree.Exists(library) {
			m.open(graph.Edge{From: vm.Edge}, library)
		}
	}
	return true
}

// open loads one of some builds of a library, unless a surer way has.
func (m *machine) open(edge graph.Edge, builds ...string) {
	if !m.opened[builds[0]] {
		m.opened[builds[0]] = edge.PathReach() == graph.Known
		var mode ldso.Mode
		if path.Base(builds[0]) == "libawt_headless.so" { // libawt opens it, for the JDK's other libraries to use
			mode = ldso.Global
		}
		m.Open(m.process, edge, mode, builds...)
	}
}

// A commandLine is what the launcher's arguments and variables say.
type commandLine struct {
	classPath, libraryPath []string
	jar, main              string
	takesJar               bool
	agents                 []string
	unfollowed             string // an argument behind which the application lies
}

func parseCommandLine(c state.Command) (line commandLine) {
	const valued = "-cp -classpath --class-path -p --module-path -m --module --add-modules --add-opens --add-exports --add-reads --patch-module --enable-native-access"
	line.classPath = strings.Split(c.Env.Get("CLASSPATH"), ":")
	args := slices.Concat(strings.Fields(c.Env.Get("JAVA_TOOL_OPTIONS")), strings.Fields(c.Env.Get("JDK_JAVA_OPTIONS")), c.Argv[1:])
	for len(args) > 0 && line.jar+line.main+line.unfollowed == "" {
		name, value, joined := strings.Cut(args[0], "=")
		args = args[1:]
		if !joined && slices.Contains(strings.Fields(valued), name) && len(args) > 0 {
			value, args = args[0], args[1:]
		}
		switch kind, agent, _ := strings.Cut(name, ":"); {
		case name == "-version" || name == "--version":
			return line
		case name == "-cp" || name == "-classpath" || name == "--class-path":
			line.classPath = strings.Split(value, ":")
		case name == "-Djava.library.path":
			line.libraryPath = strings.Split(value, ":")
		case kind == "-agentpath" || kind == "-agentlib":
			line.agents = append(line.agents, agent)
		case name == "-m" || name == "--module" || strings.HasPrefix(name, "@") || strings.HasSuffix(name, ".java"):
			line.unfollowed = name
		case strings.HasPrefix(name, "-"), strings.HasPrefix(name, state.Unknown) && len(args) > 0: // as $JAVA_OPTS
			line.takesJar = line.takesJar || name == "-jar"
		case line.takesJar:
			line.jar = name
		default:
			line.main = strings.ReplaceAll(name, ".", "/")
		}
	}
	return line
}
