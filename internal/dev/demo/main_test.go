package main

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

const demo = "../../../testdata/demo"

// configs returns each tag's config. It holds the digests of the unpacked
// layers, so it tells all but the gzip bytes, which vary with Go's version.
func configs(t *testing.T, dir string) map[string]*v1.ConfigFile {
	index, err := layout.ImageIndexFromPath(dir)
	must(t, err)
	must(t, validate.Index(index))
	manifest, err := index.IndexManifest()
	must(t, err)
	byTag := map[string]*v1.ConfigFile{}
	for _, entry := range manifest.Manifests {
		image, err := index.Image(entry.Digest)
		must(t, err)
		byTag[entry.Annotations["org.opencontainers.image.ref.name"]], err = image.ConfigFile()
		must(t, err)
	}
	return byTag
}

func TestImageIsUpToDate(t *testing.T) {
	fresh := t.TempDir()
	must(t, build(demo, fresh))
	if !reflect.DeepEqual(configs(t, fresh), configs(t, filepath.Join(demo, "image"))) {
		t.Error("testdata/demo/image is out of date; run: go run ./internal/dev/demo")
	}
}

func TestDockerfilesMatchHistory(t *testing.T) {
	built := configs(t, filepath.Join(demo, "image"))
	asRecorded := strings.NewReplacer("/bin/sh -c ", "", " # buildkit", "", `", "`, `" "`)
	for _, tag := range tags {
		text, err := os.ReadFile(filepath.Join(demo, tag.dockerfile))
		must(t, err)
		var written, recorded []string
		for line := range strings.Lines(string(text)) {
			line = strings.TrimSpace(line)
			if line != "" && line[0] != '#' {
				written = append(written, asRecorded.Replace(line))
			}
		}
		for _, step := range built[tag.name].History {
			recorded = append(recorded, asRecorded.Replace(step.CreatedBy))
		}
		// The first of each is the base.
		if !slices.Equal(written[1:], recorded[1:]) {
			t.Errorf("%s has the steps\n%q, and the image\n%q", tag.dockerfile, written[1:], recorded[1:])
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
