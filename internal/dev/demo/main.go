// Demo rebuilds testdata/demo/image from its sources. Run it from the top of the repository.
package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/imgcheck/imgcheck/internal/dev/testimage"
)

var tags = []struct {
	name, dockerfile string
	sources          []string
}{
	{"broken", "Dockerfile", []string{"base", "cuda-9.2", "app", "ext-broken"}},
	{"fixed", "Dockerfile.fixed", []string{"base", "cuda-10.0", "app", "ext-fixed"}},
}

func main() {
	const demo = "testdata/demo"
	if err := build(demo, filepath.Join(demo, "image")); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

// build replaces the layout at out, once every source has been found good.
func build(demo, out string) error {
	images := make([]*testimage.Image, len(tags))
	for i, tag := range tags {
		var whole txtar.Archive
		for _, source := range tag.sources {
			part, err := txtar.ParseFile(filepath.Join(demo, "src", source+".txtar"))
			if err != nil {
				return err
			}
			whole.Files = append(whole.Files, part.Files...)
		}
		var err error
		images[i], err = testimage.Parse(&whole)
		if err != nil {
			return fmt.Errorf("%s: %w", tag.name, err)
		}
	}
	if err := os.RemoveAll(out); err != nil {
		return err
	}
	for i, tag := range tags {
		if err := images[i].AddToLayout(out, tag.name); err != nil {
			return err
		}
	}
	return nil
}
