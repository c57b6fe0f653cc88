package host

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/imgcheck/imgcheck/internal/base/arch"
	"github.com/imgcheck/imgcheck/internal/base/suggest"
	"github.com/imgcheck/imgcheck/internal/base/version"
)

// ParseName checks the name of a host or a GPU.
func ParseName(text string) (string, error) {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return "", fmt.Errorf("name %q must be one line of text", text)
	}
	return text, nil
}

// ParseArch returns an architecture as GOARCH spells it.
func ParseArch(text string) (string, error) {
	if found := arch.Named(strings.TrimPrefix(strings.ToLower(text), "linux/")); found.IsHost {
		return found.Name, nil
	}
	// One letter turns amd64 into arm64, so both are always named.
	known := arch.HostNames()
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
		if release, err := version.Parse(match[1]); err == nil && release.Major() <= latestMajor {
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
