package host

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/imgcheck/imgcheck/internal/base/suggest"
	"github.com/imgcheck/imgcheck/internal/gpu/nvidia"
)

// ParseName checks the name of a host or a GPU.
func ParseName(text string) (string, error) {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return "", fmt.Errorf("name %q must be one line of text", text)
	}
	return text, nil
}

// architectures maps the spellings of uname and of OCI platforms to GOARCH.
var architectures = map[string]string{
	"amd64": "amd64", "x86_64": "amd64", "x86-64": "amd64", "x64": "amd64",
	"arm64": "arm64", "aarch64": "arm64", "arm64/v8": "arm64",
	"ppc64le": "ppc64le", "s390x": "s390x", "riscv64": "riscv64",
}

// ParseArch returns an architecture as GOARCH spells it.
func ParseArch(text string) (string, error) {
	if arch, ok := architectures[strings.TrimPrefix(strings.ToLower(text), "linux/")]; ok {
		return arch, nil
	}
	// One letter turns amd64 into arm64, so both are always named.
	known := []string{"amd64", "x86_64", "arm64", "aarch64", "ppc64le", "s390x", "riscv64"}
	if closest := suggest.Closest(text, known); closest != "" {
		return "", fmt.Errorf("unknown arch %q; did you mean %q? (amd64 is Intel and AMD, arm64 is Arm)", text, closest)
	}
	return "", fmt.Errorf("unknown arch %q; use one of %s", text, strings.Join(known, ", "))
}

// kernelRelease finds the numbers in the output of uname -r or uname -a, or in /proc/version.
var kernelRelease = regexp.MustCompile(`^(?i:linux\s+(?:\S+\s+)?)?[vV]?(\d{1,3}\.\d{1,3}(?:\.\d{1,4})?)(?:[-+._~\sa-zA-Z]|$)`)

// ParseKernel returns the dotted numbers of a kernel's release.
func ParseKernel(text string) (string, error) {
	match := kernelRelease.FindStringSubmatch(text)
	if match != nil {
		// A higher number is a distribution's, such as 22.04, and would pass every test of the kernel.
		const latestMajor = 13
		if version, err := nvidia.ParseVersion(match[1]); err == nil && version.Major() <= latestMajor {
			return match[1], nil
		}
	}
	return "", fmt.Errorf(`kernel %q is not a version of Linux such as 5.15.0; paste what "uname -r" prints`, text)
}

var cpuLevelSpelling = regexp.MustCompile(`^(?i)(?:(?:x86[-_]64|amd64)[-_/ ]?)?v?([1-4])$`)

// ParseCPULevel returns an x86-64 level from 1 to 4.
func ParseCPULevel(text string) (int, error) {
	if match := cpuLevelSpelling.FindStringSubmatch(text); match != nil {
		return strconv.Atoi(match[1])
	}
	if slices.Contains([]string{"x86-64", "x86_64", "baseline", "x86-64-baseline"}, strings.ToLower(text)) {
		return 1, nil
	}
	return 0, fmt.Errorf("unknown cpu_level %q; use x86-64-v1, x86-64-v2 (SSE4.2), x86-64-v3 (AVX2) or x86-64-v4 (AVX-512)", text)
}

var pageSizeSpelling = regexp.MustCompile(`^(?i)(\d{1,7})(?:\.0)?\s*(k|kb|ki|kib)?$`)

// ParsePageSize returns a size in bytes.
func ParsePageSize(text string) (int64, error) {
	if match := pageSizeSpelling.FindStringSubmatch(text); match != nil {
		size, _ := strconv.ParseInt(match[1], 10, 64)
		if match[2] != "" {
			size <<= 10
		}
		if size >= 4<<10 && size <= 256<<10 && size&(size-1) == 0 {
			return size, nil
		}
	}
	return 0, fmt.Errorf(`page_size %q is not a size such as 4096 or 64K; "getconf PAGESIZE" prints it`, text)
}

var (
	// driverSpelling takes 535.261.03, R535, 535.x, and a package's version such as 535.261.03-0ubuntu1.
	driverSpelling  = regexp.MustCompile(`^(?i)[rv]?(\d{1,4}(?:\.\d{1,4}){0,2})(?:(?:\.[x*]{1,3})+|-[a-z0-9][a-z0-9.+~]*)?$`)
	toolkitSpelling = regexp.MustCompile(`^(?i)v?(\d{1,3}\.\d{1,3}(?:\.\d{1,3})?)(?:[-+~].*)?$`)
)

// oldestBranch is older than any driver that can run a container, and above any version of CUDA.
const oldestBranch = 300

// ParseDriver reads a driver's version, or its branch alone.
func ParseDriver(text string) (nvidia.Version, error) {
	if err := refuseAbsence("driver", text); err != nil {
		return nvidia.Version{}, err
	}
	match := driverSpelling.FindStringSubmatch(text)
	if match == nil {
		return nvidia.Version{}, fmt.Errorf(`driver %q is not a version such as 535.261.03 or a branch such as 535; "nvidia-smi --query-gpu=driver_version --format=csv" prints it`, text)
	}
	version, err := nvidia.ParseVersion(match[1])
	if err == nil && version.Major() < oldestBranch {
		return nvidia.Version{}, fmt.Errorf(`driver %q looks like a version of CUDA; give nvidia-smi's "Driver Version", such as 535.261.03`, text)
	}
	return version, err
}

// ParseToolkit reads a version of the NVIDIA Container Toolkit.
func ParseToolkit(text string) (nvidia.Version, error) {
	if match := toolkitSpelling.FindStringSubmatch(text); match != nil {
		// From 7 on it can only be the CUDA Toolkit that is meant.
		if version, err := nvidia.ParseVersion(match[1]); err == nil && version.Major() >= 1 && version.Major() < 7 {
			return version, nil
		}
	}
	return nvidia.Version{}, fmt.Errorf(`toolkit %q is not a version of the NVIDIA Container Toolkit, such as 1.17.8 (CUDA's version does not belong in a profile); "nvidia-ctk --version" prints it`, text)
}

var (
	runtimes       = []string{"nvidia", "hook", "cdi", "gke", "apptainer", "none"}
	runtimeAliases = map[string]Runtime{"legacy": RuntimeHook, "jit-cdi": RuntimeCDI, "singularity": RuntimeApptainer}
)

// Runtimes returns the names of the runtimes.
func Runtimes() []string { return slices.Clone(runtimes) }

// ParseRuntime reads a runtime's name in any letter case.
func ParseRuntime(text string) (Runtime, error) {
	word := strings.ToLower(text)
	if slices.Contains(runtimes, word) {
		return Runtime(word), nil
	}
	if runtime, ok := runtimeAliases[word]; ok {
		return runtime, nil
	}
	return "", fmt.Errorf("unknown runtime %q; %s", text, suggest.Hint(text, runtimes))
}

// ParseBrand reads one of NVML's brands.
func ParseBrand(text string) (Brand, error) {
	brand := Brand(strings.ToLower(strings.ReplaceAll(text, " ", "")))
	if _, ok := brandNumbers[brand]; ok {
		return brand, nil
	}
	var known []string
	for _, brand := range slices.Sorted(maps.Keys(brandNumbers)) {
		known = append(known, string(brand))
	}
	return "", fmt.Errorf("unknown brand %q; %s", text, suggest.Hint(text, known))
}

// refuseAbsence points a word such as "none" to the key that says so.
func refuseAbsence(what, text string) error {
	if slices.Contains([]string{"none", "no", "false", "cpu"}, strings.ToLower(text)) {
		return fmt.Errorf(`%q is no %s; the profile of a host without a GPU says "runtime: none"`, text, what)
	}
	return nil
}
