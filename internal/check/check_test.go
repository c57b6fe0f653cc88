package check

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/imgcheck/imgcheck/inspect"
	"github.com/imgcheck/imgcheck/internal/dev/testimage"
	"github.com/imgcheck/imgcheck/internal/host"
	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/rules"
)

// twoPlatforms returns a request for an image that works on amd64 and lacks a library on arm64.
func twoPlatforms(t *testing.T) Request {
	t.Helper()
	var index v1.ImageIndex = empty.Index
	for arch, needs := range map[string]string{"amd64": "libc.so.6", "arm64": "libabsent.so.1"} {
		image, err := testimage.Parse(txtar.Parse(fmt.Appendf(nil,
			"-- base debian --\narch %s\n-- config --\nCmd: [/app]\n-- /app elf --\nprogram\nneeds %s\n", arch, needs)))
		if err != nil {
			t.Fatal(err)
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{
			Add: image.V1(), Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: arch}},
		})
	}
	dir := t.TempDir()
	if _, err := layout.Write(dir, mutate.AppendManifests(empty.Index, mutate.IndexAddendum{Add: index})); err != nil {
		t.Fatal(err)
	}
	return Request{Reference: "oci:" + dir, Inspect: inspect.Options{NoCache: true}}
}

func TestEachHostGetsItsOwnPlatform(t *testing.T) {
	req := twoPlatforms(t)
	req.Hosts = []*host.Profile{{Name: "a", Arch: "arm64"}, {Name: "b", Arch: "amd64"}, {Name: "c", Arch: "arm64"}}
	visits := 0
	req.Visit = func(*facts.Image, []rules.Result) { visits++ }
	r, err := Run(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, result := range r.Results {
		got = append(got, fmt.Sprint(result.Host, " ", result.Platform, " ", result.Verdict))
	}
	if want := "a linux/arm64 fail, b linux/amd64 pass, c linux/arm64 fail"; strings.Join(got, ", ") != want || visits != 2 || !r.Blocks() {
		t.Errorf("got %q from %d images, want %q from 2", got, visits, want)
	}
}

func TestHostWithoutAnImageFailsAlone(t *testing.T) {
	req := twoPlatforms(t)
	req.Hosts = []*host.Profile{{Name: "power", Arch: "ppc64le"}, {Name: "b", Arch: "amd64"}}
	r, err := Run(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	power, other := r.Results[0], r.Results[1]
	if power.Verdict != rules.Fail || len(power.Findings) != 1 || other.Verdict != rules.Pass || other.Coverage.Objects == 0 {
		t.Fatalf("got %+v", r.Results)
	}
	f := power.Findings[0]
	if f.Subject != "linux/ppc64le" || !slices.ContainsFunc(rules.All(), func(rule rules.Rule) bool { return rule.ID == f.Rule }) {
		t.Errorf("got %+v", f)
	}
}

func TestNoImageForAnyHostIsAnError(t *testing.T) {
	req := twoPlatforms(t)
	req.Hosts = []*host.Profile{{Name: "power", Arch: "ppc64le"}, {Name: "z", Arch: "s390x"}}
	if _, err := Run(t.Context(), req); !errors.Is(err, inspect.ErrNoPlatform) || !strings.HasPrefix(err.Error(), "host power: ") {
		t.Errorf("got %v", err)
	}
}
