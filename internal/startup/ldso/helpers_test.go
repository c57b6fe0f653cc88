package ldso_test

import (
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/imgcheck/imgcheck/inspect"
	"github.com/imgcheck/imgcheck/internal/dev/testimage"
	"github.com/imgcheck/imgcheck/internal/image/facts"
)

// treeOf builds the image that text describes, and reads it.
func treeOf(tb testing.TB, archive *txtar.Archive) *facts.Tree {
	tb.Helper()
	built, err := testimage.Parse(archive)
	must(tb, err)
	dir := tb.TempDir()
	must(tb, built.WriteLayout(dir))
	image, err := inspect.Open(tb.Context(), "oci:"+dir, inspect.Options{NoCache: true})
	must(tb, err)
	return (*facts.Handle)(image).Image().Tree
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
