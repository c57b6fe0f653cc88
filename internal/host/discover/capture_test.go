package discover

import (
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/imgcheck/imgcheck/internal/dev/testenv"
	"github.com/imgcheck/imgcheck/internal/dev/testimage"
	"github.com/imgcheck/imgcheck/internal/gpu/nvidia"
	"github.com/imgcheck/imgcheck/internal/host"
	"github.com/imgcheck/imgcheck/internal/host/profile"
)

func elfFile(t *testing.T, text string) string {
	t.Helper()
	object, err := testimage.ParseELF(text)
	if err != nil {
		t.Fatal(err)
	}
	return string(object.Bytes())
}

func TestCapture(t *testing.T) {
	libcuda := elfFile(t, "soname libcuda.so.1\ndefines cuInit cuMemAlloc_v2\nuses ioctl")
	machine := map[string]string{
		"proc/sys/kernel/osrelease": "5.15.0-1051-aws\n",
		"proc/cpuinfo":              "processor\t: 0\nflags\t\t: lm sse2 cx16 lahf_lm popcnt pni ssse3 sse4_1 sse4_2 avx avx2 bmi1 bmi2 f16c fma abm movbe xsave avx512f\n",
		"proc/self/smaps":           "Size: 8 kB\nKernelPageSize:        4 kB\n",
		"proc/driver/nvidia/version": "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  535.261.03  Release Build  (builder@host)  Sat Jun 14 2025\n" +
			"GCC version:  gcc version 11.4.0\n",
		"proc/driver/nvidia/gpus/0000:00:1e.0/information": "Model: \t\t Tesla T4\nIRQ:   \t\t 10\n",
		"proc/driver/nvidia/gpus/0000:00:1f.0/information": "Model: \t\t Tesla T4\n",
		"usr/lib64/libcuda.so.535.261.03":                  libcuda,
		"usr/lib64/libcuda.so.1":                           "-> /usr/lib64/libcuda.so.535.261.03",
		"usr/lib64/libcuda.so.470.256.02":                  libcuda,
		"usr/lib64/libnvidia-tls.so.535.261.03":            elfFile(t, "soname libnvidia-tls.so.535.261.03\ndefines _nv1tls"),
		"usr/lib64/libnvcuvid.so.470.256.02":               elfFile(t, "soname libnvcuvid.so.1"),
		"usr/lib/i386-linux-gnu/libcuda.so.535.261.03":     elfFile(t, "soname libcuda.so.1\nmachine 386\nclass 32"),
		"usr/lib64/libnvidia-container.so.1.17.8":          "",
	}
	const driver = "arch: amd64\ndriver: 535.261.03\nlibraries_complete: true\nlibraries:\n" +
		"- {soname: libcuda.so.1, path: /usr/lib64/libcuda.so.535.261.03, symbols: [cuInit, cuMemAlloc_v2]}\n" +
		"- {soname: libnvidia-tls.so.535.261.03, path: /usr/lib64/libnvidia-tls.so.535.261.03}\n"
	const system = "kernel: 5.15.0\ncpu_level: v3\npage_size: 4096\n"
	const whole = driver + system + "name: t4-535\ngpus: Tesla T4\n"
	for _, c := range []struct {
		name, without string // prefixes of paths
		with          map[string]string
		opts          Options
		want, says    string
	}{
		{name: "a whole machine", want: whole + "toolkit: 1.17.8"},
		{name: "without /proc", without: "proc/", want: driver + "name: gpu-535\ntoolkit: 1.17.8", says: "no GPU was found"},
		{name: "with flags", without: "proc/", opts: Options{Name: "n", GPUs: []string{"8.9"}, Runtime: nvidia.RuntimeCDI}, want: driver + "name: n\ngpus: 8.9\nruntime: cdi\ntoolkit: 1.17.8"},
		{name: "two drivers", without: "proc/ usr/lib64/libcuda.so.1", says: "neither /proc nor a link"},
		{name: "no libraries", without: "usr/", want: system + "name: t4-535\ngpus: Tesla T4\ndriver: 535.261.03", says: "no libcuda of driver 535.261.03"},
		{name: "no driver", without: "usr/ proc/driver", want: system + "name: cpu\nruntime: none", says: "no NVIDIA driver"},
		{name: "only a stub", without: "usr/ proc/driver", with: map[string]string{"usr/lib64/libcuda.so.1": elfFile(t, "soname libcuda.so.1\ndefines cuInit")}, want: system + "name: cpu\nruntime: none"},
		{name: "nothing", without: "usr/ proc/", says: "neither a system nor"},
		{name: "a damaged driver", with: map[string]string{"usr/lib64/libcuda.so.535.261.03": libcuda[:100]}, says: "is damaged"},
		{name: "an unknown GPU", with: map[string]string{"proc/driver/nvidia/gpus/1/information": "Model: Z900"}, says: "give its compute capability"},
		{name: "dpkg and a mode", with: map[string]string{
			"var/lib/dpkg/status":                      "Package: a\nVersion: 1.2\n\nPackage: nvidia-container-toolkit\nStatus: install ok installed\nSection: utils\nVersion: 1.18.1-1\n",
			"etc/nvidia-container-runtime/config.toml": "[nvidia-container-runtime]\n#mode = \"cdi\"\nmode = \"legacy\"\n",
		}, want: whole + "toolkit: 1.18.1\nruntime: hook"},
		{name: "Apptainer", without: "usr/lib64/libnvidia-container", with: map[string]string{"etc/apptainer/nvliblist.conf": ""}, want: whole + "runtime: apptainer"},
		{name: "GKE", without: "usr/", with: map[string]string{gkeHostFolder + "/libcuda.so.535.261.03": libcuda}, want: system +
			"name: t4-535\narch: amd64\ngpus: Tesla T4\ndriver: 535.261.03\nruntime: gke\nlibraries_complete: true\n" +
			"libraries: {soname: libcuda.so.1, path: " + gkeHostFolder + "/libcuda.so.535.261.03, symbols: [cuInit, cuMemAlloc_v2]}"},
	} {
		t.Run(c.name, func(t *testing.T) {
			files := maps.Clone(machine)
			for prefix := range strings.FieldsSeq(c.without) {
				maps.DeleteFunc(files, func(name, _ string) bool { return strings.HasPrefix(name, prefix) })
			}
			maps.Copy(files, c.with)
			c.opts.Root = writeFiles(t, files)
			got, notes, err := Capture(t.Context(), c.opts)
			if err != nil {
				notes = []string{err.Error()}
			}
			if (err != nil) != (c.want == "") || !strings.Contains(strings.Join(notes, "\n"), c.says) {
				t.Fatalf("got %q, want %q", notes, c.says)
			}
			if err == nil && got.Fingerprint() != parseProfile(t, c.want).Fingerprint() {
				t.Errorf("got\n%s\nwant\n%s", profile.Marshal(got), profile.Marshal(parseProfile(t, c.want)))
			}
		})
	}
}

func TestCaptureStaysInsideTheRoot(t *testing.T) {
	outside := writeFiles(t, map[string]string{"osrelease": "9.9.9"})
	root := writeFiles(t, map[string]string{"proc/sys/kernel/osrelease": "-> " + filepath.Join(outside, "osrelease"), "proc/sys/kernel/arch": "aarch64"})
	if p, _, err := Capture(t.Context(), Options{Root: root}); err != nil || p.Kernel != "" || p.Arch != "arm64" {
		t.Errorf("got %+v, %v", p, err)
	}
}

func TestCaptureThisMachine(t *testing.T) {
	if runtime.GOOS != "linux" {
		testenv.Skip(t, "only Linux can be captured")
	}
	p, _, err := Capture(t.Context(), Options{})
	if err != nil || p.Arch != runtime.GOARCH || p.Kernel == "" || p.PageSize == 0 || p.Arch == "amd64" && p.CPULevel == 0 {
		t.Errorf("got %+v, %v", p, err)
	}
}

func parseProfile(t testing.TB, text string) *host.Profile {
	t.Helper()
	profiles, err := profile.Parse("host.yaml", []byte(text))
	if err != nil || len(profiles) != 1 {
		t.Fatalf("Parse(%q) = %d profiles, %v", text, len(profiles), err)
	}
	return profiles[0]
}

func writeFiles(t testing.TB, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		name = filepath.Join(dir, name)
		err := os.MkdirAll(filepath.Dir(name), 0o755)
		if target, isLink := strings.CutPrefix(text, "-> "); err == nil && isLink {
			err = os.Symlink(target, name)
		} else if err == nil {
			err = os.WriteFile(name, []byte(text), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return dir
}
