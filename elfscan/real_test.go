package elfscan

import (
	"bytes"
	"debug/elf"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/imgcheck/imgcheck/internal/dev/testenv"
)

var root = flag.String("root", "", "compare every ELF file under this folder with debug/elf, not a sample of the system's")

// TestAgreesWithDebugELF sets Scan, which reads program headers, against the
// standard library, which reads sections.
func TestAgreesWithDebugELF(t *testing.T) {
	dir, most := "/usr/lib", 150
	if *root != "" {
		dir, most = *root, -1
	}
	compared := 0
	_ = filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if compared == most {
			return fs.SkipAll
		}
		if err == nil && entry.Type().IsRegular() && (most < 0 || strings.Contains(name, ".so")) && compareWithDebugELF(t, name) {
			compared++
		}
		return nil
	})
	if compared == 0 {
		testenv.Skip(t, "no ELF files in "+dir)
	}
	t.Logf("%d files compared", compared)
}

func compareWithDebugELF(t *testing.T, name string) bool {
	file, err := os.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	want, err := elf.NewFile(file)
	if err != nil || want.Type != elf.ET_DYN && want.Type != elf.ET_EXEC {
		return false
	}
	symbols, err := want.DynamicSymbols()
	if err != nil {
		return false
	}
	info, _ := file.Stat()
	o, err := Scan(t.Context(), file, info.Size(), Options{})
	if err != nil || o.Damage != "" {
		t.Errorf("%s: %v %+v", name, err, o)
		return true
	}
	for tag, got := range map[elf.DynTag]string{
		elf.DT_NEEDED: strings.Join(o.Needed, " "), elf.DT_SONAME: o.Soname, elf.DT_RPATH: o.RPath, elf.DT_RUNPATH: o.RunPath,
	} {
		texts, _ := want.DynString(tag)
		equal(t, fmt.Sprint(name, " ", tag), got, strings.Join(texts, " "))
	}
	var got, defined []string
	known := map[Import]bool{}
	for _, s := range symbols {
		bind := elf.ST_BIND(s.Info)
		known[Import{Name: s.Name, Version: s.Version, File: s.Library, Weak: bind == elf.STB_WEAK, Copy: s.Section != elf.SHN_UNDEF}] = true
		if s.Section != elf.SHN_UNDEF && bind != elf.STB_LOCAL && elf.ST_VISIBILITY(s.Other) != elf.STV_HIDDEN {
			defined = append(defined, fmt.Sprint(s.Name, "@", s.Version, s.VersionIndex.IsHidden()))
		}
	}
	for e := range o.Exports() {
		got = append(got, fmt.Sprint(e.Name, "@", e.Version, e.Hidden))
		if !o.Defines(e.Name) {
			t.Errorf("%s: %s is listed but not found", name, e.Name)
		}
	}
	slices.Sort(got)
	slices.Sort(defined)
	if !slices.Equal(got, defined) {
		t.Errorf("%s: %d exports differ from debug/elf's %d", name, len(got), len(defined))
	}
	for _, i := range o.Imports {
		i.Lazy = false
		if !known[i] {
			t.Errorf("%s: debug/elf has no import %+v", name, i)
		}
	}
	return true
}

func run(t *testing.T, program string, args ...string) {
	t.Helper()
	out, err := exec.Command(testenv.Need(t, program), args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, out)
	}
}

// compile builds a shared library without a C library, and returns its path.
func compile(t *testing.T, compiler, source string, flags ...string) string {
	t.Helper()
	name := filepath.Join(t.TempDir(), "x")
	if err := os.WriteFile(name+".c", []byte(source), 0o644); err != nil {
		t.Fatal(err)
	}
	run(t, compiler, append([]string{"-shared", "-fPIC", "-nostdlib", "-fno-stack-protector", "-o", name, name + ".c"}, flags...)...)
	return name
}

func read(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

const armCompiler = "aarch64-linux-gnu-gcc"

func TestLinkersAndEditors(t *testing.T) {
	const source = `
		extern int data, called(void), pointed(void), optional(void) __attribute__((weak));
		int (*pointer)(void) = pointed;
		__thread int local __attribute__((tls_model("initial-exec")));
		__attribute__((visibility("hidden"))) const char *hidden(void) { return "libplugin.so.2"; }
		int f(void) { return data + called() + pointed() + !optional; }`
	check := func(t *testing.T, file []byte) {
		o := scan(t, file)
		equal(t, "damage", o.Damage, "")
		equal(t, "imports", o.Imports, []Import{{Name: "called", Lazy: true}, {Name: "data"}, {Name: "optional", Weak: true}, {Name: "pointed"}})
		equal(t, "definitions", []bool{o.Defines("f"), o.Defines("local"), o.Defines("hidden"), o.Defines("called")}, []bool{true, true, false, false})
		equal(t, "library names", o.LibraryNames, []string{"libplugin.so.2"})
	}
	for _, command := range [][]string{
		{"gcc", "-Wl,--hash-style=gnu"}, {"gcc", "-Wl,--hash-style=sysv"}, {"gcc", "-m32"}, {armCompiler}, {armCompiler, "-mbig-endian"},
	} {
		t.Run(strings.Join(command, " "), func(t *testing.T) { check(t, read(t, compile(t, command[0], source, command[1:]...))) })
	}
	t.Run("no sections", func(t *testing.T) {
		check(t, withoutSections(read(t, compile(t, "gcc", source, "-Wl,-soname,libx.so"))))
	})
	t.Run("patchelf", func(t *testing.T) {
		name, path := compile(t, "gcc", source), strings.Repeat("/long", 2000)
		run(t, "patchelf", "--set-rpath", path, name)
		run(t, "patchelf", "--add-needed", "libadded.so", name)
		check(t, read(t, name))
		o := scan(t, read(t, name))
		equal(t, "added names", append(o.Needed, o.RunPath), []string{"libadded.so", path})
	})
	t.Run("debug data is not kept", func(t *testing.T) {
		file := read(t, compile(t, "gcc", source+`__asm__(".section .debug_x,\"\"\n.zero 8000000\n.text");`))
		setTempDir(t, filepath.Join(t.TempDir(), "absent"))
		o, err := Scan(t.Context(), bytes.NewReader(file), int64(len(file)), Options{MemoryLimit: 2 << 20})
		if err != nil || !o.Defines("f") {
			t.Errorf("error %v", err)
		}
	})
	t.Run("a file of debug data", func(t *testing.T) {
		name := compile(t, "gcc", source, "-g")
		run(t, "objcopy", "--only-keep-debug", name)
		o := scan(t, read(t, name))
		equal(t, "damage and dynamic", fmt.Sprint(o.Damage, o.Dynamic), "false")
	})
}

func TestRelocatableGPUCodeIsLeftOut(t *testing.T) {
	var list strings.Builder
	for _, b := range container(entry{kind: entryCubin, sm: 80}) {
		fmt.Fprintf(&list, "%d,", b)
	}
	for section, want := range map[string]int{".nv_fatbin": 1, "__nv_relfatbin": 0} {
		source := fmt.Sprintf(`const unsigned char code[] __attribute__((aligned(8), section(%q))) = {%s};`, section, &list)
		equal(t, section, len(scan(t, read(t, compile(t, "gcc", source))).FatBinaries), want)
	}
}

func TestVersionConstants(t *testing.T) {
	const source = `
		void trace(long);
		long cublasLtGetVersion(void) { trace(16); return 111003; }
		long cudnnGetVersion(void) { trace(65536); trace(3009); return 91001; }
		int getInferLibVersion(int which) { if (which) trace(8601); return 8503; } /* ambiguous */
		int ncclGetVersion(int *v) { if (!v) return 4; *v = 22703; return 0; }
		int nvrtcVersion(int *major, int *minor) { if (!major || !minor) return 3; *major = 12; *minor = 6; return 0; }

		/* what gives a static CUDA runtime away */
		const char *driver(void) { return "libcuda.so.1"; }
		const char *message(void) { return "CUDA driver version is insufficient for CUDA runtime version"; }
		__attribute__((visibility("hidden"))) int inner(int *v) { if (__builtin_expect(!v, 0)) return 1; *v = 12090; return 0; }`
	for _, command := range [][]string{{"gcc", "-O2"}, {"gcc", "-O2", "-fcf-protection"}, {armCompiler, "-O2"}} {
		t.Run(strings.Join(command, " "), func(t *testing.T) {
			o := scan(t, read(t, compile(t, command[0], source, append(command[1:], "-s")...)))
			equal(t, "static runtime", o.StaticCUDARuntime, true)
			equal(t, "constants", o.Constants, map[string]uint64{
				"cublasLtGetVersion": 111003, "cudnnGetVersion": 91001, "ncclGetVersion": 22703, "nvrtcVersion": 12060, "cudaRuntimeGetVersion": 12090,
			})
		})
	}
}
