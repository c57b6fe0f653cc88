package layer

import (
	"archive/tar"
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/imgcheck/imgcheck/internal/image/facts"
)

var roomy = Limits{UnpackedBytes: 1 << 40, CompressionRatio: 200, Files: 1 << 20, PathLength: 4096, FactBytes: 1 << 30}

// tarOf takes "name", "name=content", "name*=content" (executable), "folder/", "link -> target" and "hard => target".
func tarOf(tb testing.TB, specs ...string) []byte {
	tb.Helper()
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, spec := range specs {
		name, content, _ := strings.Cut(spec, "=")
		h := &tar.Header{Name: name, Mode: 0o644, Size: int64(len(content))}
		if name, target, ok := strings.Cut(spec, " => "); ok {
			h = &tar.Header{Name: name, Typeflag: tar.TypeLink, Linkname: target}
		} else if name, target, ok := strings.Cut(spec, " -> "); ok {
			h = &tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: target}
		} else if strings.HasSuffix(h.Name, "/") {
			h.Typeflag, h.Mode = tar.TypeDir, 0o755
		} else if name, ok := strings.CutSuffix(h.Name, "*"); ok {
			h.Name, h.Mode = name, 0o755
		}
		if err := w.WriteHeader(h); err != nil {
			tb.Fatal(err)
		}
		if _, err := w.Write([]byte(content)[:h.Size]); err != nil {
			tb.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		tb.Fatal(err)
	}
	return out.Bytes()
}

func scanBytes(tb testing.TB, data []byte, budget *Budget) (*Pack, error) {
	budget.Expect(int64(len(data)))
	return Scan(tb.Context(), Stream{Body: bytes.NewReader(data), Size: int64(len(data))}, budget)
}

func encoded(tb testing.TB, p *Pack) []byte {
	tb.Helper()
	var out bytes.Buffer
	if err := p.Encode(&out); err != nil {
		tb.Fatal(err)
	}
	return out.Bytes()
}

// tryImage scans layers, sends each through its encoding, and merges them.
func tryImage(tb testing.TB, limits Limits, layers ...[]byte) (*facts.Image, error) {
	tb.Helper()
	budget := NewBudget(limits, keeper)
	var packs []*Pack
	for _, data := range layers {
		pack, err := scanBytes(tb, data, budget)
		if err != nil {
			return nil, err
		}
		pack, err = Decode(encoded(tb, pack))
		if err != nil {
			tb.Fatal(err)
		}
		packs = append(packs, pack)
	}
	tree, notes, err := Merge(tb.Context(), packs, budget)
	return &facts.Image{Tree: tree, NotChecked: notes}, err
}

func imageOf(tb testing.TB, layers ...[]byte) *facts.Image {
	tb.Helper()
	image, err := tryImage(tb, roomy, layers...)
	if err != nil {
		tb.Fatal(err)
	}
	return image
}

// listing spells a tree as "folder/", "link->target" and "file:size".
func listing(tree *facts.Tree) string {
	var list []string
	for f := range tree.All() {
		switch {
		case f.IsDir():
			list = append(list, f.Path[1:]+"/")
		case f.IsLink():
			list = append(list, f.Path[1:]+"->"+f.Link)
		default:
			list = append(list, fmt.Sprintf("%s:%d", f.Path[1:], f.Size))
		}
	}
	return strings.Join(list, " ")
}

func stat(tb testing.TB, image *facts.Image, name string) *facts.File {
	tb.Helper()
	f, err := image.Tree.Stat(name)
	if err != nil {
		tb.Fatalf("%s: %v", name, err)
	}
	return f
}

func wantError(tb testing.TB, err error, words string) {
	tb.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		tb.Errorf("got error %v, want one with %q", err, words)
	}
}

var keeper = NewKeeper([]facts.Keep{
	{Patterns: []string{"*.env", "etc/environment"}, Lines: `^(export )?LD_`},
	{Patterns: []string{"*.sh", "activate", "*.pth"}},
})
