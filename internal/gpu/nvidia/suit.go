package nvidia

import (
	"slices"

	"github.com/imgcheck/imgcheck/internal/base/version"
)

// An Outcome is how a component fares on a GPU.
type Outcome int

// The outcomes.
const (
	Suits Outcome = iota

	// By fat binaries:
	NoCode     // none has an entry for the GPU
	Partial    // some have none
	Unpromised // all have one, but NVIDIA does not promise that it runs on a Tegra

	// By version tables:
	Refused // the release checks the GPU against a list that lacks it
	Dropped // it was built with a toolkit that no longer supports the GPU
	Unaware // it was built with a toolkit older than the GPU's generation

	Unjudged // newer than the tables, or code of an unknown kind
)

// A Suitability is the verdict on one component for one GPU, apart from the driver.
type Suitability struct {
	Outcome Outcome
	Certain bool    // false if it rests on an unconfirmed fact
	Fit     Fit     // of its fat binaries
	Support Support // for Refused
	Toolkit Release // for Dropped and Unaware
}

// Fails reports whether the component certainly cannot work on the GPU.
func (s Suitability) Fails() bool {
	return s.Certain && (s.Outcome == NoCode || s.Outcome == Refused || s.Outcome == Dropped)
}

// On judges the component for a GPU that the tables know.
func (c Component) On(gpu SM) Suitability {
	s := Suitability{Certain: true, Fit: FitOf(c.File.ELF(), gpu)}
	switch fit := s.Fit; {
	case c.Library.Role == Driver || c.Static:
	case c.Library.Role == NVIDIA:
		c.judgeByTables(&s, gpu)
	case fit.Usable == 0 && fit.Unknown > 0:
		s.Outcome = Unjudged
	case fit.Usable == 0 && fit.Total > 0:
		s.Outcome = NoCode
	case fit.Usable < fit.Total:
		s.Outcome = Partial
	case fit.Unpromised > 0:
		s.Outcome, s.Certain = Unpromised, false
	}
	return s
}

// judgeByTables is for NVIDIA's libraries, which hold many fat binaries for
// one architecture each and choose among them at run time.
func (c Component) judgeByTables(s *Suitability, gpu SM) {
	isTensorRT := c.IsTensorRT()
	if support, ok := SupportOf(c.Library.Title, c.Version); ok && (isTensorRT || c.Library.Kernels) {
		if accepted, certain := support.Accepts(gpu); !accepted {
			// Tegra gets builds of its own, which the lists do not describe.
			architecture, _ := ArchitectureOf(gpu)
			s.Outcome, s.Support, s.Certain = Refused, support, certain && !architecture.Tegra
			return
		}
	} else if isTensorRT || newestListed(c.Library.Title).Before(c.Version) {
		s.Outcome = Unjudged
		return
	}
	toolkit := c.BuiltWith()
	if !c.Library.Kernels || toolkit.IsZero() {
		return
	}
	release, known := ReleaseOf(toolkit)
	switch oldest, newest := release.SMs[0], release.SMs[1]; {
	case !known:
		s.Outcome = Unjudged
	case gpu < oldest && s.Fit.Usable == 0:
		s.Outcome, s.Toolkit = Dropped, release
	case gpu.Major() > newest.Major() && toolkit.Len() > 1 && !s.Fit.hasMachineCode():
		s.Outcome, s.Toolkit, s.Certain = Unaware, release, false
	}
}

// IsTensorRT reports whether the component is libnvinfer or one of its smaller
// runtimes, as opposed to a plugin or a parser.
func (c Component) IsTensorRT() bool { return slices.Contains(c.Library.Names, "nvinfer") }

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
	return find(supports(), func(s Support) bool {
		return s.Product == product && release.Len() >= 2 && !release.Before(s.From) && !s.To.Before(release)
	})
}

// Accepts reports whether the releases accept a GPU, and whether that is certain.
func (s Support) Accepts(gpu SM) (accepted, certain bool) {
	return gpu >= s.Oldest && (s.Newest == 0 || gpu <= s.Newest), !s.Doubtful && !slices.Contains(s.Unconfirmed, gpu)
}

// ReleasesFor returns the first and last release of a product that is known to
// accept a GPU. Both are zero if none is; last is zero if the newest does.
func ReleasesFor(product string, gpu SM) (first, last version.Version) {
	for _, s := range supports() {
		if accepted, certain := s.Accepts(gpu); s.Product == product && accepted && certain {
			last = s.To
			if first.IsZero() {
				first = s.From
			}
		}
	}
	if last == newestListed(product) {
		last = version.Version{}
	}
	return first, last
}

// newestListed returns the last release of a product that the table has.
func newestListed(product string) (newest version.Version) {
	for _, s := range supports() {
		if s.Product == product {
			newest = s.To
		}
	}
	return newest
}
