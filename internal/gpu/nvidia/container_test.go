package nvidia_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/imgcheck/imgcheck/inspect"
	"github.com/imgcheck/imgcheck/internal/dev/testimage"
	"github.com/imgcheck/imgcheck/internal/gpu/nvidia"
	"github.com/imgcheck/imgcheck/internal/gpu/vendors"
	"github.com/imgcheck/imgcheck/internal/host"
	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

const (
	debian    = "-- base debian --\n-- layer COPY --\n"
	multi     = "/usr/lib/x86_64-linux-gnu/"
	compat575 = `-- /usr/local/cuda -> cuda-12.9 --
-- /usr/local/cuda-12.9/compat/libcuda.so.575.57.08 elf --
soname libcuda.so.1
note .note.cuda.fwd_compatibility "NVIDIA Corporation" {"driver":[535,550,575],"device":[1,2,14]}
`
	compatFile = "image /usr/local/cuda-12.9/compat/libcuda.so.575.57.08"
	bakedIn    = "-- " + multi + "libcuda.so.535.104.05 elf --\nsoname libcuda.so.1\n-- ldconfig --\n"
	listedStub = "-- /opt/stubs/libcuda.so.1 elf --\nsoname libcuda.so.1\n-- /etc/ld.so.conf.d/cuda.conf --\n/opt/stubs\n"
	noCache    = "-- /etc/ld.so.cache remove --\n"
	noConfig   = "-- /etc/ld.so.conf remove --\n"
	ownFolder  = "runtime: cdi\nlibraries: [{soname: libcuda.so.1, path: /opt/nv/libcuda.so.535.1}]\ntoolkit: "
	libA       = "-- /opt/a/liba.so.1 elf --\nsoname liba.so.1\n"
)

func image(t testing.TB, text string) *facts.Image {
	t.Helper()
	built, err := testimage.Parse(txtar.Parse([]byte(text)))
	if err != nil {
		t.Fatal(err)
	}
	dir := filepath.Join(t.TempDir(), "layout")
	if err := os.Mkdir(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	if err := built.WriteLayout(dir); err != nil {
		t.Fatal(err)
	}
	img, err := inspect.Open(t.Context(), "oci:"+dir, inspect.Options{NoCache: true})
	if err != nil {
		t.Fatal(err)
	}
	return (*facts.Handle)(img).Image()
}

func start(img *facts.Image, p *host.Profile, env []string) *host.Container {
	c := vendors.All.Container(img, img.Tree, p, env)
	c.Start()
	return c
}

func viewsOf(img *facts.Image, profiles ...*host.Profile) []string {
	var containers []*host.Container
	for _, p := range profiles {
		containers = append(containers, vendors.All.Container(img, img.Tree, p, nil))
	}
	return host.Views(containers)
}

// opened says whose file a dlopen in the container's shell gets: "host PATH", "image PATH" or "none".
func opened(t *testing.T, c *host.Container, name string) string {
	t.Helper()
	process, load := ldso.Start(c.System, "/bin/sh", c.Env, "/")
	if load.Failed() {
		t.Fatalf("the shell does not start: %+v", load.Failures)
	}
	switch found, _ := process.Search(nil, name); {
	case found == nil:
		return "none"
	case found.File.FromHost:
		return "host " + found.File.Path
	default:
		return "image " + found.File.Path
	}
}

func TestStart(t *testing.T) {
	const hostCUDA = "host " + multi + nvidia.LibCUDA
	images := map[string]*facts.Image{}
	for _, c := range []struct{ name, image, profile, env, open, want string }{
		{"hook", debian, "driver: 535", "", nvidia.LibCUDA, hostCUDA},
		{"hook goes by the image's distribution", debian + "-- /etc/debian_version remove --\n", "driver: 535", "", nvidia.LibCUDA, "host /usr/lib64/libcuda.so.1"},
		{"hook on Alpine", "-- base alpine --\n", "driver: 535", "", nvidia.LibCUDA, "none"},
		{"hook links libcuda.so", debian, "driver: 535", "", "libcuda.so", hostCUDA},
		{"hook links no other", debian, "driver: 535", "", "libnvidia-ml.so", "none"},
		{"hook brings no loader of OpenGL", debian, "driver: 535", "NVIDIA_DRIVER_CAPABILITIES=all", "libGL.so.1", "none"},
		{"no video by default", debian, "driver: 535", "", "libnvcuvid.so.1", "none"},
		{"video brings compute", debian, "driver: 535", "NVIDIA_DRIVER_CAPABILITIES=video", nvidia.LibCUDA, hostCUDA},
		{"graphics does not", debian, "driver: 535", "NVIDIA_DRIVER_CAPABILITIES=graphics,utility", nvidia.LibCUDA, "none"},
		{"an old-style image gets all", debian, "driver: 535", "CUDA_VERSION=9.0", "libnvcuvid.so.1", "host " + multi + "libnvcuvid.so.1"},
		{"unless the variable is empty", debian, "driver: 535", "CUDA_VERSION=9.0 NVIDIA_DRIVER_CAPABILITIES=", "libnvcuvid.so.1", "none"},
		{"the command line outranks the profile", debian, "driver: 535\nenv: {NVIDIA_DRIVER_CAPABILITIES: utility}", "NVIDIA_DRIVER_CAPABILITIES=compute", nvidia.LibCUDA, hostCUDA},
		{"void", debian, "driver: 535", "NVIDIA_VISIBLE_DEVICES=void", nvidia.LibCUDA, "none"},
		{"none keeps the libraries", debian, "driver: 535", "NVIDIA_VISIBLE_DEVICES=none", nvidia.LibCUDA, hostCUDA},
		{"the image's void is replaced", debian + "-- config --\nEnv: [NVIDIA_VISIBLE_DEVICES=void]\n", "driver: 535", "", nvidia.LibCUDA, hostCUDA},

		{"CDI ignores capabilities", debian, "toolkit: 1.18.0", "NVIDIA_DRIVER_CAPABILITIES=utility", nvidia.LibCUDA, hostCUDA},
		{"CDI copies links", debian, "toolkit: 1.18.0", "", "libnvidia-ml.so", "host " + multi + "libnvidia-ml.so.1"},
		{"older CDI does not", debian, "runtime: cdi\ntoolkit: 1.17.8", "", "libnvidia-ml.so", "none"},
		{"CDI keeps the host's folder", debian, "runtime: cdi\nlibraries: [{soname: libcuda.so.1, path: /opt/nv/libcuda.so.535.1}]", "", nvidia.LibCUDA, "host /opt/nv/libcuda.so.1"},
		{"CDI without a cache", debian + noCache, ownFolder + "1.18.0", "", nvidia.LibCUDA, "host /opt/nv/libcuda.so.1"},
		{"older CDI makes none", debian + noCache, ownFolder + "1.17.8", "", nvidia.LibCUDA, "none"},
		{"CDI without ld.so.conf", debian + noConfig, ownFolder + "1.18.1", "", nvidia.LibCUDA, "host /opt/nv/libcuda.so.1"},
		{"older CDI writes none", debian + noConfig, ownFolder + "1.18.0", "", nvidia.LibCUDA, "none"},
		{"the oldest CDI does without", debian + noConfig + "-- /etc/ld.so.conf.d remove --\n", ownFolder + "1.17.8", "", nvidia.LibCUDA, "host /opt/nv/libcuda.so.1"},
		{"CDI on Alpine", "-- base alpine --\n-- /etc/alpine-release --\n3.20\n", "toolkit: 1.18.2", "", nvidia.LibCUDA, "host /usr/lib64/libcuda.so.1"},
		{"older CDI on Alpine", "-- base alpine --\n-- /etc/alpine-release --\n3.20\n", "toolkit: 1.18.1", "", nvidia.LibCUDA, "none"},
		{"the hook's folder outranks ld.so.conf", debian + listedStub, "runtime: hook", "", nvidia.LibCUDA, hostCUDA},
		{"so does that of older CDI", debian + listedStub, "toolkit: 1.18.0", "", nvidia.LibCUDA, hostCUDA},
		{"newer CDI's does not", debian + listedStub, "runtime: cdi", "", nvidia.LibCUDA, "image /opt/stubs/libcuda.so.1"},

		{"GKE sets no path", debian, "runtime: gke", "", nvidia.LibCUDA, "none"},
		{"GKE with the image's path", debian, "runtime: gke", "LD_LIBRARY_PATH=/usr/local/nvidia/lib64", "libnvcuvid.so", "host /usr/local/nvidia/lib64/libnvcuvid.so.1"},
		{"GKE hides the image's folder", debian + "-- /usr/local/nvidia/lib/liba.so.1 elf --\n", "runtime: gke", "LD_LIBRARY_PATH=/usr/local/nvidia/lib", "liba.so.1", "none"},
		{"Apptainer", debian, "runtime: apptainer", "", "libGL.so.1", "host /.singularity.d/libs/libGL.so.1"},
		{"Apptainer comes last", debian + listedStub, "runtime: apptainer", "LD_LIBRARY_PATH=/opt/stubs", nvidia.LibCUDA, "image /opt/stubs/libcuda.so.1"},
		{"no GPU", debian, "runtime: none", "", nvidia.LibCUDA, "none"},
		{"unknown runtime", debian, "arch: amd64", "", "libnvcuvid.so.1", "host " + multi + "libnvcuvid.so.1"},
		{"unknown runtime on Alpine", "-- base alpine --\n", "arch: amd64", "", nvidia.LibCUDA, "host /usr/lib/libcuda.so.1"},

		{"a stale cache is mended", debian + libA + "-- /etc/ld.so.conf.d/a.conf --\n/opt/a\n", "driver: 535", "", "liba.so.1", "image /opt/a/liba.so.1"},
		{"but not without the runtime", debian + libA + "-- /etc/ld.so.conf.d/a.conf --\n/opt/a\n", "runtime: none", "", "liba.so.1", "none"},
		{"a one-off ldconfig is lost", debian + libA + "-- ldconfig /opt/a --\n", "driver: 535", "", "liba.so.1", "none"},
		{"but kept when the runtime is unknown", debian + libA + "-- ldconfig /opt/a --\n", "arch: amd64", "", "liba.so.1", "image /opt/a/liba.so.1"},

		{"a newer baked-in driver wins", debian + bakedIn, "driver: 470.256.02", "", nvidia.LibCUDA, "image " + multi + "libcuda.so.535.104.05"},
		{"an older one loses", debian + bakedIn, "driver: 535.261.03", "", nvidia.LibCUDA, "host " + multi + "libcuda.so.535.261.03"},
		{"the same one is covered", debian + bakedIn, "driver: 535.104.05", "", nvidia.LibCUDA, "host " + multi + "libcuda.so.535.104.05"},
		{"a real file at the soname stays", debian + "-- " + multi + "libcuda.so.1 elf --\nsoname libcuda.so.1\n", "driver: 535.261.03", "", nvidia.LibCUDA, "image " + multi + nvidia.LibCUDA},

		{"compat on an older driver", debian + compat575, "driver: 535", "", nvidia.LibCUDA, compatFile},
		{"compat on its own branch", debian + compat575, "driver: 575.51.03", "", nvidia.LibCUDA, hostCUDA},
		{"compat on a newer driver", debian + compat575, "driver: 580", "", nvidia.LibCUDA, hostCUDA},
		{"compat with toolkit 1.17.3", debian + compat575, "driver: 535\ntoolkit: 1.17.3", "", nvidia.LibCUDA, compatFile},
		{"compat with toolkit 1.17.4", debian + compat575, "driver: 535\ntoolkit: 1.17.4", "", nvidia.LibCUDA, hostCUDA},
		{"compat with toolkit 1.17.5", debian + compat575, "driver: 535\ntoolkit: 1.17.5", "", nvidia.LibCUDA, compatFile},
		{"compat with that hook alone", debian + compat575, "driver: 535\ntoolkit: 1.17.5\nruntime: hook", "", nvidia.LibCUDA, hostCUDA},
		{"compat with early CDI", debian + compat575, "driver: 535\ntoolkit: 1.17.3\nruntime: cdi", "", nvidia.LibCUDA, hostCUDA},
		{"compat with CDI on an unlisted branch", debian + compat575, "driver: 545\ntoolkit: 1.19.0", "", nvidia.LibCUDA, compatFile},
		{"toolkit 1.20 reads the note", debian + compat575, "driver: 545\ntoolkit: 1.20.0", "", nvidia.LibCUDA, hostCUDA},
		{"and compares whole versions", debian + compat575, "driver: 575.51.03\ntoolkit: 1.20.0", "", nvidia.LibCUDA, compatFile},

		{"a list adds to the usual libraries", debian, "libraries: [libcuda.so.1]", "", "libnvidia-ml.so.1", "host " + multi + "libnvidia-ml.so.1"},
		{"a complete list replaces them", debian, "libraries: [libcuda.so.1]\nlibraries_complete: true", "", "libnvidia-ml.so.1", "none"},
		{"other libraries", debian, "runtime: none\nlibraries: [{soname: libfabric.so.1, path: /opt/efa/libfabric.so.1.25}]", "", "libfabric.so.1", "host /opt/efa/libfabric.so.1.25"},
	} {
		if images[c.image] == nil {
			images[c.image] = image(t, c.image)
		}
		img := images[c.image]
		if got := opened(t, start(img, parseProfile(t, c.profile), strings.Fields(c.env)), c.open); got != c.want {
			t.Errorf("%s: %s gives %q, want %q", c.name, c.open, got, c.want)
		}
	}
}

func TestProgramsAreInjected(t *testing.T) {
	img := image(t, debian)
	for _, c := range []struct {
		profile, path string
		starts        bool
	}{
		{"driver: 535", "/usr/bin/nvidia-smi", true},
		{"driver: 535\nenv: [NVIDIA_DRIVER_CAPABILITIES=compute]", "/usr/bin/nvidia-smi", false},
		{"runtime: gke", "/usr/local/nvidia/bin/nvidia-smi", true},
		{"runtime: none", "/usr/bin/nvidia-smi", false},
	} {
		container := start(img, parseProfile(t, c.profile), nil)
		if _, load := ldso.Start(container.System, c.path, container.Env, "/"); load.Failed() == c.starts {
			t.Errorf("%q: %s: failures %+v", c.profile, c.path, load.Failures)
		}
	}
}

func TestHostLibrariesProvideOnlyTheirOwnSymbols(t *testing.T) {
	img := image(t, debian+"-- /app elf --\nprogram\nneeds libcuda.so.1\nuses cuInit cuKernelGetName cuFileRead __cudaPopCallConfiguration\n")
	for text, want := range map[string]string{
		"driver: 535": "__cudaPopCallConfiguration cuFileRead",
		"libraries: [{soname: libcuda.so.1, symbols: [cuInit, cuFileRead@V1]}]": "__cudaPopCallConfiguration cuKernelGetName",
	} {
		c := start(img, parseProfile(t, text), nil)
		_, load := ldso.Trace(c.System, "/app", c.Env, "/")
		var undefined []string
		for _, failure := range load.Failures {
			undefined = append(undefined, failure.Name)
		}
		if got := strings.Join(undefined, " "); got != want {
			t.Errorf("%q leaves %q undefined, want %q", text, got, want)
		}
	}
}

func TestViews(t *testing.T) {
	for _, c := range []struct {
		name, image, a, b string
		same              bool
	}{
		{"GPU and driver", debian, "driver: 470.256.02\ngpus: T4", "driver: 580\ngpus: B200\narch: amd64\npage_size: 4096\ntoolkit: 1.17.8", true},
		{"kernels and CPUs that suffice", debian + "-- /a elf --\nkernel 4.4.0\ncpu-level 2\n", "kernel: 5.4\ncpu_level: v2", "kernel: 6.8\ncpu_level: v4", true},
		{"a kernel that does not", debian + "-- /a elf --\nkernel 5.10.0\n", "kernel: 5.4", "kernel: 6.8", false},
		{"a CPU that does not", debian + "-- /a elf --\ncpu-level 3\n", "cpu_level: v2", "cpu_level: v4", false},
		{"a CPU that chooses a library", debian + "-- /usr/lib/glibc-hwcaps/x86-64-v4/liba.so elf --\n", "cpu_level: v3", "cpu_level: v4", false},
		{"architecture", debian, "arch: amd64", "arch: arm64", false},
		{"runtime", debian, "runtime: hook", "runtime: cdi", false},
		{"environment", debian, "driver: 535", "driver: 535\nenv: {A: b}", false},
		{"symbols", debian, "libraries: [{soname: libcuda.so.1, symbols: []}]", "libraries: [libcuda.so.1]", false},
		{"drivers that both get the compat library", debian + compat575, "driver: 535", "driver: 550", true},
		{"drivers of which one does", debian + compat575, "driver: 535", "driver: 580", false},
		{"drivers that meet a baked-in one", debian + bakedIn, "driver: 470", "driver: 580", false},
	} {
		img := image(t, c.image)
		if views := viewsOf(img, parseProfile(t, c.a), parseProfile(t, c.b)); (views[0] == views[1]) != c.same {
			t.Errorf("hosts that differ in %s: same view is %v", c.name, !c.same)
		}
	}
}

func BenchmarkFiftyViews(b *testing.B) {
	img := image(b, debian+compat575)
	var profiles []*host.Profile
	for i := range 50 {
		profiles = append(profiles, parseProfile(b, fmt.Sprintf("driver: %d.1\nkernel: 5.%d", 530+i, i)))
	}
	for b.Loop() {
		viewsOf(img, profiles...)
	}
}
