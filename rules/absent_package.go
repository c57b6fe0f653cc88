package rules

import (
	"strings"

	"github.com/imgcheck/imgcheck/internal/check/analysis"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
)

// explainAbsentPackage words a module that a runtime other than Python does not find.
func explainAbsentPackage(refusal *graph.Refusal) (message, fix string) {
	name, where := refusal.Name, ""
	if len(refusal.Searched) > 0 {
		where = " in " + analysis.Listed(refusal.Searched)
	}
	switch refusal.Runtime {
	case "Java":
		return "Java finds no class " + name + where, "correct the class path, or the name of the main class"
	case "R":
		return "R finds no package " + name, "install it in the last stage; install.packages does not fail the build when it fails"
	case "Ruby":
		return "Ruby finds no file " + name + where, "install its gem, or copy the file into the last stage"
	case "GStreamer":
		return "no GStreamer plugin" + where + " has the element " + name, "install the set of plugins that has it"
	}
	switch {
	case strings.HasSuffix(name, "/*.node"):
		return "the package " + strings.TrimSuffix(name, "/*.node") + " has no native add-on for this platform",
			"run npm ci in the image itself, without --ignore-scripts or --omit=optional"
	case strings.HasPrefix(name, ".") || strings.HasPrefix(name, "/"):
		return "Node finds no module " + name + where, "copy the file into the last stage; the case of its name counts, and an import needs the extension"
	}
	return "Node finds no module " + name + where, "list its package under dependencies, not devDependencies, and copy node_modules into the last stage"
}
