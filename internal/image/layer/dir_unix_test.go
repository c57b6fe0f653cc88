//go:build unix

package layer

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/imgcheck/imgcheck/internal/image/facts"
)

func TestScanDirStaysInsideAndNeverBlocks(t *testing.T) {
	outside, root := t.TempDir(), t.TempDir()
	in := func(name string) string { return filepath.Join(root, name) }
	if err := errors.Join(
		os.WriteFile(filepath.Join(outside, "x.sh"), []byte("outside"), 0o644),
		os.Symlink(outside, in("folder")), os.Symlink(filepath.Join(outside, "x.sh"), in("x.sh")), os.Symlink("loop", in("loop")),
		syscall.Mkfifo(in("pipe.sh"), 0o755),
		os.MkdirAll(in("proc/1"), 0o755),
		os.WriteFile(in(".wh.a.sh"), nil, 0o644), os.WriteFile(in("a.sh"), []byte("inside"), 0o644), os.Link(in("a.sh"), in("b.sh")),
	); err != nil {
		t.Fatal(err)
	}
	budget := NewBudget(roomy, keeper)
	pack, err := ScanDir(t.Context(), root, budget)
	if err != nil {
		t.Fatal(err)
	}
	tree, _, err := Merge(t.Context(), []*Pack{pack}, budget)
	if err != nil {
		t.Fatal(err)
	}
	want := ".wh.a.sh:0 a.sh:6 b.sh:6 folder->" + outside + " loop->loop pipe.sh:0 proc/ x.sh->" + outside + "/x.sh"
	if got := listing(tree); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	image := &facts.Image{Tree: tree}
	if _, err := tree.Stat("/x.sh"); err == nil {
		t.Error("a link led out of the root")
	}
	if text, _ := stat(t, image, "b.sh").Text(); string(text) != "inside" || !facts.SameFile(stat(t, image, "a.sh"), stat(t, image, "b.sh")) {
		t.Error("the hard link was lost")
	}
}
