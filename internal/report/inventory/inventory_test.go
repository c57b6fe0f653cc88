package inventory

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/imgcheck/imgcheck/inspect"
	"github.com/imgcheck/imgcheck/internal/dev/testimage"
	"github.com/imgcheck/imgcheck/internal/image/facts"
)

// The text form is tested by internal/cli/testdata/script/inventory.txtar.

func take(t *testing.T, files string, loaded ...string) *Inventory {
	t.Helper()
	built, err := testimage.Parse(txtar.Parse([]byte("-- base debian --\n-- layer COPY --\n" + files)))
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	if err := built.WriteLayout(dir); err != nil {
		t.Fatal(err)
	}
	image, err := inspect.Open(t.Context(), "oci:"+dir, inspect.Options{NoCache: true})
	if err != nil {
		t.Fatal(err)
	}
	return Take((*facts.Handle)(image).Image(), loaded)
}

func TestGPUs(t *testing.T) {
	const own, packaged = "-- /app/a.so elf --\nfatbin sm_70 sm_75\n", "-- /site/x/b.so elf --\nfatbin sm_75\n-- wheel /site x 1.0 --\n"
	for _, c := range []struct{ name, files, loaded, want string }{
		{"machine code serves later GPUs of its generation", "-- /a.so elf --\nfatbin sm_80\n", "", "installed [sm_80 sm_86 sm_89]"},
		{"every file must suit", own + "-- /app/c.so elf --\nfatbin sm_75 sm_90\n", "", "installed [sm_75]"},
		{"nothing suits all", own + "-- /app/c.so elf --\nfatbin sm_90\n", "", "installed []"},
		{"only what is loaded counts", own + "-- /app/c.so elf --\nfatbin sm_90\n-- /link -> /app/c.so --\n", "/link", "loaded [sm_90]"},
		{"unless that has no GPU code", own, "/bin/sh", "installed [sm_70 sm_75]"},
		{"a packaged extension does not limit them", packaged + own, "", "installed [sm_70 sm_75]"},
		{"unless there is nothing else", packaged, "", "installed [sm_75]"},
		{"code for another machine does not count", own + "-- /cross/c.so elf --\nmachine arm64\nfatbin sm_90\n", "", "installed [sm_70 sm_75]"},
	} {
		r := take(t, c.files, strings.Fields(c.loaded)...).Requires
		if got := fmt.Sprint(r.GPUScope, " ", r.GPUs); got != c.want || r.GPUs == nil {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestDriver(t *testing.T) {
	const runtime = "-- /usr/lib/libcudart.so.12 elf --\nsoname libcudart.so.12\nreturns cudaRuntimeGetVersion 12020\n"
	for _, c := range []struct{ name, code, want string }{
		{"machine code needs the first driver of the major version", "sm_80", "525.60.13 /usr/lib/libcudart.so.12"},
		{"PTX needs the driver that can compile it", "compute_80:8.2", "535.54.03 /a.so"},
	} {
		r := take(t, runtime+"-- /a.so elf --\nfatbin "+c.code+"\n").Requires
		if got := r.Driver + " " + r.Because["driver"]; got != c.want || r.FullDriver != "535.54.03" {
			t.Errorf("%s: got %s and %s in full, want %s", c.name, got, r.FullDriver, c.want)
		}
	}
}

func TestSystem(t *testing.T) {
	r := take(t, `-- /a elf --
needs libc.so.6
uses f@GLIBC_2.9 g@GLIBC_2.28
kernel 4.18.0
cpu-level 2
-- /usr/lib/glibc-hwcaps/x86-64-v4/libb.so elf --
cpu-level 4
-- /usr/lib/libm.so.6 elf --
needs libc.so.6
uses f@GLIBC_2.36 g@GLIBC_PRIVATE
`).Requires
	if got, want := fmt.Sprint(r.Glibc, " ", r.Kernel, " ", r.CPULevel, " ", r.Because), "2.28 4.18.0 x86-64-v2 map[cpu_level:/a glibc:/a kernel:/a]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestOnlyWhatTheHookChecksIsRequired(t *testing.T) {
	for env, want := range map[string]string{
		"NVIDIA_REQUIRE_CUDA=cuda>=12.2, NVIDIA_REQUIRE_JETPACK=csv-mounts=all": "map[NVIDIA_REQUIRE_CUDA:cuda>=12.2]",
		"NVIDIA_REQUIRE_CUDA=cuda>=12.2, NVIDIA_DISABLE_REQUIRE=1":              "map[]",
		"CUDA_VERSION=11.8.0": "map[CUDA_VERSION:cuda>=11.8]",
	} {
		if got := fmt.Sprint(take(t, "-- config --\nEnv: ["+env+"]\n").Requires.NVIDIARequire); got != want {
			t.Errorf("%s: got %s, want %s", env, got, want)
		}
	}
}
