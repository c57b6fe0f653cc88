package elfscan

import (
	"bytes"
	"context"
	"debug/elf"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/imgcheck/imgcheck/internal/dev/testimage"
)

// build writes the ELF file that testimage's statements describe.
func build(tb testing.TB, statements ...string) []byte {
	tb.Helper()
	file, err := testimage.ParseELF(strings.Join(statements, "\n"))
	if err != nil {
		tb.Fatal(err)
	}
	return file.Bytes()
}

func scan(tb testing.TB, file []byte) *Object {
	tb.Helper()
	o, err := Scan(tb.Context(), bytes.NewReader(file), int64(len(file)), Options{})
	if err != nil {
		tb.Fatal(err)
	}
	return o
}

func equal[T any](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if !reflect.DeepEqual(got, want) {
		tb.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func setTempDir(t *testing.T, dir string) {
	t.Setenv("TMPDIR", dir)
	t.Setenv("TMP", dir)
}

func withoutSections(file []byte) []byte {
	file = bytes.Clone(file)
	clear(file[40:48]) // e_shoff
	clear(file[60:64]) // e_shnum, e_shstrndx
	return file
}

var richLibrary = []string{
	"soname libx.so.1", "needs liba.so libc.so.6", "runpath $ORIGIN:/opt/lib", "filter libf.so", "auxiliary libaux.so",
	"versions X_1 X_2", "defines f@X_2 PyInit_x", "defines-old f@X_1",
	"uses g malloc@GLIBC_2.2.5", "uses-data d", "uses-weak w", "exec-stack", "kernel 5.4.0",
	"string libplugin.so.3", "string numpy._core._multiarray_umath",
	`note .note.cuda.fwd_compatibility "NVIDIA Corporation" {"driver":[535]}`,
	"fatbin sm_75 sm_90a:zstd compute_80:8.8", "fatbin sm_75 sm_90a:zstd compute_80:8.8", "embedded-fatbin sm_100f",
}

func TestFacts(t *testing.T) {
	for _, machine := range [][]string{{"machine amd64"}, {"machine arm64"}, {"machine 386", "class 32"}, {"machine arm", "class 32"}} {
		t.Run(machine[0], func(t *testing.T) {
			o := scan(t, build(t, append(machine, richLibrary...)...))
			equal(t, "names", []string{o.Damage, o.Soname, o.RPath, o.RunPath, o.MinKernel, o.ForwardCompat},
				[]string{"", "libx.so.1", "", "$ORIGIN:/opt/lib", "5.4.0", `{"driver":[535]}`})
			equal(t, "lists", [][]string{o.Needed, o.Filters, o.Auxiliaries, o.VersionDefs, o.LibraryNames, o.NumPyModules}, [][]string{
				{"liba.so", "libc.so.6"}, {"libf.so"}, {"libaux.so"}, {"libx.so.1", "X_1", "X_2"}, {"libplugin.so.3"}, {"numpy._core._multiarray_umath"},
			})
			equal(t, "flags", []bool{o.Dynamic, o.HasRunPath, o.ExecStack, o.BindNow}, []bool{true, true, true, false})
			equal(t, "version needs", o.VersionNeeds, []VersionNeed{{File: "libc.so.6", Name: "GLIBC_2.2.5"}})
			equal(t, "imports", o.Imports, []Import{
				{Name: "d"}, {Name: "g", Lazy: true}, {Name: "malloc", Version: "GLIBC_2.2.5", File: "libc.so.6", Lazy: true}, {Name: "w", Weak: true},
			})
			hidden := map[string]bool{}
			for export := range o.Lookup("f") {
				hidden[export.Version] = export.Hidden
			}
			equal(t, "versions of f", hidden, map[string]bool{"X_1": true, "X_2": false})
			equal(t, "defines g", o.Defines("g"), false)
		})
	}
}

func TestProgram(t *testing.T) {
	o := scan(t, build(t, "interpreter /lib/ld.so", "needs libc.so.6", "uses-copy environ", "bind-now", "cpu-level 3"))
	equal(t, "interpreter", o.Interpreter, "/lib/ld.so")
	equal(t, "imports", o.Imports, []Import{{Name: "environ", Copy: true}})
	equal(t, "bind now", o.BindNow, true)
	equal(t, "CPU level", o.CPULevel, 3)
}

// large returns a library of several windows, with facts all through it.
func large(tb testing.TB) []byte {
	statements := slices.Clone(richLibrary)
	for i := range 3000 {
		statements = append(statements, fmt.Sprintf("defines _ZN9namespace%dfunction\nfatbin sm_%d", i, 70+i%5))
		if i%10 == 0 {
			statements = append(statements, fmt.Sprintf("string libname%d.so\nstring %s", i, strings.Repeat("-", 997)))
		}
	}
	return build(tb, statements...)
}

func TestSameFactsHoweverRead(t *testing.T) {
	file := large(t)
	want := scan(t, file)
	equal(t, "library names", len(want.LibraryNames), 301)
	for name, wrap := range map[string]func(io.Reader) io.Reader{
		"whole": func(r io.Reader) io.Reader { return r }, "bytewise": iotest.OneByteReader, "halves": iotest.HalfReader, "early EOF": iotest.DataErrReader,
	} {
		for _, limit := range []int64{1, 4099, 200 << 10, 1 << 30} {
			dir := t.TempDir()
			setTempDir(t, dir)
			got, err := Scan(t.Context(), wrap(bytes.NewReader(file)), int64(len(file)), Options{MemoryLimit: limit})
			if err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%s with %d bytes of memory: other facts, or error %v", name, limit, err)
			}
			if left, _ := os.ReadDir(dir); len(left) > 0 {
				t.Errorf("%s was left behind", left[0].Name())
			}
		}
	}
}

func TestFailuresAreNotDamage(t *testing.T) {
	file := large(t)
	size, broken := int64(len(file)), errors.New("connection reset")
	if _, err := Scan(t.Context(), io.MultiReader(bytes.NewReader(file[:size/2]), iotest.ErrReader(broken)), size, Options{}); !errors.Is(err, broken) {
		t.Errorf("broken stream: %v", err)
	}
	if _, err := Scan(t.Context(), bytes.NewReader(file[:size/2]), size, Options{}); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("short stream: %v", err)
	}
	setTempDir(t, filepath.Join(t.TempDir(), "absent"))
	if _, err := Scan(t.Context(), bytes.NewReader(file), size, Options{MemoryLimit: 1}); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("no temporary folder: %v", err)
	}
	if _, err := Scan(t.Context(), bytes.NewReader(file), size, Options{MaxSymbols: 1000}); !errors.Is(err, ErrLimit) {
		t.Errorf("too many symbols: %v", err)
	}
}

func TestCancellation(t *testing.T) {
	file := large(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Scan(ctx, bytes.NewReader(file), int64(len(file)), Options{}); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

// withTag returns a 64-bit file with another value in an entry of its dynamic section.
func withTag(t *testing.T, file []byte, tag elf.DynTag, value uint64) []byte {
	parsed, err := elf.NewFile(bytes.NewReader(file))
	if err != nil {
		t.Fatal(err)
	}
	at := int(parsed.Section(".dynamic").Offset)
	for elf.DynTag(binary.LittleEndian.Uint64(file[at:])) != tag {
		at += 16
	}
	file = bytes.Clone(file)
	binary.LittleEndian.PutUint64(file[at+8:], value)
	return file
}

// The loader never reads DT_STRSZ.
func TestAWrongStringTableSizeChangesNothing(t *testing.T) {
	file := build(t, append(slices.Repeat([]string{"string " + strings.Repeat("-", 1<<10)}, 1<<11), richLibrary...)...)
	want := scan(t, file)
	for _, size := range []uint64{0, 5, 3 << 19, 1 << 40} {
		got, err := Scan(t.Context(), bytes.NewReader(withTag(t, file, elf.DT_STRSZ, size)), int64(len(file)), Options{MaxSymbols: 100})
		if err != nil {
			t.Fatalf("%d: %v", size, err)
		}
		equal(t, "names", []string{got.Damage, got.Soname}, []string{"", want.Soname})
		equal(t, "imports", got.Imports, want.Imports)
	}
}

func TestDamage(t *testing.T) {
	file := build(t, richLibrary...)
	patched := func(offset int, with ...byte) []byte {
		b := bytes.Clone(file)
		copy(b[offset:], with)
		return b
	}
	for want, b := range map[string][]byte{
		"file too short: it has 0 bytes":                    nil,
		"file too short: it has 40 bytes":                   file[:40],
		"invalid ELF header":                                patched(1, 'X'),
		"invalid ELF class 7":                               patched(elf.EI_CLASS, 7),
		"ELF file version ident does not match current one": patched(elf.EI_VERSION, 2),
		"nonzero padding in e_ident":                        patched(elf.EI_PAD+1, 1),
		"ELF file's phentsize not the expected size":        patched(54, 48),
		"object file has no loadable segments":              patched(56, 0, 0),
		"truncated: the file ends at byte 100":              file[:100],
		"truncated: the file has 1000 bytes":                file[:1000],
		"the symbol table lies outside":                     withTag(t, file, elf.DT_SYMTAB, 1<<40),
		"a relocation table lies outside":                   withTag(t, file, elf.DT_PLTRELSZ, 1<<62),
		"DT_PLTREL":                                         withTag(t, file, elf.DT_PLTREL, uint64(elf.DT_REL)),
		"DT_RELAENT":                                        withTag(t, file, elf.DT_RELAENT, 16),
		"a name lies outside the string table":              withTag(t, file, elf.DT_NEEDED, 1<<30),
	} {
		if got := scan(t, b).Damage; !strings.HasPrefix(got, want) {
			t.Errorf("damage is %q, want %q", got, want)
		}
	}
	equal(t, "machine of a file that is too short", scan(t, file[:40]).Machine, elf.EM_X86_64)
}

// AppImage keeps its mark in the padding, and packers spoil the rest.
func TestTheKernelIgnoresAProgramsIdentity(t *testing.T) {
	for _, offset := range []int{elf.EI_VERSION, elf.EI_PAD + 3, 20} {
		file := build(t, "interpreter /lib/ld.so", "needs libc.so.6")
		file[offset] = 7
		o := scan(t, file)
		equal(t, "damage and needs", append(o.Needed, o.Damage), []string{"libc.so.6", ""})
	}
}

func TestTruncationIsDamageOnlyWithinSegments(t *testing.T) {
	file := build(t, richLibrary...)
	whole := scan(t, file)
	last := whole.Segments[len(whole.Segments)-1]
	for size := 0; size < len(file); size += 7 {
		o := scan(t, file[:size])
		if sound := uint64(size) >= last.Offset+last.FileSize; sound != (o.Damage == "") || sound && !reflect.DeepEqual(o.Imports, whole.Imports) {
			t.Fatalf("at %d of %d bytes: damage %q, imports %v", size, len(file), o.Damage, o.Imports)
		}
	}
}

func TestRelocatableFileIsHeaderOnly(t *testing.T) {
	equal(t, "facts", scan(t, build(t, "type rel", "defines f")), &Object{Class: elf.ELFCLASS64, Data: elf.ELFDATA2LSB, Machine: elf.EM_X86_64, Type: elf.ET_REL})
}

func TestLibraryNames(t *testing.T) {
	for text, want := range map[string]string{
		"\x00libcudnn_ops.so.9\x00":        "libcudnn_ops.so.9",
		"\x00/usr/lib/libGL.so.1\x00":      "libGL.so.1",
		"\x00libnvrtc.so.%d.%d\x00":        "libnvrtc.so.%d.%d",
		"\x00libcublas.so.\x00":            "libcublas.so.",
		"\x80\x3flibcuda.so\x00":           "libcuda.so",
		"\x80Alibcuda.so\x00":              "libcuda.so",
		"\x00cannot load libcuda.so.1\x00": "",
		"\x00libcuda.so.1 is missing\x00":  "",
		"\x00zlib.so\x00":                  "",
		"\x00libvirt.socket\x00":           "",
		"\x00libx.so":                      "",
	} {
		equal(t, fmt.Sprintf("%q", text), string(libraryNameAt([]byte(text), strings.Index(text, ".so"))), want)
	}
}

func seeds(tb testing.TB) [][]byte {
	return [][]byte{
		build(tb, richLibrary...),
		withoutSections(build(tb, richLibrary...)),
		build(tb, append([]string{"machine 386", "class 32"}, richLibrary...)...),
		build(tb, "soname libcudart.so.12", "returns nvrtcVersion 11010", "returns ncclGetVersion 22703", "cpu-level 2"),
		build(tb, "machine arm64", "soname ld-linux.so", "string /lib", "returns nvrtcVersion 11010"),
	}
}

// checkAnyFile holds for all bytes: they give facts, which survive their encoding.
func checkAnyFile(t *testing.T, file []byte) {
	o := scan(t, file)
	equal(t, "decoded facts", roundTrip(t, o), o)
	for export := range o.Exports() {
		if !o.Defines(export.Name) {
			t.Errorf("%q is listed but not found", export.Name)
		}
	}
}

var mutations = flag.Int("mutations", 1000, "how many damaged copies of each seed file to scan")

func TestMutatedFiles(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, seed := range seeds(t) {
		var used []int // padding is not worth changing
		for i := 0; i+8 <= len(seed); i += 2 {
			if binary.LittleEndian.Uint64(seed[i:]) != 0 {
				used = append(used, i)
			}
		}
		for range *mutations {
			file := bytes.Clone(seed)
			for range 1 + random.IntN(3) {
				values := []uint64{0, 1, 1 << 31, 1 << 63, 1<<64 - 1, 1<<64 - 16, random.Uint64N(uint64(len(file))), random.Uint64()}
				value := binary.LittleEndian.AppendUint64(nil, values[random.IntN(len(values))])
				copy(file[used[random.IntN(len(used))]:], value[:1<<random.IntN(4)])
			}
			checkAnyFile(t, file)
		}
	}
}

func FuzzScan(f *testing.F) {
	for _, seed := range seeds(f) {
		f.Add(seed)
	}
	f.Fuzz(checkAnyFile)
}

func BenchmarkScan(b *testing.B) {
	for name, payload := range map[string][]byte{
		"GPU code":   container(entry{kind: entryCubin, sm: 80, payload: make([]byte, 1<<20)}),
		"other data": bytes.Repeat([]byte("Some .rodata or other\x00\x00\x00"), 1<<20/24),
	} {
		file := withPayload(b, bytes.Repeat(payload, 128))
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(file)))
			b.ReportAllocs()
			for b.Loop() {
				scan(b, file)
			}
		})
	}
}
