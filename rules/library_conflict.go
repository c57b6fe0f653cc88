package rules

import (
	"fmt"
	"path"
	"slices"

	"github.com/imgcheck/imgcheck/elfscan"
	"github.com/imgcheck/imgcheck/internal/gpu/nvidia"
)

var libraryConflict = Rule{
	ID:      "library-conflict",
	Summary: "load order hands a library an older copy than its own search path names",
	Explanation: `A process holds one library for each soname. When two packages bring their own copies, the one that is loaded first serves both, so the order of imports decides what runs. It is a warning when a library is handed an older copy than it would have found by itself.

These are harmless, and not reported: the same or a newer version; a copy that the library's own RPATH or RUNPATH also names; and a copy whose symbol versions show that it has all that the library was linked against. A copy that lacks a symbol or a version is reported by the rule for that.

Load the newer copy first, or keep only one.`,
	check:    checkLibraryConflict,
	yieldsTo: []string{"library-skew", "undefined-symbol", "symbol-version"},
}

func checkLibraryConflict(p *pass) {
	for _, h := range p.handovers() {
		if h.intended || hasVersionedNeed(h.object.ELF, h.name) && p.component(h.got.File).Library.Role != nvidia.NVIDIA {
			continue // NVIDIA's version nodes never change within a major version, so they prove nothing
		}
		p.report(h.use, draft{
			severity: Warning, subject: h.name, cause: p.origin(h.first.Root.File), topic: h.got.File.Path,
			message: fmt.Sprintf("%s is handed %s %s from %s, which %s loaded first; its own search finds %s in %s",
				h.object.File.Name(), h.name, h.gotVersion, path.Dir(h.got.File.Path), h.first.Root.File.Name(), h.ownVersion, path.Dir(h.own.Path)),
			fix: h.fix(),
		})
	}
}

func hasVersionedNeed(object *elfscan.Object, library string) bool {
	return slices.ContainsFunc(object.VersionNeeds, func(n elfscan.VersionNeed) bool { return n.File == library })
}
