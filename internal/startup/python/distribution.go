package python

import (
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/image/facts"
)

// ImportName spells a distribution's name as its module's would be.
func ImportName(distribution string) string {
	return strings.NewReplacer("-", "_", ".", "_").Replace(strings.ToLower(distribution))
}

// OwnImports returns the names by which people import a distribution: the one like its own, else its public ones.
func OwnImports(pkg *facts.Package) []string {
	var public []string
	for _, name := range pkg.TopLevel {
		if strings.EqualFold(name, ImportName(pkg.Name)) {
			return []string{name}
		}
		if !strings.HasPrefix(name, "_") && !strings.ContainsAny(name, "./-") && !slices.Contains([]string{"test", "tests", "examples", "docs", "benchmarks", "setup"}, name) {
			public = append(public, name)
		}
	}
	return public
}
