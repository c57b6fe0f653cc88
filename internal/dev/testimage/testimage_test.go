package testimage

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"github.com/rogpeppe/go-internal/txtar"
)

const library = `
soname libx.so.1
needs liba.so libc.so.6
runpath $ORIGIN/../lib
defines f g@V2
defines-old g@V1
uses h puts@GLIBC_2.2.5
uses-data d@A_1
kernel 3.2.0
cpu-level 3
returns nvrtcVersion 11010
fatbin sm_75 compute_80:8.8
note .note.test "Some Owner" {"a": 1}
`

func TestStandardLibraryReadsELF(t *testing.T) {
	for _, m := range machines {
		t.Run(m.name, func(t *testing.T) {
			description, err := ParseELF(library + "machine " + m.name)
			must(t, err)
			f, err := elf.NewFile(bytes.NewReader(description.Bytes()))
			must(t, err)
			if f.Class != m.class || machines[f.Machine].name != m.name {
				t.Errorf("header is for %v, %v", f.Class, f.Machine)
			}
			needed, err := f.ImportedLibraries()
			must(t, err)
			symbols, err := f.DynamicSymbols()
			must(t, err)
			got := needed
			for _, s := range symbols {
				got = append(got, s.Name+"@"+s.Version+"/"+s.Library)
			}
			want := []string{"liba.so", "libc.so.6", "h@/", "puts@GLIBC_2.2.5/libc.so.6", "d@A_1/liba.so", "f@/", "g@V2/", "g@V1/", "nvrtcVersion@/"}
			if !slices.Equal(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
			if f.Section(".nv_fatbin") == nil || f.Section(".note.test") == nil {
				t.Error("a section is missing")
			}
		})
	}
}

func TestLayers(t *testing.T) {
	image, err := Parse(txtar.Parse([]byte(`
-- base debian --
-- config --
Cmd: [python3, /app/main.py]
-- /lib/liba.so.1.2 elf --
soname liba.so.1
-- ldconfig --
-- history ENV A=b --
-- layer RUN pip install x --
-- /site/x/__init__.py --
-- wheel /site x 1.0 --
-- /bin/bash remove --
-- want --
ignored
`)))
	must(t, err)
	dir := t.TempDir()
	must(t, image.WriteLayout(dir))
	index, err := layout.ImageIndexFromPath(dir)
	must(t, err)
	must(t, validate.Index(index))
	layers, err := image.V1().Layers()
	must(t, err)
	var got []string
	for _, layer := range layers[1:] {
		r, err := layer.Uncompressed()
		must(t, err)
		var names []string
		for entries := tar.NewReader(r); ; {
			header, err := entries.Next()
			if err == io.EOF {
				break
			}
			must(t, err)
			if !strings.Contains(header.Name, "dist-info") {
				names = append(names, header.Name)
			}
		}
		got = append(got, strings.Join(names, " "))
	}
	want := []string{"usr/lib/liba.so.1.2 usr/lib/liba.so.1 etc/ld.so.cache", "site/ site/x/ site/x/__init__.py usr/bin/.wh.bash"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"-- /x elf --\nsonme a\n":        `"sonme a": unknown statement`,
		"-- /x elf --\nfatbin 75\n":      "is not like sm_75",
		"-- /x mdoe=644 --\n":            "unknown option",
		"-- config --\nCommand: [a]\n":   "unknown field",
		"-- /x --\n-- base alpine --\n":  "must come before",
		"-- base debian --\nglibc new\n": "is not like 2.36",
	} {
		if _, err := Parse(txtar.Parse([]byte(text))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParseELF(f *testing.F) {
	f.Add(library)
	f.Add("program\nmachine 386\nuses-copy d\ntruncate 99")
	f.Fuzz(func(t *testing.T, text string) {
		description, err := ParseELF(text)
		if err == nil && description.Truncate == 0 && !bytes.HasPrefix(description.Bytes(), []byte(elf.ELFMAG)) {
			t.Error("no ELF file came out")
		}
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
