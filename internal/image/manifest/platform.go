package manifest

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/imgcheck/imgcheck/internal/base/arch"
)

// Platform is spelled as Go and OCI do. The baseline variant, such as arm64's v8, is empty.
type Platform struct{ OS, Arch, Variant string }

func (p Platform) String() string { return strings.TrimSuffix(p.OS+"/"+p.Arch+"/"+p.Variant, "/") }

// ParsePlatform reads OS/ARCH[/VARIANT], or an architecture alone.
func ParsePlatform(s string) (Platform, error) {
	parts := strings.Split(strings.ToLower(strings.TrimSpace(s)), "/")
	if len(parts) == 1 && parts[0] != "linux" {
		parts = []string{"linux", parts[0]}
	}
	if len(parts) < 2 || len(parts) > 3 || parts[0] == "" || parts[1] == "" {
		return Platform{}, fmt.Errorf("the platform %q is not of the form OS/ARCH, such as linux/amd64", s)
	}
	return normalize(parts[0], parts[1], strings.Join(parts[2:], "")), nil
}

func normalize(os, architecture, variant string) Platform {
	p := Platform{cmp.Or(strings.ToLower(os), "linux"), strings.ToLower(architecture), strings.ToLower(variant)}
	p.Arch = cmp.Or(arch.Named(p.Arch).Name, p.Arch)
	if p.level() == (Platform{Arch: p.Arch}).level() && p.Arch != "arm" {
		p.Variant = ""
	}
	return p
}

// level orders an architecture's variants: v8.2 is 802.
func (p Platform) level() int {
	variant := cmp.Or(p.Variant, map[string]string{"amd64": "v1", "arm64": "v8", "arm": "v7"}[p.Arch], "0")
	majorText, minorText, _ := strings.Cut(strings.TrimPrefix(variant, "v"), ".")
	major, err := strconv.ParseUint(majorText, 10, 6)
	if err != nil {
		return 1 // a name, such as power9
	}
	minor, _ := strconv.ParseUint(minorText, 10, 6)
	return int(100*major + minor)
}

// Distances from a wanted platform, beyond those of a lower variant.
const (
	higherVariant     = 10_000
	otherArchitecture = 20_000
	otherSystem       = 30_000
)

// distance ranks an image for a wanted platform: the same, then the nearest
// lower variant. A higher one serves only if no variant was asked for.
func distance(have, want Platform) int {
	switch gap := want.level() - have.level(); {
	case have.OS != want.OS:
		return otherSystem
	case have.Arch != want.Arch || gap < 0 && want.Variant != "":
		return otherArchitecture
	case gap < 0:
		return higherVariant - gap
	default:
		return gap
	}
}
