package pyast

import (
	"archive/zip"
	"bytes"
	"io"
	"maps"
	"strings"
	"testing"
)

func zipOf(tb testing.TB, members map[string]string) []byte {
	tb.Helper()
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for name, content := range members {
		member, err := w.Create(name)
		if err == nil {
			_, err = io.WriteString(member, content)
		}
		if err != nil {
			tb.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		tb.Fatal(err)
	}
	return out.Bytes()
}

func TestArchive(t *testing.T) {
	archive := zipOf(t, map[string]string{
		"__main__.py": "import a", "p/__init__.py": "", "p/b.pyc": tinyBytecode, "p/__pycache__/c.pyc": tinyBytecode,
		"p/junk.pyc": "junk", "notes.txt": "import a", "bomb.py": strings.Repeat("\n", 1<<20),
	})
	want := map[string]string{"__main__.py": "(Import [:a :])", "p/__init__.py": "", "p/b.pyc": "(Import [:a :])", "bomb.py": "(Invalid)"}
	for _, prefix := range []string{"", "#!/usr/bin/env python3\n"} {
		got := map[string]string{}
		for name, summary := range Archive(SummarizeArchive(append([]byte(prefix), archive...))) {
			got[name] = dump(Decode(summary))
		}
		if !maps.Equal(got, want) {
			t.Errorf("after %q: got %q", prefix, got)
		}
	}
	if SummarizeArchive(zipOf(t, map[string]string{"a.txt": ""})) != nil || SummarizeArchive(archive[:100]) != nil || Archive(Summarize([]byte("a"))) != nil {
		t.Error("what holds no modules passes for an archive")
	}
}

func FuzzArchive(f *testing.F) {
	archive := zipOf(f, map[string]string{"a.py": "import b"})
	f.Add(archive)
	f.Add(SummarizeArchive(archive))
	f.Fuzz(func(t *testing.T, data []byte) {
		Archive(data)
		if summary := SummarizeArchive(data); summary != nil && len(Archive(summary)) == 0 {
			t.Error("the summary has no members")
		}
	})
}
