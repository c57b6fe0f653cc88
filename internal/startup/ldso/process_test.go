package ldso_test

import (
	"debug/elf"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/imgcheck/imgcheck/elfscan"
	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

const plugins = `
-- base debian --
-- /usr/lib/libuser.so elf --
uses f
-- /usr/lib/libdefiner.so elf --
defines f
-- /usr/lib/libother.so elf --
-- /usr/lib/libboth.so elf --
needs libuser.so libdefiner.so
-- /opt/libdriver.so.1.9 elf --
soname libdriver.so.1
-- /opt/libdriver.so.1.10 elf --
soname libdriver.so.1
`

func startPlugins(t *testing.T, change func(*ldso.System)) *ldso.Process {
	sys := &ldso.System{Tree: treeOf(t, txtar.Parse([]byte(plugins))).Overlay(), Memo: ldso.NewMemo()}
	if change != nil {
		change(sys)
	}
	p, load := ldso.Start(sys, "/usr/bin/true", nil, "/")
	if load.Failed() {
		t.Fatal(load.Failures)
	}
	return p
}

// described makes a library from facts alone.
func described(name string, o elfscan.Object) *facts.File {
	o.Class, o.Machine, o.Type, o.Dynamic = elf.ELFCLASS64, elf.EM_X86_64, elf.ET_DYN, true
	return facts.NewFile(name, 0o644, facts.Content{ELF: &o})
}

func TestAbsurdFilesFailWithoutFlooding(t *testing.T) {
	const many = 50_000
	var paths, symbols elfscan.Object
	paths.RPath = strings.Repeat("/absent:", many)
	for i := range many {
		paths.Needed = append(paths.Needed, fmt.Sprint("lib", i))
		symbols.Imports = append(symbols.Imports, elfscan.Import{Name: fmt.Sprint("f", i), Lazy: i < many-1})
	}
	for cause, o := range map[ldso.Kind]elfscan.Object{ldso.BadObject: paths, ldso.UndefinedSymbol: symbols} {
		load := startPlugins(t, func(sys *ldso.System) { sys.Tree.Add(described("/x.so", o)) }).Dlopen(nil, "/x.so", 0)
		if last := load.Failures[len(load.Failures)-1]; len(load.Failures) > many/2 || last.Kind != cause || last.Tolerated {
			t.Errorf("%d failures, the last being %v: %s", len(load.Failures), last.Kind, last.Detail)
		}
	}
}

func TestForksAreIndependent(t *testing.T) {
	p := startPlugins(t, nil)
	before := slices.Clone(p.Objects())
	forks := map[string]*ldso.Process{"libdefiner.so": p.Fork(), "libother.so": p.Fork()}
	for first, fork := range forks {
		fork.Dlopen(nil, first, ldso.Global)
	}
	for first, fork := range forks {
		if failed := fork.Dlopen(nil, "libuser.so", ldso.Now).Failed(); failed != (first == "libother.so") {
			t.Errorf("after %s: failed = %v", first, failed)
		}
		if got := fork.Objects(); !slices.Equal(got[:len(before)], before) || got[len(before)].Name != first {
			t.Errorf("the fork that loaded %s holds %s", first, got[len(before)].Name)
		}
	}
	if !slices.Equal(p.Objects(), before) || p.Loaded("libuser.so") != nil {
		t.Error("a fork changed the original")
	}
}

func TestLaterLoadsCureLazySymbols(t *testing.T) {
	p := startPlugins(t, nil)
	user := p.Dlopen(nil, "libuser.so", 0).Root
	for _, c := range []struct {
		name  string
		mode  ldso.Mode
		binds bool
	}{{"libdefiner.so", 0, false}, {"libdefiner.so", ldso.Global, true}, {"libboth.so", 0, true}} {
		fork := p.Fork()
		fork.Dlopen(nil, c.name, c.mode)
		if binds := fork.Binding(user, user.ELF.Imports[0]) != nil; binds != c.binds {
			t.Errorf("after dlopen(%s, %d): binds = %v", c.name, c.mode, binds)
		}
	}
}

func TestHostLibrariesProvide(t *testing.T) {
	for _, provided := range []string{"f", "g"} {
		p := startPlugins(t, func(sys *ldso.System) {
			library := described("/usr/lib/libhost.so", elfscan.Object{})
			sys.Tree.Add(library)
			sys.Provides = func(f *facts.File, symbol string) bool { return f == library && symbol == provided }
		})
		p.Dlopen(nil, "libhost.so", ldso.Global)
		if failed := p.Dlopen(nil, "libuser.so", ldso.Now).Failed(); failed != (provided == "g") {
			t.Errorf("with %s provided: failed = %v", provided, failed)
		}
	}
}

func TestRebuiltCache(t *testing.T) {
	p := startPlugins(t, func(sys *ldso.System) {
		sys.Cache, sys.CacheRebuilt = ldso.Ldconfig(sys.Tree, elf.EM_X86_64, []string{"/opt"}), true
	})
	found, searched := p.Search(nil, "libdriver.so.1")
	if found == nil || found.Path != "/opt/libdriver.so.1" || found.File.Name() != "libdriver.so.1.10" || found.By != ldso.ByCache {
		t.Errorf("found %+v", found)
	}
	if want := (ldso.SearchDir{Dir: "/etc/ld.so.cache", By: ldso.ByCache}); len(searched) != 5 || searched[0] != want {
		t.Errorf("searched %v", searched)
	}
}

// FuzzConfiguration feeds the parsers of search paths, preload lists and ld.so.conf.
func FuzzConfiguration(f *testing.F) {
	base := treeOf(f, txtar.Parse([]byte(plugins)))
	f.Add("$ORIGIN/../${LIB}::$PLATFORM_;$")
	f.Add("include /etc/*.conf ld.so.conf\n /opt/ # x\nlibuser.so glibc.rtld.execstack=2")
	f.Fuzz(func(t *testing.T, text string) {
		tree := base.Overlay()
		for _, name := range []string{"/etc/ld.so.conf", "/etc/ld.so.preload"} {
			tree.Add(facts.NewFile(name, 0o644, facts.Content{Text: []byte(text)}))
		}
		tree.Add(described("/x.so", elfscan.Object{RPath: text, Soname: text, Needed: strings.Fields(text)}))
		sys := &ldso.System{Tree: tree, Kernel: text, Cache: ldso.Ldconfig(tree, elf.EM_X86_64, nil), CacheRebuilt: true}
		p, _ := ldso.Start(sys, "/usr/bin/true", []string{"LD_LIBRARY_PATH=" + text, "LD_PRELOAD=" + text, "GLIBC_TUNABLES=" + text}, text)
		before := slices.Clone(p.Objects())
		p.Undo(p.Dlopen(nil, "/x.so", ldso.Global))
		if !slices.Equal(p.Objects(), before) {
			t.Error("Undo did not restore the process")
		}
	})
}

// BenchmarkFramework loads 300 libraries of 500 imports each, with a what-if
// fork before each: first as for an image's first host, then as for a further one.
func BenchmarkFramework(b *testing.B) {
	const libraries, symbols, core = 300, 100, 5
	var text strings.Builder
	text.WriteString("-- base debian --\n")
	for i := range libraries {
		fmt.Fprintf(&text, "-- /site/lib/lib%d.so elf --\nrpath $ORIGIN/../a:$ORIGIN/../b:$ORIGIN\nneeds libc.so.6\n", i)
		for s := range symbols {
			fmt.Fprintf(&text, "defines _ZN9framework8functionE%d_%d\n", i, s)
		}
		for d := range min(i, core) {
			fmt.Fprintf(&text, "needs lib%d.so\n", d)
			for s := range symbols {
				fmt.Fprintf(&text, "uses _ZN9framework8functionE%d_%d\n", d, s)
			}
		}
	}
	tree := treeOf(b, txtar.Parse([]byte(text.String())))
	load := func(memo *ldso.Memo) {
		p, _ := ldso.Start(&ldso.System{Tree: tree, Memo: memo}, "/usr/bin/python3", nil, "/")
		for i := range libraries {
			name := fmt.Sprintf("/site/lib/lib%d.so", i)
			if p.Fork().Dlopen(nil, name, ldso.Now).Failed() || p.Dlopen(nil, name, ldso.Now).Failed() {
				b.Fatal(name, "does not load")
			}
		}
	}
	shared := ldso.NewMemo()
	load(shared)
	for name, memo := range map[string]*ldso.Memo{"first": nil, "further": shared} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				load(memo)
			}
		})
	}
}
