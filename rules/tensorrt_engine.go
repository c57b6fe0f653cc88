package rules

import (
	"fmt"
	"path"
	"slices"

	"github.com/imgcheck/imgcheck/internal/base/memo"
	"github.com/imgcheck/imgcheck/internal/check/analysis"
	"github.com/imgcheck/imgcheck/internal/gpu/nvidia"
	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
)

var tensorRTEngine = Rule{
	ID:      "tensorrt-engine",
	Summary: "a serialized engine comes from another version of TensorRT",
	Explanation: `TensorRT reads only engines that the same release built, and otherwise fails with "Version tag does not match". Each engine in the image is compared with the TensorRT that the image loads or, if none is seen to be loaded, with each one that is installed.

It is a warning. NVIDIA does not document the format, an engine may have been built with kVERSION_COMPATIBLE, and the application may never open it. An engine also needs the kind of GPU that built it, which its header is not known to tell.

Build the engine again with the image's TensorRT, or install the release that built it.`,
	run: analysis.Rule{Check: checkTensorRTEngine},
}

func checkTensorRTEngine(p *analysis.Pass) {
	installed := tensorRTs(p)
	if len(installed) == 0 {
		return // the engines are data for another image
	}
	for _, f := range engines(p) {
		engine, readable := nvidia.ParseEngine(f.Head())
		suits, known := suitsAny(engine, installed)
		switch {
		case !readable || !known:
			p.NotChecked("which TensorRT built %s: its header does not tell", f.Path)
		case suits:
			p.NotChecked("which GPU the image's TensorRT engines were built for")
		default:
			d := analysis.Diagnostic{
				Severity: graph.Warning, File: f, Subject: engine.Builder(), GroupKey: engine.Builder(),
				Message: fmt.Sprintf("%s was built by %s, but the image has %s (%s)", f.Name(), engine.Builder(), installed[0], installed[0].File.Path),
				Fix: fmt.Sprintf("build it again with %s on the target GPU (trtexec --onnx=MODEL.onnx --saveEngine=%s), or install %s",
					installed[0], analysis.Quoted(f.Path), engine.Builder()),
			}
			if !p.Image.IsAuthors(f) {
				d.Severity = graph.Note // a package's sample or test data
			}
			p.Report(graph.Site{}, d)
		}
	}
}

func suitsAny(engine nvidia.Engine, installed []nvidia.Component) (suits, known bool) {
	for _, c := range installed {
		suits, known = engine.Suits(c.Version)
		if suits {
			break
		}
	}
	return suits, known
}

// tensorRTs returns the copies of TensorRT that are loaded or, failing that, installed.
var tensorRTs = memo.Once(func(p *analysis.Pass) []nvidia.Component {
	var found []nvidia.Component
	for _, loaded := range p.GPUUses() {
		found = append(found, loaded.Component)
	}
	isOther := func(c nvidia.Component) bool { return !c.IsTensorRT() }
	found = slices.DeleteFunc(found, isOther)
	if len(found) > 0 {
		return found
	}
	for _, f := range p.Container.System.Tree.Named("libnvinfer") {
		found = append(found, p.Component(f))
	}
	return slices.DeleteFunc(found, isOther)
})

var engines = memo.Once(func(p *analysis.Pass) []*facts.File {
	var found []*facts.File
	for f := range p.Container.System.Tree.All() {
		if !f.Mode.IsRegular() || f.IsELF() {
			continue
		}
		// Ultralytics writes the length of some JSON and that JSON before the engine.
		head := f.Head()
		if _, ok := nvidia.ParseEngine(head); ok || path.Ext(f.Path) == ".engine" && len(head) > 4 && head[4] == '{' {
			found = append(found, f)
		}
	}
	return found
})
