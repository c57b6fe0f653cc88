package layer

import (
	"archive/zip"
	"bytes"
	"strings"
	"testing"

	"github.com/imgcheck/imgcheck/internal/dev/testimage"
)

func library(tb testing.TB, description string) string {
	tb.Helper()
	e, err := testimage.ParseELF(description)
	if err != nil {
		tb.Fatal(err)
	}
	return string(e.Bytes())
}

// bytecode is a module of Python 3.12 with no instructions.
var bytecode = "\xcb\r\r\n" + strings.Repeat("\x00", 12) + "c" + strings.Repeat("\x00", 20) + "NNNNNNNN\x00\x00\x00\x00NN"

func zipOf(tb testing.TB, member string) string {
	tb.Helper()
	var out strings.Builder
	w := zip.NewWriter(&out)
	if _, err := w.Create(member); err != nil || w.Close() != nil {
		tb.Fatal("writing a zip file: ", err)
	}
	return out.String()
}

func TestWhatIsKept(t *testing.T) {
	const none = "(none)"
	long := "#!/bin/sh\n" + strings.Repeat("x", maxScript)
	for _, c := range []struct {
		name, content, text, head string
		python                    bool
	}{
		{name: "run", content: "#!/bin/sh\nexec x\n", text: "#!/bin/sh\nexec x\n", head: "#!/bin/sh\n"},
		{name: "installer.sh", content: long, text: none, head: "#!/bin/sh\n"},
		{name: "tool*", content: "#!/usr/bin/perl -w\n1;", text: none, head: "#!/usr/bin/perl -w\n"},
		{name: "cli*", content: "#!/usr/bin/env python3\nimport a", text: none, head: "#!/usr/bin/env python3\n", python: true},
		{name: "long*", content: "#!/bin/sh\n'''exec' /p \"$0\"\n' '''\n", text: "#!/bin/sh\n'''exec' /p \"$0\"\n' '''\n", head: "#!/bin/sh\n", python: true},
		{name: "m.py", content: "x = 1", text: none, python: true},
		{name: "__init__.py", python: true},
		{name: "p/__init__.pyi", content: "from . import a", text: none, python: true},
		{name: "p/a.pyi", content: "from . import a", text: none},
		{name: "a.pyc", content: bytecode, text: none, python: true},
		{name: "__pycache__/a.pyc", content: bytecode, text: none},
		{name: "junk.pyc", content: "junk", text: none},
		{name: "a.egg", content: zipOf(t, "a.py"), text: none, python: true},
		{name: "data.zip", content: zipOf(t, "a.csv"), text: none},
		{name: "app*", content: "#!/bin/python\n" + zipOf(t, "__main__.py"), text: none, head: "#!/bin/python\n", python: true},
		{name: "v/bin/activate", content: "PATH=/v/bin", text: "PATH=/v/bin"},
		{name: "app/.env", content: "KEY=k\nexport LD_LIBRARY_PATH=/l\n", text: "export LD_LIBRARY_PATH=/l\n"},
		{name: "etc/passwd", content: "root:hash:0:0::/root:/bin/sh\n", text: "root:x:0:0::/root:/bin/sh\n"},
		{name: "a.pth", content: "/src\n", text: "/src\n"},
		{name: "weights.pth", content: "PK\x03\x04\x00", text: none},
		{name: "usr/lib/mesa/alt.conf", content: "# GL\n/usr/lib/mesa\n", text: "/usr/lib/mesa\n"},
		{name: "libx.so.1", content: "libx.so.1.2", text: none, head: "libx.so.1.2"},
		{name: "model.bin", content: "ftrt\x00\x01", text: none, head: "ftrt\x00\x01"},
		{name: "yolo.engine", content: "\x2c\x01\x00\x00{" + strings.Repeat(" ", 298) + "}ftrt\x00\x01", text: none, head: "ftrt\x00\x01"},
	} {
		f := stat(t, imageOf(t, tarOf(t, c.name+"="+c.content)), strings.TrimSuffix(c.name, "*"))
		text, kept := f.Text()
		if !kept {
			text = []byte(none)
		}
		if _, python := f.Python(); string(text) != c.text || string(f.Head()) != c.head || python != c.python {
			t.Errorf("%s: text %.80q, head %q, python %v", c.name, text, f.Head(), python)
		}
	}
}

func TestSecretsAreNotKept(t *testing.T) {
	const secret = "hunter2-hunter2"
	pack, err := scanBytes(t, tarOf(t,
		"app/.env*=TOKEN="+secret, "app/prod.env=TOKEN="+secret, "etc/environment=TOKEN="+secret, "etc/shadow=root:"+secret,
		"etc/passwd=root:"+secret+":0:0", "root/.ssh/id_rsa*="+secret, "root/.netrc="+secret, "etc/pip.conf=index-url = https://u:"+secret+"@host",
		"etc/supervisord.conf=[program:a]\npassword="+secret, "app/settings.py=PASSWORD = '"+secret+"'",
		"s/a.dist-info/direct_url.json="+`{"url": "https://u:`+secret+`@host/a.whl"}`,
		"s/a.dist-info/METADATA=Name: a\nRequires-Dist: b @ https://"+secret+"@host/b",
		"conda-meta/a.json="+`{"name": "a", "url": "https://host/t/`+secret+`/a"}`,
	), NewBudget(roomy, keeper))
	if err != nil {
		t.Fatal(err)
	}
	kept := pack.encodeIndex()
	for _, b := range pack.blocks {
		data, err := decompress(b.compressed, b.size)
		if err != nil {
			t.Fatal(err)
		}
		kept = append(kept, data...)
	}
	if !bytes.Contains(kept, []byte("root:x:0:0")) || bytes.Contains(kept, []byte(secret)) {
		t.Errorf("kept: %q", kept)
	}
}

func TestSummary(t *testing.T) {
	image := imageOf(t, tarOf(t, "x="+library(t, "soname libx.so\nneeds liba.so\ndefines PyInit_x\nfatbin sm_75\nkernel 5.4.0\ncpu-level 3"), "cut=\x7fELF\x02"))
	s := stat(t, image, "x").Summary()
	if s.Soname != "libx.so" || len(s.Needed) != 1 || !s.PythonInit || !s.GPUCode || s.MinKernel != "5.4.0" || s.CPULevel != 3 || s.Program || s.Damaged {
		t.Errorf("%+v", s)
	}
	if cut := stat(t, image, "cut"); !cut.Summary().Damaged || cut.ELF().Damage == "" {
		t.Error("a malformed ELF file should be a fact about that file")
	}
}
