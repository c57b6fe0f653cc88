package discover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/imgcheck/imgcheck/internal/base/version"
	"github.com/imgcheck/imgcheck/internal/gpu/nvidia"
	"github.com/imgcheck/imgcheck/internal/host"
)

// Options say where to look, and what to take as given.
type Options struct {
	Root    string       // a machine's root file system; "" for the running machine
	Name    string       // "" to name the profile after its GPU and driver
	GPUs    []string     // in place of those that are found
	Runtime host.Runtime // in place of the one that is found
}

// Capture describes a machine from its files. What they do not tell is left out, and the notes say so.
// Only for the running machine does it start a program: nvidia-smi, when /proc does not name known GPUs.
func Capture(ctx context.Context, opts Options) (p *host.Profile, notes []string, err error) {
	live := opts.Root == ""
	if live && runtime.GOOS != "linux" {
		return nil, nil, errors.New("only a Linux machine can be captured; run this on the host, or give its file system with --root DIR")
	}
	root := machineRoot(cmp.Or(opts.Root, "/"))
	if info, err := os.Stat(string(root)); err != nil || !info.IsDir() {
		return nil, nil, fmt.Errorf("--root %s is not a folder; give the top of a machine's file system", root)
	}
	p = &host.Profile{}
	p.Arch, _ = host.ParseArch(root.line("/proc/sys/kernel/arch"))
	p.Kernel, _ = host.ParseKernel(cmp.Or(root.line("/proc/sys/kernel/osrelease"), root.line("/proc/version")))
	p.CPULevel = cpuLevel(strings.Fields(root.find("/proc/cpuinfo", cpuFlagsLine)))
	p.PageSize, _ = host.ParsePageSize(root.find("/proc/self/smaps", pageSizeLine))
	if live {
		p.Arch, p.PageSize = cmp.Or(p.Arch, runtime.GOARCH), int64(os.Getpagesize())
	}
	p.Arch = cmp.Or(p.Arch, root.archOf("/bin/sh"), root.archOf("/usr/bin/env"))
	p.Driver, _ = nvidia.ParseDriver(cmp.Or(root.find("/proc/driver/nvidia/version", moduleVersionLine), root.line("/sys/module/nvidia/version")))

	folders := root.libraryFolders()
	p.Toolkit = root.toolkit(folders)
	p.Runtime = cmp.Or(opts.Runtime, root.runtime(!p.Toolkit.IsZero()))
	notes, err = root.captureDriver(p, folders)
	if err != nil {
		return nil, nil, err
	}
	if err := root.captureGPUs(ctx, p, opts.GPUs, live); err != nil {
		return nil, nil, err
	}
	switch {
	case p.Driver.IsZero() && len(p.GPUs) == 0 && len(p.Libraries) == 0:
		if p.Arch == "" && p.Kernel == "" {
			return nil, nil, fmt.Errorf("%s holds neither a system nor an NVIDIA driver; give the top of a machine's file system", root)
		}
		p.Runtime, p.Toolkit = cmp.Or(opts.Runtime, host.RuntimeNone), version.Version{}
		notes = append(notes, "no NVIDIA driver was found")
	case len(p.GPUs) == 0:
		notes = append(notes, "no GPU was found; name it with --gpu")
	}
	if nvidia.HookAssumed(p) {
		notes = append(notes, "the NVIDIA Container Toolkit was not found, so its hook will be assumed; use --runtime if that is wrong")
	}
	if p.Arch != "" && p.Arch != "amd64" {
		p.CPULevel = 0
	}
	p.Name, err = host.ParseName(cmp.Or(strings.TrimSpace(opts.Name), p.MakeName()))
	return p, notes, err
}

var (
	cpuFlagsLine      = regexp.MustCompile(`(?m)^flags\s*:(.*)$`)
	pageSizeLine      = regexp.MustCompile(`(?m)^KernelPageSize:\s*(\d+ kB)`)
	moduleVersionLine = regexp.MustCompile(`(?m)^NVRM version:.*?\s(\d{3,4}\.\d+(?:\.\d+)?)(?:\s|$)`)
	gpuModelLine      = regexp.MustCompile(`(?m)^Model:\s*(.*\S)`)
	runtimeModeLine   = regexp.MustCompile(`(?m)^\s*mode\s*=\s*["']([a-z-]+)["']`)
	toolkitPackage    = regexp.MustCompile(`(?m)^Package: nvidia-container-toolkit(?:-base)?\nStatus: \w+ ok installed\n(?:.+\n)*?Version: (\S+)`)
)

// cpuLevelFlags lists what each level of the x86-64 psABI adds, as /proc/cpuinfo spells it.
var cpuLevelFlags = []string{
	"lm sse2",
	"cx16 lahf_lm popcnt pni ssse3 sse4_1 sse4_2",
	"avx avx2 bmi1 bmi2 f16c fma abm movbe xsave",
	"avx512f avx512bw avx512cd avx512dq avx512vl",
}

func cpuLevel(flags []string) int {
	for level, needed := range cpuLevelFlags {
		for flag := range strings.FieldsSeq(needed) {
			if !slices.Contains(flags, flag) {
				return level
			}
		}
	}
	return len(cpuLevelFlags)
}

// toolkit reads the version from dpkg, or else from the name of a library that is released with the toolkit.
func (r machineRoot) toolkit(folders []string) version.Version {
	if version, err := nvidia.ParseToolkit(r.find("/var/lib/dpkg/status", toolkitPackage)); err == nil {
		return version
	}
	for _, folder := range append([]string{"/usr/local/nvidia/toolkit"}, folders...) {
		for _, name := range r.list(folder) {
			if suffix, ok := strings.CutPrefix(name, "libnvidia-container.so."); ok {
				if version, err := nvidia.ParseToolkit(suffix); err == nil {
					return version
				}
			}
		}
	}
	return version.Version{}
}

func (r machineRoot) runtime(hasToolkit bool) host.Runtime {
	for _, config := range []string{
		"/usr/local/nvidia/toolkit/.config/nvidia-container-runtime/config.toml", // the GPU Operator's
		"/etc/nvidia-container-runtime/config.toml",
	} {
		if mode, err := nvidia.ParseRuntime(r.find(config, runtimeModeLine)); err == nil {
			return mode
		}
	}
	switch {
	case hasToolkit:
	case len(r.list(gkeHostFolder)) > 0:
		return nvidia.RuntimeGKE
	case len(r.list("/etc/apptainer"))+len(r.list("/etc/singularity")) > 0:
		return nvidia.RuntimeApptainer
	}
	return nvidia.RuntimeNVIDIA
}

func (r machineRoot) captureGPUs(ctx context.Context, p *host.Profile, given []string, live bool) error {
	if len(given) > 0 {
		flags, err := nvidia.FromFlags(given, "")
		if err == nil {
			p.GPUs = flags.GPUs
		}
		return err
	}
	const folder = "/proc/driver/nvidia/gpus"
	var unknown error
	for _, device := range r.list(folder) {
		gpu, err := nvidia.FindGPU(r.find(path.Join(folder, device, "information"), gpuModelLine))
		if err != nil {
			unknown = fmt.Errorf("device %s: %w. Pass it with --gpu", device, err)
			continue
		}
		p.AddGPUs(gpu)
	}
	if live && (unknown != nil || len(p.GPUs) == 0) {
		if found := askNVIDIASMI(ctx); found != nil {
			p.GPUs, p.Driver, unknown = found.GPUs, cmp.Or(p.Driver, found.Driver), nil
		}
	}
	return cmp.Or(ctx.Err(), unknown)
}

// askNVIDIASMI returns nil when the program is absent or fails, which leaves what /proc said.
func askNVIDIASMI(ctx context.Context) *host.Profile {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	// Drivers before 510 do not know compute_cap.
	for _, columns := range []string{"name,driver_version,compute_cap", "name,driver_version"} {
		command := exec.CommandContext(ctx, "nvidia-smi", "--query-gpu="+columns, "--format=csv")
		command.WaitDelay = time.Second
		if output, err := command.Output(); err == nil {
			if kinds, err := Read("nvidia-smi", output); err == nil {
				return kinds[0].Profile
			}
		}
	}
	return nil
}
