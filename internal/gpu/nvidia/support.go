package nvidia

import (
	"slices"

	"github.com/imgcheck/imgcheck/internal/base/version"
)

// Support is the GPUs that some releases of a product accept. See
// data/support.yaml.
type Support struct {
	Product        string
	From, To       version.Version
	Oldest, Newest SM
	Unconfirmed    []SM
	Doubtful       bool
	Sources        []string
}

var supports = table[[]Support]("support.yaml")

// SupportOf returns the row for a release. A version that is too vague to pick
// one row, such as a major alone, has none.
func SupportOf(product string, release version.Version) (Support, bool) {
	if release.Len() < 2 {
		return Support{}, false
	}
	for _, s := range supports() {
		if s.Product == product && !release.Before(s.From) && !s.To.Before(release) {
			return s, true
		}
	}
	return Support{}, false
}

// Accepts reports whether the releases accept a GPU, and whether that is certain.
func (s Support) Accepts(gpu SM) (accepted, certain bool) {
	return gpu >= s.Oldest && (s.Newest == 0 || gpu <= s.Newest), !s.Doubtful && !slices.Contains(s.Unconfirmed, gpu)
}

// ReleasesFor returns the first and last release of a product that is known to
// accept a GPU. Both are zero if none is; last is zero if the newest does.
func ReleasesFor(product string, gpu SM) (first, last version.Version) {
	var newest version.Version
	for _, s := range supports() {
		if s.Product != product {
			continue
		}
		newest = s.To
		if accepted, certain := s.Accepts(gpu); accepted && certain {
			last = s.To
			if first.IsZero() {
				first = s.From
			}
		}
	}
	if last == newest {
		last = version.Version{}
	}
	return first, last
}
