package facts

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// treeOf takes "/file", "/folder/" and "/link -> target".
func treeOf(specs ...string) *Tree {
	t := NewTree()
	for _, spec := range specs {
		t.Add(fileFrom(spec))
	}
	return t
}

func fileFrom(spec string) *File {
	name, link, _ := strings.Cut(spec, " -> ")
	if strings.HasSuffix(name, "/") {
		return NewFile(name, fs.ModeDir|0o755, Content{})
	}
	return NewFile(name, 0o644, Content{Link: link})
}

func paths(files []*File) string {
	var list []string
	for _, f := range files {
		list = append(list, f.Path)
	}
	return strings.Join(list, " ")
}

func listing(t *Tree) string {
	var files []*File
	for f := range t.All() {
		files = append(files, f)
	}
	return paths(files)
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

// The kernel is the judge: random folders and links are made on disk too, and random paths looked up in both.
func TestLookupAgreesWithLinux(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("compares with Linux's path resolution")
	}
	random := rand.New(rand.NewPCG(1, 2))
	names := []string{"a", "b", "c", "a", "b", "c", ".", "..", ""}
	randomPath := func() string {
		p := names[random.IntN(3)]
		for range random.IntN(4) {
			p += "/" + names[random.IntN(len(names))]
		}
		return p
	}
	outcomes := make(map[error]int)
	for range 60 {
		top, err := filepath.EvalSymlinks(t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		top += strings.Repeat("/deep", 20) // so that no run of .. leaves what both trees have
		if err := os.MkdirAll(top, 0o755); err != nil {
			t.Fatal(err)
		}
		tree := treeOf(top + "/")
		for dirs, n := []string{top}, 0; n < 20; n++ {
			name := dirs[random.IntN(len(dirs))] + "/" + names[random.IntN(3)]
			switch target := []string{"", "", "../", top + "/"}[random.IntN(4)] + randomPath(); random.IntN(5) {
			case 0, 1:
				if os.Mkdir(name, 0o755) == nil {
					tree.Add(fileFrom(name + "/"))
					dirs = append(dirs, name)
				}
			case 2, 3:
				if os.Symlink(target, name) == nil {
					tree.Add(fileFrom(name + " -> " + target))
				}
			default:
				if _, err := os.Lstat(name); err != nil && os.WriteFile(name, nil, 0o644) == nil {
					tree.Add(fileFrom(name))
				}
			}
		}
		for range 100 {
			name := top + "/" + randomPath()
			ours, theirs := tree.Stat, os.Stat
			if random.IntN(2) == 0 {
				ours, theirs = tree.Lstat, os.Lstat
			}
			got, gotErr := ours(name)
			want, wantErr := theirs(name)
			outcomes[gotErr]++
			if gotErr != nil || wantErr != nil {
				errno := map[error]error{fs.ErrNotExist: syscall.ENOENT, ErrNotDir: syscall.ENOTDIR, ErrLoop: syscall.ELOOP}[gotErr]
				if !errors.Is(wantErr, errno) {
					t.Fatalf("%s: got %v, the kernel says %v", name, gotErr, wantErr)
				}
			} else if onDisk, err := os.Lstat(got.Path); err != nil || !os.SameFile(onDisk, want) {
				t.Fatalf("%s: got %s, which is not the kernel's file", name, got.Path)
			}
		}
	}
	if len(outcomes) != 4 {
		t.Errorf("not every outcome was reached: %v", outcomes)
	}
}

func TestLinksStayInsideTheRoot(t *testing.T) {
	f, err := treeOf("/etc/passwd", "/app/x -> ../../../../etc/passwd").Stat("/../app/x")
	if err != nil || f.Path != "/etc/passwd" {
		t.Error(f, err)
	}
}

func TestFortyLinksAreFollowed(t *testing.T) {
	tree := treeOf("/0")
	for i := range 41 {
		tree.Add(fileFrom(fmt.Sprintf("/%d -> %d", i+1, i)))
	}
	if _, err := tree.Stat("/40"); err != nil {
		t.Error(err)
	}
	if _, err := tree.Stat("/41"); !errors.Is(err, ErrLoop) {
		t.Error(err)
	}
}

func TestAddFollowsParentsOnly(t *testing.T) {
	tree := treeOf("/lib -> usr/lib", "/lib/a", "/usr/lib/", "/link -> /usr/lib/a", "/link", "/loop -> loop", "/loop/x")
	expect(t, listing(tree), "/lib /link /loop /loop/x /usr /usr/lib /usr/lib/a")
}

func TestOverlaysAreIndependent(t *testing.T) {
	base := treeOf("/usr/lib/liba.so", "/usr/lib/libb.so", "/opt/x/libx.so", "/opt/libdir/")
	var wg sync.WaitGroup
	for i := range 4 {
		wg.Go(func() {
			o := base.Overlay()
			o.Remove("/usr/lib/liba.so")
			o.Add(fileFrom("/usr/lib/"))
			o.Add(fileFrom(fmt.Sprintf("/usr/lib/lib%d.so", i)))
			nested := o.Overlay()
			nested.Mount("/opt", treeOf("/m/libm.so"))
			o.Add(fileFrom("/usr/lib/libz.so"))
			expect(t, paths(o.Named("lib")), fmt.Sprintf("/opt/x/libx.so /usr/lib/lib%d.so /usr/lib/libb.so /usr/lib/libz.so", i))
			expect(t, paths(nested.Named("lib")), fmt.Sprintf("/opt/m/libm.so /usr/lib/lib%d.so /usr/lib/libb.so", i))
		})
	}
	wg.Wait()
	earlier := base.Overlay()
	base.Add(fileFrom("/usr/lib/libc.so"))
	expect(t, paths(base.Named("lib")), "/opt/x/libx.so /usr/lib/liba.so /usr/lib/libb.so /usr/lib/libc.so")
	expect(t, paths(earlier.ReadDir("/usr/lib")), "/usr/lib/liba.so /usr/lib/libb.so")
}

func TestListingsFollowChanges(t *testing.T) {
	tree := treeOf("/d/a", "/d/c")
	clear(tree.ReadDir("/d"))
	expect(t, paths(tree.ReadDir("/d")), "/d/a /d/c")
	tree.Add(fileFrom("/d/b/x"))
	expect(t, paths(tree.ReadDir("/d")), "/d/a /d/b /d/c")
	tree.Remove("/d/a")
	expect(t, paths(tree.ReadDir("/d")), "/d/b /d/c")
	tree.Mount("/d", treeOf("/m"))
	expect(t, paths(tree.ReadDir("/d")), "/d/m")
}

func TestGlob(t *testing.T) {
	tree := treeOf("/usr/lib/a.conf", "/usr/lib/b.conf", "/usr/lib/.c.conf", "/usr/lib/d/", "/lib -> usr/lib")
	for pattern, want := range map[string]string{
		"/lib/*.conf": "/lib/a.conf /lib/b.conf", "/*/lib/[b-c].conf": "/usr/lib/b.conf", "/lib/.*": "/lib/.c.conf",
		"/lib/*/": "/lib/d/", "/lib/a.conf": "/lib/a.conf", "/lib/none": "", "/lib/[": "",
	} {
		expect(t, strings.Join(tree.Glob(pattern), " "), want)
	}
}

func BenchmarkStat(b *testing.B) {
	tree := treeOf("/lib -> usr/lib", "/usr/lib/x86_64-linux-gnu/libc.so.6")
	for b.Loop() {
		if _, err := tree.Stat("/lib/x86_64-linux-gnu/libc.so.6"); err != nil {
			b.Fatal(err)
		}
	}
}

func TestGlobEndsInACircleOfLinks(t *testing.T) {
	var specs []string
	for i := range 5000 {
		specs = append(specs, fmt.Sprintf("/%d -> .", i))
	}
	if n := len(treeOf(specs...).Glob("/*/*/*")); n == 0 || n > 2*maxGlobMatches {
		t.Errorf("%d matches", n)
	}
}
