// Package rules says what will fail when an image runs on a host.
//
// Open an image with package inspect, get hosts from [LoadHosts] or [NewHost], and call [Check].
// A fault in the image is a [Finding]; an error means that the check could not be completed.
// Checking does no I/O of its own and runs nothing from the image.
package rules

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/imgcheck/imgcheck/inspect"
	"github.com/imgcheck/imgcheck/internal/host"
	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

// Options are the settings of a deployment. The zero value runs the image as its config says.
type Options struct {
	Entries    []string // more programs, scripts or libraries that must load
	Imports    []string // Python modules that must import, in this order, in one process
	Entrypoint []string // when not nil, replaces the image's, and drops the image's command
	Command    []string // when not nil, replaces the image's
	WorkDir    string
	Env        []string // KEY=VALUE
	Mounts     []Mount
	MaxDepth   int  // of nested scripts and imports; 0 means 250
	ListLoaded bool // fill in [Result.Loaded]
}

// A Mount is a folder that is filled at run time: with Image's files or, when that is nil, with files that are not known.
type Mount struct {
	Path  string
	Image *inspect.Image
}

// Check judges an image on each host, and returns the results in the same order.
// With no host, it runs the checks that need none. It stops soon after ctx ends.
func Check(ctx context.Context, image *inspect.Image, hosts []*Host, opts Options) ([]Result, error) {
	img := (*facts.Handle)(image).Image()
	if len(hosts) == 0 {
		hosts = []*Host{hostFor(host.Any())}
	}
	tree, plan := deploy(img, opts)
	memo := ldso.NewMemo()
	scenes := map[string]*scene{}
	results := make([]Result, len(hosts))
	profiles := make([]*host.Profile, len(hosts))
	for i, h := range hosts {
		profiles[i] = (*host.Handle)(h).Profile()
	}
	for i, view := range host.Views(img, tree, profiles, opts.Env) {
		profile := profiles[i]
		if scenes[view] == nil {
			container := host.Start(img, tree, profile, opts.Env)
			container.System.Memo = memo
			plan.Env = container.Env
			followed, err := startup.Follow(ctx, img, container.System, plan)
			if err != nil {
				return nil, fmt.Errorf("following the start of %s: %w", img.Reference, err)
			}
			scenes[view] = &scene{image: img, container: container, trace: followed, memo: map[string]any{}}
		}
		p := &pass{scene: scenes[view], host: profile}
		for at := range catalogue {
			if ctx.Err() != nil {
				return nil, fmt.Errorf("judging %s: %w", img.Reference, context.Cause(ctx))
			}
			p.run(&catalogue[at])
		}
		results[i] = p.result(opts.ListLoaded)
	}
	if err := img.Err(); err != nil {
		return nil, fmt.Errorf("reading the facts of %s: %w", img.Reference, err)
	}
	return results, nil
}

// deploy applies the options to the image, as a container runtime applies a pod's spec.
func deploy(img *facts.Image, opts Options) (*facts.Tree, startup.Plan) {
	entrypoint, command := img.Config.Entrypoint, img.Config.Cmd
	if opts.Entrypoint != nil {
		entrypoint, command = opts.Entrypoint, nil
	}
	if opts.Command != nil {
		command = opts.Command
	}
	plan := startup.Plan{
		Argv: slices.Concat(entrypoint, command), Dir: img.Config.WorkingDir, User: img.Config.User,
		Entries: opts.Entries, Imports: opts.Imports, MaxDepth: opts.MaxDepth,
	}
	if opts.WorkDir != "" {
		plan.Dir = opts.WorkDir
	}
	tree := img.Tree.Overlay()
	filled := map[string]bool{}
	for _, mount := range opts.Mounts {
		dir := path.Join("/", mount.Path)
		if mount.Image == nil {
			tree.Mount(dir, facts.NewTree())
			plan.Unfilled = append(plan.Unfilled, dir)
		} else {
			tree.Mount(dir, (*facts.Handle)(mount.Image).Image().Tree)
			filled[dir] = true
		}
	}
	for _, volume := range img.Config.Volumes {
		// A volume starts with the image's files, but a deployment may put others there.
		if dir := path.Join("/", volume); !filled[dir] {
			plan.Unfilled = append(plan.Unfilled, dir)
		}
	}
	return tree, plan
}

func (p *pass) result(listLoaded bool) Result {
	result := Result{
		Host: p.host.Name, Platform: p.image.Platform, Digest: p.image.Digest, Verdict: Pass,
		Coverage:   shared(p, "coverage", p.coverage),
		Findings:   p.findings(),
		NotChecked: append([]string{}, slices.Concat(p.image.NotChecked, p.host.NotChecked(), p.trace.NotChecked, p.unchecked)...),
	}
	if len(result.Findings) > 0 && result.Findings[0].Severity == Error {
		result.Verdict = Fail
	}
	if listLoaded {
		reaches := p.reaches()
		for _, file := range slices.Sorted(maps.Keys(reaches)) {
			result.Loaded = append(result.Loaded, Loaded{Path: file, Reach: reaches[file].String()})
		}
	}
	return result
}
