package layer

import (
	"fmt"
	"strings"
	"testing"

	"github.com/imgcheck/imgcheck/internal/image/facts"
)

func TestMerge(t *testing.T) {
	for name, c := range map[string]struct{ layers, want, note string }{
		"whiteout takes the subtree":          {layers: "a/b/c, a/d | a/.wh.b", want: "a/ a/d:0"},
		"whiteout spares its own layer":       {layers: "a/old | a/new, .wh.a", want: "a/ a/new:0"},
		"whiteout of a link spares a target":  {layers: "d/f, l -> d | .wh.l", want: "d/ d/f:0"},
		"whiteout of nothing":                 {layers: "a | .wh.b, a/.wh.c", want: "a:0"},
		"opaque, last in the tar":             {layers: "a/b/old, c | a/, a/b/, a/b/new, a/.wh..wh..opq", want: "a/ a/b/ a/b/new:0 c:0"},
		"opaque root":                         {layers: "a/b | .wh..wh..opq, c", want: "c:0"},
		"opaque folder in place of a link":    {layers: "usr/lib/a, lib -> usr/lib | lib/, lib/.wh..wh..opq, lib/b", want: "lib/ lib/b:0 usr/ usr/lib/ usr/lib/a:0"},
		"whiteout beneath a removed link":     {layers: "d/f, l -> d | l/.wh.f, .wh.l", want: "d/ d/f:0"},
		"folder over folder merges":           {layers: "a/x | a/, a/y", want: "a/ a/x:0 a/y:0"},
		"file over folder":                    {layers: "a/x | a=1", want: "a:1"},
		"folder over file":                    {layers: "a=1 | a/x", want: "a/ a/x:0"},
		"link over folder, as usrmerge does":  {layers: "lib/a | usr/lib/a, lib -> usr/lib", want: "lib->usr/lib usr/ usr/lib/ usr/lib/a:0"},
		"listed folder hides a link":          {layers: "usr/lib/a, lib -> usr/lib | lib/, lib/b", want: "lib/ lib/b:0 usr/ usr/lib/ usr/lib/a:0"},
		"file over link does not follow it":   {layers: "t=1, l -> t | l=22", want: "l:2 t:1"},
		"last duplicate wins":                 {layers: "a=1, a=22", want: "a:2"},
		"names are cleaned":                   {layers: "./, ./a, /b, ../../c, d//e/../f", want: "a:0 b:0 c:0 d/ d/f:0"},
		"own link as a parent":                {layers: "lib -> /usr/lib, lib/a", want: "lib->/usr/lib usr/ usr/lib/ usr/lib/a:0"},
		"link that climbs out stays inside":   {layers: "up -> ../../.., up/a", want: "a:0 up->../../.."},
		"lower link as an unlisted parent":    {layers: "usr/lib/, lib -> usr/lib | lib/a", want: "lib->usr/lib usr/ usr/lib/ usr/lib/a:0", note: "overlayfs"},
		"hard link is relative to the root":   {layers: "t=1, d/t=22, d/h => t", want: "d/ d/h:1 d/t:2 t:1"},
		"hard link outlives its target":       {layers: "t=1, h => ./t | .wh.t", want: "h:1"},
		"hard link keeps what was replaced":   {layers: "t=1, h => t, t=22", want: "h:1 t:2"},
		"hard link to a lower layer":          {layers: "t=1 | h => t", want: "h:1 t:1"},
		"hard link to a symbolic link":        {layers: "l -> t, h => l", want: "h->t l->t"},
		"hard link to content not kept":       {layers: "blob=1, a.py => blob", want: "a.py:1 blob:1", note: "/a.py could not be read"},
		"hard link to content kept":           {layers: "a.py=1, b.py => a.py, s=#!, s.sh => s", want: "a.py:1 b.py:1 s:2 s.sh:2"},
		"damaged database":                    {layers: "conda-meta/a.json={", want: "conda-meta/ conda-meta/a.json:1", note: "/conda-meta/a.json could not be read"},
		"damaged database that is then fixed": {layers: "conda-meta/a.json={ | conda-meta/a.json={}", want: "conda-meta/ conda-meta/a.json:2"},
	} {
		t.Run(name, func(t *testing.T) {
			image := imageOf(t, layersOf(t, c.layers)...)
			if got := listing(image.Tree); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
			if notes := strings.Join(image.NotChecked, "\n"); !strings.Contains(notes, c.note) || c.note == "" && notes != "" {
				t.Errorf("notes: %q, want %q", notes, c.note)
			}
		})
	}
}

// layersOf splits layers at " | " and their entries at ", ".
func layersOf(tb testing.TB, spec string) [][]byte {
	var layers [][]byte
	for layer := range strings.SplitSeq(spec, " | ") {
		layers = append(layers, tarOf(tb, strings.Split(layer, ", ")...))
	}
	return layers
}

func TestLayersThatNoRuntimeUnpacks(t *testing.T) {
	for spec, want := range map[string]string{"h => nothing": "hard link", "d/, h => d": "hard link", "a/.wh...": "names no file"} {
		_, err := tryImage(t, roomy, layersOf(t, spec)...)
		wantError(t, err, want)
	}
}

func TestHardLinksShareFacts(t *testing.T) {
	image := imageOf(t, tarOf(t, "a.so="+library(t, "soname liba.so"), "b.so => a.so", "c.so="+library(t, "soname liba.so")))
	a, b, c := stat(t, image, "/a.so"), stat(t, image, "/b.so"), stat(t, image, "/c.so")
	if a.ELF() != b.ELF() || !facts.SameFile(a, b) || facts.SameFile(a, c) {
		t.Error("only the hard link should be the same file")
	}
}

func TestOwners(t *testing.T) {
	const site = "usr/lib/python3/site-packages/"
	wheel := func(name, record string) []string {
		return []string{site + name + "-1.dist-info/METADATA=Name: " + name, site + name + "-1.dist-info/RECORD=" + record}
	}
	first := []string{
		"lib -> usr/lib", "usr/lib/kept=1", "usr/lib/chowned=1", "usr/lib/replaced=1", "usr/lib/upgraded=1", "usr/lib/stray=1",
		"var/lib/dpkg/status=Package: sys\n\nPackage: up\n",
		"var/lib/dpkg/info/sys.list=/lib\n/lib/kept\n/usr/lib/kept\n/lib/chowned\n/lib/replaced\n/lib/absent\n/" + site + "a.so\n",
		site + "a.so=1", site + "stripped.so=1", site + "rebuilt.so=1", site + "shared.so=22", "usr/bin/tool=1",
	}
	first = append(first, wheel("a", "a.so,,1\nstripped.so,,9\nrebuilt.so,,1\nshared.so,,1\n../../../bin/tool,,1")...)
	first = append(first, wheel("b", "shared.so,,2")...)
	image := imageOf(t, tarOf(t, first...), tarOf(t, "usr/lib/chowned=1", "usr/lib/replaced=22", site+"rebuilt.so=22",
		"usr/lib/upgraded=22", "var/lib/dpkg/info/up.list=/usr/lib/upgraded"), tarOf(t, "usr/lib/replaced=33"))

	for name, want := range map[string]string{
		"lib/kept": "sys", "lib/chowned": "sys", "lib/replaced": "", "lib/upgraded": "up", "lib/stray": "", "usr/bin/tool": "a",
		site + "a.so": "a", site + "stripped.so": "a", site + "rebuilt.so": "", site + "shared.so": "b",
	} {
		got := ""
		if p := image.Owner(stat(t, image, name)); p != nil {
			got = p.Name
		}
		if got != want {
			t.Errorf("%s belongs to %q, want %q", name, got, want)
		}
	}
	for name, want := range map[string]int{"lib/kept": 1, site + "shared.so": 2, site + "a.so": 2} {
		if got := image.Claimants(stat(t, image, name)); len(got) != want {
			t.Errorf("%s has %d claimants, want %d", name, len(got), want)
		}
	}
	if mounted := facts.NewFile("/usr/lib/kept", 0o644, facts.Content{}); image.Owner(mounted) != nil {
		t.Error("a file mounted over a package's has an owner")
	}
}

func TestRepetitiveDatabasesFailTheCheck(t *testing.T) {
	specs := []string{"0.dist-info/METADATA=Name: a", "0.dist-info/RECORD=" + strings.Repeat("a\n", 100_000)}
	for i := range 100 {
		specs = append(specs, fmt.Sprintf("x%d.dist-info/RECORD => 0.dist-info/RECORD", i))
	}
	image := imageOf(t, tarOf(t, specs...))
	image.Packages()
	wantError(t, image.Err(), "more files than it has")
}
