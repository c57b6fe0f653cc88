// Package pyinstaller follows a program that PyInstaller froze, as a folder or as one file, to the extensions that it imports.
package pyinstaller

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
	"github.com/imgcheck/imgcheck/internal/startup/state"
)

// Provider takes the programs that end in PyInstaller's archive.
var Provider = state.Provider{Keep: []facts.Keep{bundles.Keep}, Follow: follow}

func follow(k *state.Container, c state.Command, program state.Program) bool {
	b := bundles.Of(program.File)
	if b == nil {
		return false
	}
	k.Unpack(program.File, b.Members)
	home := program.File.Path + "!"
	if !k.System.Tree.Exists(home + "/" + b.Python) {
		home = path.Join(path.Dir(program.File.Path), b.Contents)
	}
	c.Env = c.Env.Prepend("LD_LIBRARY_PATH", home) // the launcher starts itself again with this
	process := k.StartNew(c, program.Path)
	if process.Process == nil {
		return true
	}
	start := process.Loads[0].Edge
	if k.Open(process, graph.Edge{From: start}, ldso.Now|ldso.Global, home+"/"+b.Python).Root == nil {
		return true
	}

	extensions := extensionsIn(k, home)
	for _, name := range b.imported() {
		// A package whose extension has its own name swaps itself for that, as cv2 does.
		for _, module := range []string{name, name + "." + name} {
			if file := extensions[module]; file != "" {
				k.Open(process, graph.Edge{From: start}, ldso.Now, file)
				delete(extensions, module)
			}
		}
	}
	// PyInstaller bundles an extension only where it saw an import.
	for _, module := range slices.Sorted(maps.Keys(extensions)) {
		k.Open(process, graph.Edge{From: start, Reach: graph.Deferred}, ldso.Now, extensions[module])
	}
	k.NotChecked("what %s opens through ctypes, and the programs that it starts", program.Path)
	return true
}

var standardFolder = regexp.MustCompile(`^(python[\d.t]+/)?lib-dynload/`)

func extensionsIn(k *state.Container, home string) map[string]string {
	files := map[string]string{}
	for file := range k.System.Tree.Under(home) {
		k.Spend(1)
		if summary := file.Summary(); summary != nil && summary.PythonInit {
			module, _, _ := strings.Cut(standardFolder.ReplaceAllString(strings.TrimPrefix(file.Path, home+"/"), ""), ".")
			files[strings.ReplaceAll(module, "/", ".")] = file.Path
		}
	}
	return files
}

// imported lists the modules that the scripts are sure to import, with the packages above each.
func (b *bundle) imported() []string {
	order, seen := slices.Clone(b.Scripts), map[string]bool{}
	for i := 0; i < len(order); i++ {
		for _, name := range b.Imports[order[i]] {
			for ; name != "" && !seen[name]; name = name[:max(strings.LastIndexByte(name, '.'), 0)] {
				seen[name], order = true, append(order, name)
			}
		}
	}
	return order
}
