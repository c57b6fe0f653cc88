package jvm

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/imgcheck/imgcheck/internal/dev/testimage"
)

func zipOf(tb testing.TB, members map[string][]byte) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for name, data := range members {
		w, err := archive.Create(name)
		if err == nil {
			_, err = w.Write(data)
		}
		if err != nil {
			tb.Fatal(err)
		}
	}
	if err := archive.Close(); err != nil {
		tb.Fatal(err)
	}
	return out.Bytes()
}

func sectionOf(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

func TestAJarThatUnpacksToFarMoreIsRefused(t *testing.T) {
	zeros := make([]byte, maxClass)
	data := zipOf(t, map[string][]byte{"A.class": zeros, "B.class": zeros, "C.class": zeros})
	if _, err := readJar(t.Context(), sectionOf(data)); !errors.Is(err, errInflation) {
		t.Errorf("got %v", err)
	}
}

func TestAClassKeepsNoOtherText(t *testing.T) {
	c := readClass(testimage.Class("string jdbc:sqlite:a.db?password=hunter2\nloads own\nuses java/lang/String"))
	if !slices.Equal(c.Databases, []string{"sqlite"}) || !slices.Equal(c.Libraries, []string{"own"}) || c.Uses != nil {
		t.Errorf("got %+v", c)
	}
}

func FuzzReadClass(f *testing.F) {
	f.Add(testimage.Class("uses a/B\nloads c\nstring jdbc:d:"))
	f.Fuzz(func(_ *testing.T, data []byte) { readClass(data) })
}

func FuzzReadJar(f *testing.F) {
	inner := zipOf(f, map[string][]byte{"a/B.class": nil, "lib.so": []byte("\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x03\x00\x3e\x00")})
	f.Add(zipOf(f, map[string][]byte{"META-INF/MANIFEST.MF": []byte("Main-Class: Ma\r\n in\r\n"), "Main.class": testimage.Class("loads c"), "lib/a.jar": inner}))
	f.Fuzz(func(t *testing.T, data []byte) {
		if read, err := readJar(t.Context(), sectionOf(data)); err == nil && read != nil && !slices.IsSorted(read.Packages) {
			t.Error(read.Packages)
		}
	})
}
