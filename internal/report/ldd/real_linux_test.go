package ldd

import (
	"debug/elf"
	"flag"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/imgcheck/imgcheck/internal/dev/testenv"
	"github.com/imgcheck/imgcheck/internal/host/profile"
)

var rootFS = flag.String("root", "", "an unpacked glibc image for TestAgainstLdd, whose loader it runs (default: a few files of this machine)")

var (
	libraryLine   = regexp.MustCompile(`(?m)^\t(?:(\S+) => )?(not found|/\S+)`)
	undefinedLine = regexp.MustCompile(`(?m)^undefined symbol: ([^\s,]+)(?:, version (\S+))?`)
)

// TestAgainstLdd compares every dynamic ELF file of a root file system with what `ldd -r` says in a chroot.
func TestAgainstLdd(t *testing.T) {
	if os.Geteuid() != 0 {
		testenv.Skip(t, "chroot needs root")
	}
	root := *rootFS
	if root == "" {
		root = smallRoot(t)
	}
	img := open(t, "dir:"+root)
	profiles, err := profile.Parse("cpu", []byte("runtime: none"))
	must(t, err)
	var interpreter string
	if sh, err := img.Tree.Stat("/bin/sh"); err != nil || !sh.IsELF() {
		t.Fatal("the root has no /bin/sh to learn its loader from")
	} else {
		interpreter = sh.ELF().Interpreter
	}
	var files, incomplete, unbound int
	for f := range img.Tree.All() {
		if o := f.ELF(); o == nil || len(o.Needed) == 0 || o.Class != elf.ELFCLASS64 {
			continue
		}
		// This is all that the ldd script does.
		cmd := exec.Command(interpreter, f.Path)
		cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Chroot: root}
		cmd.Env = []string{"LD_TRACE_LOADED_OBJECTS=1", "LD_WARN=yes", "LD_BIND_NOW=yes"}
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Errorf("ldd -r %s: %v\n%s", f.Path, err, out)
			continue
		}
		r, err := Resolve(img, profiles[0], f.Path, nil)
		must(t, err)

		// ldd places the loader out of turn when a library is missing.
		var got, want []string
		for _, m := range libraryLine.FindAllStringSubmatch(string(out), -1) {
			if m[2] != interpreter {
				want = append(want, m[1]+" "+m[2])
			}
		}
		missing := false
		for _, library := range r.Libraries {
			switch {
			case library.Path == nil:
				got, missing = append(got, library.Soname+" not found"), true
			case library.Soname == *library.Path:
				got = append(got, " "+*library.Path)
			case *library.Path != interpreter:
				got = append(got, library.Soname+" "+*library.Path)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: libraries\ngot  %q\nwant %q", f.Path, got, want)
		}

		// It also loses track of the versions that a missing library should have had.
		got, want = nil, nil
		for _, m := range undefinedLine.FindAllStringSubmatch(string(out), -1) {
			if missing {
				m[2] = ""
			}
			want = append(want, strings.TrimSuffix(m[1]+"@"+m[2], "@"))
		}
		for _, symbol := range r.Undefined {
			if missing {
				symbol, _, _ = strings.Cut(symbol, "@")
			}
			got = append(got, symbol)
		}
		slices.Sort(got)
		slices.Sort(want)
		got, want = slices.Compact(got), slices.Compact(want)
		if !slices.Equal(got, want) {
			t.Errorf("%s: undefined symbols\ngot  %q\nwant %q", f.Path, got, want)
		}
		files++
		if missing {
			incomplete++
		}
		if len(want) > 0 {
			unbound++
		}
	}
	t.Logf("%d files, %d with a missing library, %d with undefined symbols", files, incomplete, unbound)
	if files == 0 {
		t.Error("the root holds no dynamic file")
	}
}

// smallRoot copies some programs of this machine with their libraries, but for one.
func smallRoot(t *testing.T) string {
	programs := []string{"/bin/sh", testenv.Need(t, "bash"), testenv.Need(t, "ls"), testenv.Need(t, "tar")}
	out, err := exec.Command(testenv.Need(t, "ldd"), programs...).Output()
	must(t, err)
	for _, m := range libraryLine.FindAllStringSubmatch(string(out), -1) {
		if !strings.HasPrefix(path.Base(m[2]), "libtinfo") {
			programs = append(programs, m[2])
		}
	}
	root := t.TempDir()
	for _, name := range programs {
		data, err := os.ReadFile(name)
		must(t, err)
		must(t, os.MkdirAll(filepath.Dir(root+name), 0o755))
		must(t, os.WriteFile(root+name, data, 0o755))
	}
	return root
}
