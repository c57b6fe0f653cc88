package pkgdb

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// install parses database files, sends them through the cache's encoding and assembles them.
func install(t *testing.T, files map[string]string) []Installed {
	t.Helper()
	var sources []Source
	for _, name := range slices.Sorted(maps.Keys(files)) {
		parse, _ := ParserFor(name)
		if parse == nil {
			t.Fatalf("%s is not recognised", name)
		}
		records, err := parse([]byte(files[name]))
		if err == nil {
			records, err = Decode(Encode(records))
		}
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		sources = append(sources, Source{Path: name, Records: records})
	}
	return Assemble(sources)
}

func unsized(paths ...string) []Entry {
	var entries []Entry
	for _, p := range paths {
		entries = append(entries, Entry{p, UnknownSize})
	}
	return entries
}

const site = "/usr/lib/python3/site-packages"

var databases = map[string]struct {
	files map[string]string
	want  []Installed
}{
	"dpkg": {
		map[string]string{
			"/var/lib/dpkg/status": "Package: libc6\nStatus: install ok installed\nArchitecture: amd64\nVersion: 2.36-9\nDescription: x\n Package: no\n .\n\n" +
				"Package: gone\nStatus: deinstall ok config-files\n\nPackage: bash\nVersion: 1:5.2\nArchitecture: amd64",
			"/var/lib/dpkg/info/libc6:amd64.list": "/lib/libc.so.6\n",
			"/var/lib/dpkg/info/libc6:i386.list":  "/lib32/libc.so.6\n",
			"/var/lib/dpkg/info/bash.list":        "/bin/bash\n/usr/share/a b\n",
		},
		[]Installed{
			{Manager: Dpkg, Record: Record{Name: "libc6", Version: "2.36-9", Arch: "amd64", Files: unsized("/lib/libc.so.6")}},
			{Manager: Dpkg, Record: Record{Name: "bash", Version: "1:5.2", Arch: "amd64", Files: unsized("/bin/bash", "/usr/share/a b")}},
		},
	},
	"distroless": {
		map[string]string{
			"/var/lib/dpkg/status.d/libssl3":         "Package: libssl3\nVersion: 3.0.11\n",
			"/var/lib/dpkg/status.d/libssl3.md5sums": "d41d8cd98f00b204e9800998ecf8427e  usr/lib/libssl.so.3\n",
		},
		[]Installed{{Manager: Dpkg, Record: Record{Name: "libssl3", Version: "3.0.11", Files: unsized("usr/lib/libssl.so.3")}}},
	},
	"apk": {
		map[string]string{"/lib/apk/db/installed": "C:Q1\nP:musl\nV:1.2.5-r0\nA:x86_64\nF:lib\nR:ld-musl-x86_64.so.1\na:0:0:755\nF:usr/lib\nR:libc.so\n\nP:empty\nV:1\n\n"},
		[]Installed{
			{Manager: APK, Record: Record{Name: "musl", Version: "1.2.5-r0", Arch: "x86_64", Files: unsized("/lib/ld-musl-x86_64.so.1", "/usr/lib/libc.so")}},
			{Manager: APK, Record: Record{Name: "empty", Version: "1"}},
		},
	},
	"conda": {
		map[string]string{"/opt/conda/conda-meta/z-1.3-0.json": `{"name": "z", "version": "1.3", "depends": ["libgcc >=13"], "url": "https://token@host/z",
			"files": ["lib/libz.so", "bin/tool", "lib/x.pyc"], "paths_data": {"paths": [
			{"_path": "lib/libz.so", "size_in_bytes": 7}, {"_path": "bin/tool", "size_in_bytes": 9, "prefix_placeholder": "/placehold"}]}}`},
		[]Installed{{Manager: Conda, Dir: "/opt/conda", Base: "/opt/conda", Record: Record{
			Name: "z", Version: "1.3", Requires: []string{"libgcc >=13"}, Files: []Entry{{"lib/libz.so", 7}, {"bin/tool", UnknownSize}},
		}}},
	},
	"wheel": {
		map[string]string{
			site + "/a-1.dist-info/METADATA":      "Name: a\r\nVersion: 1\r\nRequires-Dist: b>=2\r\nRequires-Dist: c @ https://u:secret@host/c.whl ; os_name == 'posix'\r\n\r\nName: prose\r\n",
			site + "/a-1.dist-info/RECORD":        "a/__init__.py,sha256=x,10\r\n\"a/x,y.so\",sha256=x,20\r\n_a.abi3.so,,\r\na.libs/libq.so,,3\r\n../../../bin/a.py,,4\r\n",
			site + "/a-1.dist-info/top_level.txt": "a\ntests\n",
			site + "/a-1.dist-info/INSTALLER":     "Poetry 1.8\n",
		},
		[]Installed{{Manager: Python, Dir: site, Base: site, Record: Record{
			Name: "a", Version: "1", Installer: "poetry", Requires: []string{"b>=2", "c; os_name == 'posix'"}, TopLevel: []string{"_a", "a"},
			Files: []Entry{{"a/__init__.py", 10}, {"a/x,y.so", 20}, {"_a.abi3.so", UnknownSize}, {"a.libs/libq.so", 3}, {"../../../bin/a.py", 4}},
		}}},
	},
	"egg-info with a list": {
		map[string]string{
			site + "/e.egg-info/PKG-INFO":            "Name: e\nVersion: 2\n",
			site + "/e.egg-info/installed-files.txt": "../e/x.so\n",
			site + "/e.egg-info/requires.txt":        "numpy\n\n[test]\npytest\n",
		},
		[]Installed{{Manager: Python, Dir: site, Base: site + "/e.egg-info", Record: Record{Name: "e", Version: "2", Requires: []string{"numpy"}, Files: unsized("../e/x.so")}}},
	},
	"egg-info without a list": {
		map[string]string{site + "/e.egg-info/PKG-INFO": "Name: e\n", site + "/e.egg-info/top_level.txt": "e\n../..\n"},
		[]Installed{{Manager: Python, Dir: site, Trees: []string{site + "/e", site + "/e.py"}, Record: Record{Name: "e", TopLevel: []string{"e"}}}},
	},
	"egg": {
		map[string]string{site + "/e-1.egg/EGG-INFO/PKG-INFO": "Name: e\n"},
		[]Installed{{Manager: Python, Dir: site + "/e-1.egg", Trees: []string{site + "/e-1.egg"}, Record: Record{Name: "e", Local: true}}},
	},
	"setup.py develop": {
		map[string]string{"/src/e.egg-info/PKG-INFO": "Name: e\n"},
		[]Installed{{Manager: Python, Dir: "/src", Record: Record{Name: "e", Local: true}}},
	},
	"download caches": {
		map[string]string{
			"/opt/conda/pkgs/a-1-py_0/site-packages/a-1.dist-info/METADATA": "Name: a\n",
			"/root/.cache/uv/archive-v0/xyz/a-1.dist-info/METADATA":         "Name: a\n",
		},
		nil,
	},
}

func TestDatabases(t *testing.T) {
	for name, c := range databases {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(c.want, install(t, c.files), cmpopts.IgnoreFields(Installed{}, "Metadata")); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestLocalInstalls(t *testing.T) {
	for _, c := range []struct {
		installer, url string
		local          bool
	}{
		{"pip", "file:///src/ops", true},
		{"uv", "file:///dist/ops-1-cp311-cp311-linux_x86_64.whl", true},
		{"pip", "file:///wheels/torch-2-cp311-cp311-manylinux_2_28_x86_64.whl", false},
		{"pip", "https://example.com/ops.whl", false},
		{"conda", "file:///home/conda/feedstock_root/work", false},
	} {
		got := install(t, map[string]string{
			site + "/o.dist-info/METADATA": "Name: o\n", site + "/o.dist-info/INSTALLER": c.installer,
			site + "/o.dist-info/direct_url.json": `{"url": "` + c.url + `"}`,
		})
		if got[0].Local != c.local {
			t.Errorf("%s from %s: Local is %v", c.installer, c.url, got[0].Local)
		}
	}
}

var rpmFiles = []string{"rpmdb.sqlite", "Packages.db", "Packages"}

func rpmFixture(tb testing.TB, name string) []byte {
	tb.Helper()
	if name == "Packages.db" {
		return ndbFrom(tb, rpmFixture(tb, "rpmdb.sqlite"))
	}
	compressed, err := os.ReadFile("testdata/" + name + ".gz")
	if err != nil {
		tb.Fatal(err)
	}
	z, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		tb.Fatal(err)
	}
	data, err := io.ReadAll(z)
	if err != nil {
		tb.Fatal(err)
	}
	return data
}

// ndbFrom repacks real headers, since only SUSE's rpm is built to write ndb.
func ndbFrom(tb testing.TB, sqlite []byte) []byte {
	le := binary.LittleEndian
	db := bytes.Repeat(append([]byte("Slot"), make([]byte, 12)...), 256)
	clear(db[:32])
	copy(db, ndbMagic)
	le.PutUint32(db[12:], 1)
	slot := 2
	if err := sqliteBlobs(sqlite, func(header []byte) error {
		slot += 2 // leaving one free
		le.PutUint32(db[16*slot+4:], uint32(slot))
		le.PutUint32(db[16*slot+8:], uint32(len(db)/16))
		db = append(db, "BlbS"...)
		for _, field := range []int{slot, 0, len(header)} {
			db = le.AppendUint32(db, uint32(field))
		}
		db = append(append(db, header...), make([]byte, 32-len(header)%16)...)
		return nil
	}); err != nil {
		tb.Fatal(err)
	}
	return db
}

func TestRPM(t *testing.T) {
	for _, name := range rpmFiles {
		t.Run(name, func(t *testing.T) {
			got := make(map[string]Record)
			for _, p := range install(t, map[string]string{"/var/lib/rpm/" + name: string(rpmFixture(t, name))}) {
				got[p.Name] = p.Record
			}
			if names := strings.Join(slices.Sorted(maps.Keys(got)), " "); names != "extra1 extra2 extra3 extra4 libdemo many" {
				t.Errorf("packages: %s", names)
			}
			want := Record{Name: "libdemo", Version: "1.2-3.el9", Arch: "noarch", Files: unsized("/opt/libdemo/1", "/usr/lib64/libdemo.so.1")}
			if diff := cmp.Diff(want, got["libdemo"]); diff != "" {
				t.Error(diff)
			}
			if n := len(got["many"].Files); n != 201 {
				t.Errorf("many has %d files", n)
			}
		})
	}
}

func TestCircularPageChainEnds(t *testing.T) {
	data := rpmFixture(t, "Packages")
	for at := 0; at < len(data); at += 4096 {
		if data[at+25] == 7 {
			binary.LittleEndian.PutUint32(data[at+16:], uint32(at/4096))
		}
	}
	if _, err := parseRPM(data); err == nil {
		t.Error("no error")
	}
}

func survivesEncoding(t *testing.T, records []Record) {
	decoded, err := Decode(Encode(records))
	if diff := cmp.Diff(records, decoded, cmpopts.EquateEmpty()); err != nil || diff != "" {
		t.Fatal(err, diff)
	}
}

// FuzzText covers every format but rpm's: the path picks the parser.
func FuzzText(f *testing.F) {
	for _, c := range databases {
		for name, content := range c.files {
			f.Add(name, []byte(content))
		}
	}
	f.Add(site+"/o.dist-info/direct_url.json", []byte(`{"url": "file:///a"}`))
	f.Fuzz(func(t *testing.T, name string, data []byte) {
		if parse, _ := ParserFor(name); parse != nil {
			records, _ := parse(data)
			survivesEncoding(t, records)
			Assemble([]Source{{Path: name, Records: records}})
		}
	})
}

// FuzzRPM patches real databases, which are too large to mutate whole.
func FuzzRPM(f *testing.F) {
	var originals [][]byte
	for i, name := range rpmFiles {
		originals = append(originals, rpmFixture(f, name))
		f.Add(uint8(i), uint32(0), []byte{0x10, 0, 0, 0, 0xff, 0xff})
		f.Add(uint8(i), uint32(100), []byte{0x03, 0x10, 0, 0, 0xff, 0xff})
	}
	f.Fuzz(func(t *testing.T, which uint8, cut uint32, patches []byte) {
		data := bytes.Clone(originals[int(which)%len(originals)])
		for ; len(patches) >= 6; patches = patches[6:] {
			copy(data[binary.LittleEndian.Uint32(patches)%uint32(len(data)):], patches[4:6])
		}
		if records, err := parseRPM(data[:len(data)-int(cut%uint32(len(data)))]); err == nil && len(records) > len(data)/24 {
			t.Fatalf("%d packages from %d bytes", len(records), len(data))
		}
	})
}

func FuzzRPMHeader(f *testing.F) {
	_ = ndbBlobs(rpmFixture(f, "Packages.db"), func(header []byte) error {
		if len(header) < 4096 {
			f.Add(header)
		}
		return nil
	})
	f.Fuzz(func(t *testing.T, header []byte) {
		budget := 4 * len(header)
		if r, err := parseRPMHeader(header, &budget); err == nil {
			survivesEncoding(t, []Record{r})
		}
	})
}

func FuzzDecode(f *testing.F) {
	f.Add(Encode([]Record{databases["wheel"].want[0].Record}))
	f.Fuzz(func(t *testing.T, data []byte) {
		if records, err := Decode(data); err == nil {
			survivesEncoding(t, records)
		}
	})
}
