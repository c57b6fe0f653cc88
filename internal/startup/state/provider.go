package state

import (
	"path"

	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
)

// A Provider adds to the graph what one kind of program goes on to start and load.
type Provider struct {
	// Keep names the text files of a layer that it reads.
	Keep []facts.Keep
	// Follow is offered each program that is about to start, and tells whether it has taken that over.
	// It starts the process with [Container.StartOnce] or [Container.StartNew], runs further commands with Run,
	// loads libraries with [graph.Process.Open], and says where it loses the way with [Container.MarkIncomplete].
	Follow func(k *Container, c Command, program Program) bool
	// PluginHost, which may be nil, is offered each library that --entry names. If that is one of its plugins,
	// it loads the library into a new process of the program that would, and returns the process.
	PluginHost func(k *Container, c Command, library *facts.File) *graph.Process
}

// A Program is the file that a command's first word leads to.
type Program struct {
	Path string // by which it was found; File.Path has the links resolved
	File *facts.File
}

// Name returns the name under which it is started.
func (p Program) Name() string { return path.Base(p.Path) }
