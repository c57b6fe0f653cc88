package rules

import (
	"iter"

	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

// failures yields the loader's failures of one kind.
// Loads after which a framework carries on without the GPU are left to cpu-fallback.
func (p *pass) failures(kind ldso.Kind) iter.Seq2[use, ldso.Failure] {
	return func(yield func(use, ldso.Failure) bool) {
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
func unlessTolerated(failure ldso.Failure) Severity {
	if failure.Tolerated {
		return Warning
	}
	return Error
}
