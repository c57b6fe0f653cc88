// Package jvm follows the java launcher.
package jvm

import (
	"path"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
	"github.com/imgcheck/imgcheck/internal/startup/state"
)

// Provider loads the virtual machine as the launcher does, and the libraries that it needs to start.
// The JDK's other libraries (AWT, sound) are loaded only by programs that use them.
var Provider = state.Provider{Follow: follow}

func follow(k *state.Container, c state.Command, program state.Program) bool {
	if !program.File.IsELF() || !slices.Contains(program.File.Summary().Needed, "libjli.so") {
		return false
	}
	process := k.StartOnce(c, program.Path)
	if process.Process == nil || process.Loaded("libjli.so") == nil || len(process.Loads) > 1 {
		return true
	}
	tree, launcher := k.System.Tree, process.Loaded("libjli.so")
	dir := strings.TrimSuffix(path.Dir(launcher.File.Path), "/jli")
	machines := slices.Concat(tree.Glob(dir+"/server/libjvm.so"), tree.Glob(dir+"/*/libjvm.so"))
	if len(machines) == 0 {
		return true
	}
	machine := process.Open(graph.Edge{From: process.Loads[0].Edge, Kind: graph.Dlopen, To: machines[0]}, launcher, ldso.Now|ldso.Global)
	for _, name := range []string{"libjimage.so", "libverify.so", "libjava.so", "libzip.so"} {
		if machine.Root != nil && tree.FileAt(dir+"/"+name) != nil {
			process.Open(graph.Edge{From: machine.Edge, Kind: graph.Dlopen, To: dir + "/" + name}, machine.Root, 0)
		}
	}
	return true
}
