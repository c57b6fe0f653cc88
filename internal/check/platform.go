package check

import (
	"cmp"
	"context"
	"fmt"

	"github.com/imgcheck/imgcheck/inspect"
	"github.com/imgcheck/imgcheck/internal/check/analysis"
	"github.com/imgcheck/imgcheck/internal/host"
	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/image/manifest"
	"github.com/imgcheck/imgcheck/rules"
)

// Open reads the image that [Run] would judge on a host, for the commands that only show it.
func Open(ctx context.Context, reference string, opts inspect.Options, profile *host.Profile) (*inspect.Image, error) {
	source, err := inspect.NewSource(ctx, reference, opts)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	return Request{Reference: reference, Inspect: opts}.open(ctx, source, cmp.Or(opts.Platform, profile.Platform()))
}

func (req Request) open(ctx context.Context, source *inspect.Source, platform string) (*inspect.Image, error) {
	image, err := source.Open(ctx, platform)
	if err != nil {
		return nil, err
	}
	// A lone image for another machine is a finding on a host, but not what --platform asked for.
	want, wantErr := manifest.ParsePlatform(req.Inspect.Platform)
	have, haveErr := manifest.ParsePlatform((*facts.Handle)(image).Image().Platform)
	if wantErr == nil && haveErr == nil && (have.OS != want.OS || have.Arch != want.Arch) {
		return nil, fmt.Errorf("reading %s: %w %s; there is only %s", req.Reference, inspect.ErrNoPlatform, want, have)
	}
	return image, nil
}

// withoutImage is the result for a host whose platform an index lacks. Rules judge an image, so none can give it.
func withoutImage(profile *host.Profile) rules.Result {
	const rule = "wrong-architecture"
	platform := profile.Platform()
	return rules.Result{
		Host: profile.Name, Platform: platform, Complete: true,
		Coverage: rules.Coverage{EntryFollowed: true}, // Its end is the pull.
		Findings: []rules.Finding{{
			Rule: rule, Severity: rules.Error, Subject: platform, Chain: []string{},
			Message:     "the index has no image for " + platform + ", so the pull fails",
			Fix:         "add " + platform + " to the build's --platform list",
			Fingerprint: analysis.Fingerprint(rule, platform),
		}},
	}
}
