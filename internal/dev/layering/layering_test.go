// Package layering holds the test that keeps imports running one way.
package layering

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/imgcheck/imgcheck/"

// levels lists the packages from the bottom up. A package imports only from levels below its own, and from its own folder.
var levels = []string{
	"base",
	"elfscan",
	"image",
	"startup/ldso gpu",
	"host startup/graph",
	"startup host/profile",
	"inspect host/discover",
	"rules",
	"report check/accept check/dockerfile",
	"check",
	"report/diff server",
	"cli",
	"cmd dev",
}

// pure are the packages that work on facts alone. They stay clear of files, the network and the command line.
var pure = strings.Fields("gpu host startup startup/ldso startup/graph check/accept rules")

// unitOf returns the longest listed folder that holds a package.
func unitOf(dir string) string {
	unit := strings.TrimPrefix(dir, "internal/")
	for levelOf(unit) < 0 && strings.Contains(unit, "/") {
		unit = path.Dir(unit)
	}
	return unit
}

func levelOf(unit string) int {
	return slices.IndexFunc(levels, func(level string) bool { return slices.Contains(strings.Fields(level), unit) })
}

func TestImportsRunOneWay(t *testing.T) {
	files := 0
	err := fs.WalkDir(os.DirFS("../../.."), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") || strings.Contains(name, "testdata/") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), "../../../"+name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		files++
		unit := unitOf(path.Dir(name))
		if levelOf(unit) < 0 {
			t.Errorf("%s: give %s a level", name, unit)
		}
		for _, spec := range file.Imports {
			imported := strings.Trim(spec.Path.Value, `"`)
			if inner, ours := strings.CutPrefix(imported, module); ours && unitOf(inner) != unit && levelOf(unitOf(inner)) >= levelOf(unit) {
				t.Errorf("%s imports %s, which is not below it", name, inner)
			}
			outward := strings.HasPrefix(imported, "net") || imported == "os/exec" || strings.Contains(imported, "cobra") || strings.Contains(imported, "containerregistry")
			if slices.Contains(pure, unit) && (outward || imported == "os") || unit == "elfscan" && outward {
				t.Errorf("%s imports %s", name, imported)
			}
		}
		return nil
	})
	if err != nil || files == 0 {
		t.Fatalf("read %d files: %v", files, err)
	}
}
