package startup

import (
	"slices"

	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
	"github.com/imgcheck/imgcheck/internal/startup/state"
)

// loadAsPlugin judges a library in the process that would load it, and tells whether it found one.
func (l *launcher) loadAsPlugin(c state.Command, library *facts.File) bool {
	if library.Summary().PythonInit {
		return false
	}
	for _, provider := range providers {
		if provider.PluginHost != nil && provider.PluginHost(l.Container, c, library) != nil {
			return true
		}
	}
	// Any other plugin shows its host by the symbols that it leaves to it.
	alone, load := ldso.Trace(l.System, library.Path, c.Env, c.Dir)
	if alone == nil {
		return false
	}
	var wanted []string
	for _, failure := range load.Failures {
		if failure.Kind == ldso.UndefinedSymbol {
			wanted = append(wanted, failure.Name)
		}
	}
	hosts := func(file *facts.File) bool { return len(wanted) > 0 && slices.ContainsFunc(wanted, file.ELF().Defines) }
	for _, process := range slices.Backward(l.Graph.Processes) {
		if process.Process != nil && process.Python == nil && slices.ContainsFunc(process.Objects(), func(o *ldso.Object) bool { return hosts(o.File) }) {
			trial := process.TryLoad(library.Path, graph.Known)
			trial.Loads[0].Edge.From = process.Loads[0].Edge
			l.Graph.Processes = append(l.Graph.Processes, trial)
			return true
		}
	}
	for _, file := range l.Objects() {
		if file.Summary().Program && hosts(file) {
			if process := l.StartNew(c, file.Path); process.Process != nil {
				l.Open(process, graph.Edge{From: process.Loads[0].Edge}, ldso.Now, library.Path)
			}
			return true
		}
	}
	return false
}
