package rules

import "github.com/imgcheck/imgcheck/internal/trace"

// reaches returns the surest reach of each file that some process maps.
func (p *pass) reaches() map[string]trace.Reach {
	reaches := map[string]trace.Reach{}
	for u := range p.uses() {
		if best, seen := reaches[u.object.File.Path]; u.Reach != trace.Unreached && (!seen || u.Reach < best) {
			reaches[u.object.File.Path] = u.Reach
		}
	}
	return reaches
}

func (p *pass) coverage() Coverage {
	coverage := Coverage{Objects: len(p.reaches()), GPUCode: p.trace.ReachesGPUCode(), EntryFollowed: p.trace.Followed, Base: p.trace.Base}
	for _, process := range p.trace.Processes {
		if process.Reach <= trace.Guarded {
			coverage.Processes++
		}
	}
	return coverage
}
