package rules

import "github.com/imgcheck/imgcheck/internal/startup/graph"

// reaches returns the surest reach of each file that some process maps.
func (p *pass) reaches() map[string]graph.Reach {
	reaches := map[string]graph.Reach{}
	for u := range p.uses() {
		if best, seen := reaches[u.object.File.Path]; u.Reach != graph.Unreached && (!seen || u.Reach < best) {
			reaches[u.object.File.Path] = u.Reach
		}
	}
	return reaches
}

func (p *pass) coverage() Coverage {
	coverage := Coverage{Objects: len(p.reaches()), GPUCode: p.trace.ReachesGPUCode(), EntryFollowed: p.trace.Followed, Base: p.trace.Base}
	for _, process := range p.trace.Processes {
		if process.Reach <= graph.Guarded {
			coverage.Processes++
		}
	}
	return coverage
}
