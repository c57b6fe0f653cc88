package graph

import (
	"github.com/imgcheck/imgcheck/internal/base/environ"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

// Circumstances are what is known about how a program comes to be started.
type Circumstances struct {
	Reach   Reach
	Chain   []string // the scripts and wrappers that lead to it
	Doubt   Doubt
	Variant Variant
}

// Doubt holds start-up commands that could not be followed and may have repaired the image.
type Doubt struct {
	Search  string // it may have changed where libraries are found
	Install string // it may have added or replaced any file
}

// A Variant is one of several environments in which a script may run one command. Of is 0 when there is only one.
type Variant struct{ Site, Index, Of int }

// A Process is a program with the libraries that it loads.
type Process struct {
	*ldso.Process // nil when the kernel refuses the program, which Loads[0] explains
	Circumstances
	Env    environ.List
	Loads  []*Load
	Mapped []Mapped // in load order. A process that tries one file off the known paths lists only what that file adds
	Python *Python  // nil unless it is a Python interpreter
	Parent *Process // set when this is a copy of that process, made to try one more file
}

// Open records a dlopen that the process's program makes.
func (p *Process) Open(caller *ldso.Object, name string, mode ldso.Mode, reach Reach, from *Link) *Load {
	load := &Load{Load: p.Dlopen(caller, name, mode), Reach: max(reach, p.Reach), From: from}
	p.Loads = append(p.Loads, load)
	return load
}

// Unload unmaps a load that failed where the program carries on.
func (p *Process) Unload(load *Load) {
	p.Undo(load.Load)
	load.Undone = true
}

// Trial loads one file into a copy of a process.
func (p *Process) Trial(name string, reach Reach) *Process {
	fork := &Process{Process: p.Fork(), Circumstances: p.Circumstances, Env: p.Env, Parent: p}
	fork.Reach, fork.Variant = reach, Variant{}
	fork.Open(nil, name, ldso.Now, reach, nil)
	return fork
}
