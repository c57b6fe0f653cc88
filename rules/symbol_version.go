package rules

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/gpu/nvidia"
	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

var symbolVersion = Rule{
	ID:      "symbol-version",
	Summary: "a library is older than the one a file was linked against",
	Explanation: `The loader stops with "version 'GLIBC_2.38' not found", or the like for GLIBCXX, CXXABI or a CUDA library. The file was built on a newer system than the image's base, or an older copy of the library is loaded before the one that came with the file.

The finding names the highest version needed, the highest that the library has, the symbols that ask for it, and any newer copy in the image.

Build on a base no newer than the one that runs the file, or move the image to a newer base.`,
	check:             checkSymbolVersion,
	ignoresHost:       true,
	yieldsTo:          []string{"soname-mismatch"},
	curedBySearchPath: true,
}

func checkSymbolVersion(p *pass) {
	type need struct {
		use
		ldso.Failure
	}
	var needs []need
	for u, failure := range p.failures(ldso.MissingVersion) {
		if !failure.Tolerated && failure.File != nil { // a weak need is only a remark
			needs = append(needs, need{u.provesMismatch(), failure})
		}
	}
	// The highest version leads its finding: meeting it meets the others.
	slices.SortStableFunc(needs, func(a, b need) int { return compareVersionNames(b.Version, a.Version) })
	for _, n := range needs {
		var symbols []string
		for _, symbol := range n.object.ELF.Imports {
			if symbol.Version == n.Version {
				symbols = append(symbols, demangled(symbol.Name))
			}
		}
		d := draft{subject: n.Version, cause: path.Base(n.Path), topic: n.File.Path}
		if d.message = "needs version " + n.Version; len(symbols) > 0 {
			d.message += " for " + listed(symbols)
		}
		d.message += fmt.Sprintf(", but %s %s", p.described(n.File), newestLike(n.Version, n.File))
		d.fix = p.rebuildHint(n.object.File, p.nameOf(n.File))
		if strings.HasPrefix(n.Version, "GLIBC_") {
			d.fix = fmt.Sprintf("use a base image with glibc %s or later, or: %s", strings.TrimPrefix(n.Version, "GLIBC_"), d.fix)
		} else if newer, loaded := p.copyWithVersion(n.use, n.Failure); newer != nil {
			d.message += fmt.Sprintf("; %s has it, but the process has %s", p.described(newer), p.howFound(loaded))
			d.fix = preferHint(newer, loaded)
		}
		p.report(n.use, d)
	}
}

func splitVersionName(name string) (family string, number nvidia.Version) {
	at := strings.LastIndexByte(name, '_')
	number, _ = nvidia.ParseVersion(name[at+1:])
	return name[:at+1], number
}

// compareVersionNames puts GLIBCXX after CXXABI, so that the better known name leads.
func compareVersionNames(a, b string) int {
	familyA, numberA := splitVersionName(a)
	familyB, numberB := splitVersionName(b)
	if numberA.IsZero() || numberB.IsZero() {
		return numberA.Compare(numberB)
	}
	return cmp.Or(strings.Compare(familyA, familyB), numberA.Compare(numberB))
}

func newestLike(version string, library *facts.File) string {
	family, _ := splitVersionName(version)
	have := slices.DeleteFunc(slices.Clone(library.ELF().VersionDefs), func(name string) bool {
		other, number := splitVersionName(name)
		return family != "" && (other != family || number.IsZero())
	})
	if len(have) == 0 {
		return "has no such versions"
	}
	return "goes up to " + slices.MaxFunc(have, compareVersionNames)
}

// copyWithVersion finds another copy of the library at fault that would do.
func (p *pass) copyWithVersion(u use, failure ldso.Failure) (*facts.File, *ldso.Object) {
	at := slices.IndexFunc(u.object.Deps, func(o *ldso.Object) bool { return o != nil && o.File == failure.File })
	if at < 0 {
		return nil, nil
	}
	copies, _ := p.lookalikes(u, path.Base(u.object.ELF.Needed[at]))
	for _, entry := range copies {
		if file, err := p.tree(u).Stat(entry.Path); err == nil && slices.Contains(file.ELF().VersionDefs, failure.Version) {
			return file, u.object.Deps[at]
		}
	}
	return nil, nil
}
