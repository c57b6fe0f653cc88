package rules

import (
	"iter"

	"github.com/imgcheck/imgcheck/internal/loader"
)

// failures yields the loader's failures of one kind.
// Loads after which a framework carries on without the GPU are left to cpu-fallback.
func (p *pass) failures(kind loader.Kind) iter.Seq2[use, loader.Failure] {
	return func(yield func(use, loader.Failure) bool) {
		for _, process := range p.trace.Processes {
			for _, load := range process.Loads {
				for _, failure := range load.Failures {
					if failure.Kind != kind || load.Fallback {
						continue
					}
					u := failureUse(process, load, failure)
					if !yield(u, failure) {
						return
					}
				}
			}
		}
	}
}

// unlessTolerated makes a warning of what the real loader only complains about, or does not check.
func unlessTolerated(failure loader.Failure) Severity {
	if failure.Tolerated {
		return Warning
	}
	return Error
}
