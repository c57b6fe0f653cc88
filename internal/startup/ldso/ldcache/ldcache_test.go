package ldcache

import (
	"encoding/binary"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/imgcheck/imgcheck/internal/dev/testenv"
	"github.com/imgcheck/imgcheck/internal/dev/testimage"
)

// TestFromLdconfig reads what the real ldconfig writes.
func TestFromLdconfig(t *testing.T) {
	dir := t.TempDir()
	tuned := filepath.Join(dir, "glibc-hwcaps", "x86-64-v3")
	if err := os.MkdirAll(tuned, 0o755); err != nil {
		t.Fatal(err)
	}
	described, err := testimage.ParseELF("soname libcached.so.1")
	if err != nil {
		t.Fatal(err)
	}
	for _, folder := range []string{dir, tuned} {
		if err := os.WriteFile(filepath.Join(folder, "libcached.so.1"), described.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for _, format := range []string{"new", "compat", "old"} {
		cache := filepath.Join(dir, format)
		ldconfig := exec.Command(testenv.Need(t, "/sbin/ldconfig"), "-X", "-i", "-c", format, "-C", cache, "-f", os.DevNull, dir)
		if out, err := ldconfig.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		data, err := os.ReadFile(cache)
		if err != nil {
			t.Fatal(err)
		}
		entries, err := Parse(data)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, e := range entries {
			if e.Name == "libcached.so.1" {
				got = append(got, e.HWCap+" "+filepath.Dir(e.Path))
			}
		}
		want := []string{"x86-64-v3 " + tuned, " " + dir}
		if format == "old" { // it has no room for the folder's name
			got, want = got[len(got)-1:], want[1:]
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", format, got, want)
		}
	}
}

func newCache(hwcap uint64) []byte {
	le := binary.LittleEndian
	cache := append(le.AppendUint32([]byte(newCacheMagic), 1), make([]byte, 24)...)
	for _, word := range []uint32{0x303, 77, 72, 0} {
		cache = le.AppendUint32(cache, word)
	}
	return append(le.AppendUint64(cache, hwcap), "/lib/liba.so\x00"...)
}

func TestFaults(t *testing.T) {
	entries, err := Parse(newCache(1 << 63))
	if want := []Entry{{Name: "liba.so", Path: "/lib/liba.so", Flags: 0x303, LegacyHWCap: 1 << 63}}; !slices.Equal(entries, want) {
		t.Errorf("a legacy entry: %v, %v", entries, err)
	}
	for name, cache := range map[string][]byte{"an unknown hwcaps folder": newCache(cacheHWCapExtension), "strings cut off": newCache(0)[:80]} {
		if entries, err := Parse(cache); err != nil || len(entries) > 0 {
			t.Errorf("%s: %v, %v", name, entries, err)
		}
	}
	withFlags := func(flags byte) []byte { return slices.Replace(newCache(0), 28, 29, flags) }
	for _, cache := range [][]byte{withFlags(1), withFlags(4), nil, []byte("text"), newCache(0)[:60], []byte(oldCacheMagic + "\x00\xff\xff\xff\xff")} {
		if _, err := Parse(cache); err == nil {
			t.Errorf("%q was accepted", cache)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(newCache(0))
	f.Add(slices.Concat([]byte(oldCacheMagic+"\x00\x00\x00\x00\x00"), newCache(cacheHWCapExtension)))
	f.Add([]byte(oldCacheMagic + "\x00\x01\x00\x00\x00" + "\x01\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00" + "/a\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if entries, _ := Parse(data); len(entries) > len(data)/oldCacheEntrySize {
			t.Errorf("%d entries in %d bytes", len(entries), len(data))
		}
	})
}
