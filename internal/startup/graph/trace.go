// Package graph is the record of what a container would start and load: its processes, each load in them, and how sure
// that load is. Package launch writes a [Trace], and package rules judges it.
package graph

import (
	"github.com/imgcheck/imgcheck/internal/gpu/nvidia"
	"github.com/imgcheck/imgcheck/internal/image/facts"
)

// Reach says how sure it is that something gets loaded. Lower is surer.
type Reach uint8

// The degrees of reach.
const (
	Known     Reach = iota // on a path that the image takes
	Guarded                // under a handler that swallows the failure, or a condition that cannot be evaluated
	Deferred               // on use of some feature: an import in a function, a plugin, a custom object that nothing is seen to load
	Unreached              // a packaged file that nothing reaches
)

func (r Reach) String() string { return [...]string{"known", "guarded", "deferred", "unreached"}[r] }

// A Trace is everything that a container would start and load.
type Trace struct {
	Processes  []*Process
	Refusals   []*Refusal
	Strays     []Stray
	Damaged    []*facts.File // ELF files that could not be read and that no process met
	NotChecked []string
	Followed   bool // the entry point was followed to its end
	Base       bool // each Python distribution's own import counted as known

	UnknownMounts []string // mount points whose content is not known
}

// Unfilled returns the mount point above a path, if that mount's content is not known.
func (t *Trace) Unfilled(path string) (mount string, ok bool) {
	for _, mount := range t.UnknownMounts {
		if facts.IsWithin(path, mount) {
			return mount, true
		}
	}
	return "", false
}

// RefusalKind is why a command cannot be started.
type RefusalKind uint8

// The reasons, as far as they do not come from an ELF file's content.
const (
	NotFound      RefusalKind = iota // no such command or script
	NoModule                         // Python finds no such module
	NotExecutable                    // no permission to execute, or a folder
	NoInterpreter                    // the program on the #! line is absent
	NotAProgram                      // neither ELF nor #!, where no shell is there to read it
)

// A Refusal is a command that cannot be started.
type Refusal struct {
	Circumstances
	Kind     RefusalKind
	Name     string      // as it was written: the command or, for NoInterpreter, the interpreter
	File     *facts.File // the file refused. For NotFound, the script that names it, or nil
	Searched []string    // the folders looked in
	Tree     *facts.Tree
}

// A Stray is a packaged ELF file that nothing reaches, and that needs libraries which are nowhere in the container.
type Stray struct {
	File    *facts.File
	Missing []string
}

// ReachesGPUCode tells whether a process loads CUDA code on a path that is known or guarded.
func (t *Trace) ReachesGPUCode() bool {
	for _, process := range t.Processes {
		for _, mapped := range process.Mapped {
			if mapped.Load.Reach <= Guarded && nvidia.UsesGPU(mapped.File) {
				return true
			}
		}
		for _, load := range process.Loads {
			if load.Undone && load.Reach <= Guarded && load.Root != nil && nvidia.UsesGPU(load.Root.File) {
				return true
			}
		}
	}
	return false
}
