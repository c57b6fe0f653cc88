package analysis

import (
	"context"

	"github.com/imgcheck/imgcheck/internal/base/memo"
	"github.com/imgcheck/imgcheck/internal/gpu/vendors"
	"github.com/imgcheck/imgcheck/internal/host"
	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

// Start follows an image's start on each host, and returns an analysis for each. Hosts that load the same files get the same one.
func Start(ctx context.Context, img *facts.Image, profiles []*host.Profile, d host.Deployment, limits startup.Limits) ([]*Analysis, error) {
	tree := d.Tree(img)
	containers := make([]*host.Container, len(profiles))
	for i, profile := range profiles {
		containers[i] = vendors.All.Container(img, tree, profile, d.Env)
	}
	symbols := ldso.NewMemo()
	byView := map[string]*Analysis{}
	analyses := make([]*Analysis, len(profiles))
	for i, view := range host.Views(containers) {
		if container := containers[i]; byView[view] == nil {
			container.Start()
			container.System.Memo = symbols
			followed, err := startup.Follow(ctx, img, container, d, vendors.All, limits)
			if err != nil {
				return nil, err
			}
			byView[view] = &Analysis{Image: img, Container: container, Graph: followed, hostless: map[string]*Pass{}}
		}
		analyses[i] = byView[view]
	}
	return analyses, nil
}

// ReachesGPUCode tells whether a known or guarded path loads code for a GPU.
func (a *Analysis) ReachesGPUCode() bool { return reachesGPUCode(a) }

var reachesGPUCode = memo.Once(func(a *Analysis) bool { return a.Graph.Reaches(vendors.All.UsesGPU) })
