package startup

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

func hostsPlugins(process *graph.Process) bool {
	return process.Process != nil && process.Main().File.Name() == "tritonserver"
}

// loadPlugins follows the programs, other than Python, whose real work is in libraries that they open.
func (l *launcher) loadPlugins(c state.Command, process *graph.Process) {
	switch from := c.From.Then(process.Main().Path); {
	case process.Loaded("libjli.so") != nil:
		l.loadJVM(process, from)
	case hostsPlugins(process):
		l.loadTritonBackends(c, process, from)
	}
}

// loadJVM loads the virtual machine as the java launcher does, and the libraries that it needs to start.
// The JDK's other libraries (AWT, sound) are loaded only by programs that use them.
func (l *launcher) loadJVM(process *graph.Process, from *graph.Link) {
	launcher := process.Loaded("libjli.so")
	dir := strings.TrimSuffix(path.Dir(launcher.File.Path), "/jli")
	machines := slices.Concat(l.System.Tree.Glob(dir+"/server/libjvm.so"), l.System.Tree.Glob(dir+"/*/libjvm.so"))
	if len(machines) == 0 {
		return
	}
	jvm := process.Open(launcher, machines[0], ldso.Now|ldso.Global, graph.Known, from)
	for _, name := range []string{"libjimage.so", "libverify.so", "libjava.so", "libzip.so"} {
		if jvm.Root != nil && l.System.Tree.FileAt(dir+"/"+name) != nil {
			process.Open(jvm.Root, dir+"/"+name, 0, graph.Known, from.Then(machines[0]))
		}
	}
}

var (
	tritonBackend   = regexp.MustCompile(`(?m)^\s*(backend|platform)\s*:\s*"([\w-]+)"`)
	tritonPlatforms = map[string]string{
		"tensorrt_plan": "tensorrt", "onnxruntime_onnx": "onnxruntime", "pytorch_libtorch": "pytorch",
		"tensorflow_savedmodel": "tensorflow", "tensorflow_graphdef": "tensorflow",
	}
)

// loadTritonBackends loads Triton Inference Server's back ends. Those that a model in the image names are known; the rest are plausible.
func (l *launcher) loadTritonBackends(c state.Command, process *graph.Process, from *graph.Link) {
	tree := l.System.Tree
	used := map[string]bool{}
	repository := state.OptionValue(c.Argv, "--model-repository", "--model-store")
	for _, config := range tree.Glob(c.Absolute(repository) + "/*/config.pbtxt") {
		for _, match := range tritonBackend.FindAllStringSubmatch(tree.ReadText(config), -1) {
			used[cmp.Or(tritonPlatforms[match[2]], match[2])] = true
		}
	}
	for _, dir := range tree.ReadDir(cmp.Or(state.OptionValue(c.Argv, "--backend-directory"), "/opt/tritonserver/backends")) {
		library := dir.Path + "/libtriton_" + dir.Name() + ".so"
		switch {
		case tree.FileAt(library) == nil:
		case used[dir.Name()]:
			process.Open(nil, library, ldso.Now, graph.Known, from)
		default:
			trial := process.Trial(library, graph.Deferred)
			trial.Loads[0].From = from
			l.Trace.Processes = append(l.Trace.Processes, trial)
		}
	}
}
