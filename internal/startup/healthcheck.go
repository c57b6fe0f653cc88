package startup

import (
	"regexp"
	"slices"

	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/state"
)

// orFail is how a health check turns every failure into status 1. It does not make the command optional.
var orFail = regexp.MustCompile(`\|\|\s*(exit(\s+[1-9]\d*)?|false|kill\s[^|&;]*)\s*;?\s*$`)

// runHealthcheck follows the image's HEALTHCHECK. The container starts whatever that does, and Kubernetes never runs it.
func (l *launcher) runHealthcheck(c state.Command) {
	c.Argv = slices.Clone(l.Image.Config.Healthcheck)
	if len(c.Argv) == 0 {
		return
	}
	last := &c.Argv[len(c.Argv)-1]
	*last = orFail.ReplaceAllString(*last, "")
	c.From = &graph.Edge{Kind: graph.Exec, To: "HEALTHCHECK"}
	c.Child, c.Fatal, c.Reach = true, false, graph.Guarded
	gaps, idle := len(l.Graph.Gaps), l.Idle
	l.run(c)
	l.Idle = idle
	for _, gap := range l.Graph.Gaps[gaps:] {
		gap.Reach = graph.Deferred
	}
}
