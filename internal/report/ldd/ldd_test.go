package ldd

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/imgcheck/imgcheck/inspect"
	"github.com/imgcheck/imgcheck/internal/dev/testimage"
	"github.com/imgcheck/imgcheck/internal/host"
	"github.com/imgcheck/imgcheck/internal/image/facts"
)

const example = `
-- base debian --
-- config --
WorkingDir: /app
User: nobody
-- /root/libprivate.so elf --
-- /app/private.so elf --
rpath /root
needs libprivate.so
-- /app/ext.so elf --
runpath $ORIGIN/lib
needs liba.so libgone.so.1 libempty.so libcuda.so.1 libc.so.6
uses PyType_Ready cuInit new@GLIBC_2.38
-- /app/lib/liba.so elf --
needs libb.so libc.so.6
-- /app/lib/libb.so elf --
-- /app/lib/libempty.so --
-- /app/lib/libgone.so.1 elf --
class 32
-- /app/odd.so elf --
needs lib` + "\x1b" + `[2J.so
-- /app/run.sh --
#!/bin/sh
-- /app/dangling.so -> gone --
-- /app/arm.so elf --
machine arm64
`

func open(t *testing.T, reference string) *facts.Image {
	image, err := inspect.Open(t.Context(), reference, inspect.Options{NoCache: true})
	must(t, err)
	return (*facts.Handle)(image).Image()
}

func exampleImage(t *testing.T) *facts.Image {
	built, err := testimage.Parse(txtar.Parse([]byte(example)))
	must(t, err)
	dir := t.TempDir()
	must(t, built.WriteLayout(dir))
	return open(t, "oci:"+dir)
}

func TestText(t *testing.T) {
	img := exampleImage(t)
	for name, want := range map[string]string{
		"ext.so": `/app/ext.so
├── liba.so => /app/lib/liba.so (runpath)
│   └── libb.so => not found
│       searched /etc/ld.so.cache (ld.so.cache)
│       searched /lib/x86_64-linux-gnu, /usr/lib/x86_64-linux-gnu, /lib, /usr/lib (default)
├── libgone.so.1 => not found
│   skipped /app/lib/libgone.so.1: wrong ELF class
│   searched /app/lib (runpath)
│   searched /etc/ld.so.cache (ld.so.cache)
│   searched /lib/x86_64-linux-gnu, /usr/lib/x86_64-linux-gnu, /lib, /usr/lib (default)
├── libempty.so => /app/lib/libempty.so cannot be loaded
├── libcuda.so.1 => /usr/lib/x86_64-linux-gnu/libcuda.so.1 (ld.so.cache, from the host)
└── libc.so.6 => /lib/x86_64-linux-gnu/libc.so.6 (ld.so.cache)
    └── ld-linux-x86-64.so.2 => /lib64/ld-linux-x86-64.so.2 (interpreter)

/app/lib/libempty.so: file too short
/lib/x86_64-linux-gnu/libc.so.6: version ` + "`GLIBC_2.38'" + ` not found (required by /app/ext.so)

undefined in /app/ext.so:
    PyType_Ready
    new@GLIBC_2.38
`,
		"private.so": "/app/private.so\n└── libprivate.so => not found\n    skipped /root/libprivate.so: permission denied\n",
		"ldconfig":   "/usr/sbin/ldconfig\n    needs no library\n",
		"odd.so":     "/app/odd.so\n└── lib\\x1b[2J.so => not found\n",
	} {
		r, err := Resolve(img, host.Any(), name, nil)
		must(t, err)
		if got := r.Text(false); !strings.HasPrefix(got, want) {
			t.Errorf("got:\n%s\nwant it to start with:\n%s", got, want)
		}
	}
}

func TestJSON(t *testing.T) {
	r, err := Resolve(exampleImage(t), host.Any(), "/app/lib/liba.so", []string{"LD_LIBRARY_PATH=lib", "LD_PRELOAD=libnone.so"})
	must(t, err)
	got, err := json.Marshal(r)
	must(t, err)
	want := `{"schema":1,"path":"/app/lib/liba.so","libraries":[` +
		`{"soname":"libnone.so","path":null,"needed_by":"/app/lib/liba.so","found_by":""},` +
		`{"soname":"libb.so","path":"/app/lib/libb.so","needed_by":"/app/lib/liba.so","found_by":"LD_LIBRARY_PATH"},` +
		`{"soname":"libc.so.6","path":"/lib/x86_64-linux-gnu/libc.so.6","needed_by":"/app/lib/liba.so","found_by":"ld.so.cache"},` +
		`{"soname":"ld-linux-x86-64.so.2","path":"/lib64/ld-linux-x86-64.so.2","needed_by":"/lib/x86_64-linux-gnu/libc.so.6","found_by":"interpreter"}` +
		`],"undefined":[],"problems":[],"not_checked":[]}`
	if string(got) != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestRefusals(t *testing.T) {
	img := exampleImage(t)
	for name, want := range map[string]string{
		"/lib/libb.so":  "it has /app/lib/libb.so",
		"/home/me/x.so": "give a path inside the image",
		"dangling.so":   "is a link to gone",
		"/app":          "is a folder",
		"run.sh":        "is a script",
		"/etc/passwd":   "is not an ELF",
		"arm.so":        "is built for EM_AARCH64",
	} {
		if _, err := Resolve(img, host.Any(), name, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
