package python

import (
	"path"
	"strings"

	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
	"github.com/imgcheck/imgcheck/internal/startup/state"
)

// dlopen loads a library. A failure raises only where something would catch it; elsewhere the import goes on as if it were mended.
func (in *Interpreter) dlopen(caller *ldso.Object, name string, mode ldso.Mode, failure guard) *graph.Load {
	g := in.guard()
	step := graph.Edge{From: in.where, Kind: graph.Dlopen, To: name, Reach: g.reach(failure), Unmodelled: in.opaqueLoad}
	if failure == importError {
		step.Kind = graph.Import
	}
	if g&(failure|conditional) != 0 {
		step.OnFailure = graph.Caught
	}
	load := in.process.Open(step, caller, mode)
	in.SpendOnLoad(load.Load)
	if load.Failed() && g.stops(failure) {
		in.process.Unload(load)
		in.raised, in.errorText = failure, load.ErrorText()
		if g&(conditional|deferred) == 0 {
			in.swallow(load)
		}
	} else {
		in.swallowed = nil
		in.importing.edges = append(in.importing.edges, edge{load: load, local: in.local, failure: failure})
	}
	return load
}

// retract takes back the latest dlopen, as if it had not been tried.
func (in *Interpreter) retract(load *graph.Load) {
	if !load.Undone {
		in.process.Unload(load)
		in.importing.edges = in.importing.edges[:len(in.importing.edges)-1]
	}
	in.process.Loads, in.raised = in.process.Loads[:len(in.process.Loads)-1], 0
}

// Linux's values for the flags of dlopen.
const (
	rtldLazy     = 1
	rtldNow      = 2
	rtldNoLoad   = 4
	rtldDeepBind = 8
	rtldGlobal   = 0x100
)

// dlopenMode reads flags. When they are not known it takes the choice under which the least fails.
func dlopenMode(flags value) ldso.Mode {
	if flags.kind != numberValue {
		return ldso.Global
	}
	var mode ldso.Mode
	for flag, bit := range map[int]ldso.Mode{rtldGlobal: ldso.Global, rtldNoLoad: ldso.NoLoad, rtldDeepBind: ldso.DeepBind} {
		if flags.number&flag != 0 {
			mode |= bit
		}
	}
	if flags.number&rtldLazy == 0 || flags.number&rtldNow != 0 {
		mode |= ldso.Now
	}
	return mode
}

// openLibrary does what ctypes.CDLL does.
func (in *Interpreter) openLibrary(f *frame, name, flags value) value {
	own := f.module.own
	if name.kind != noneValue && !name.isExact() && !own && !in.ignoresLoads(f.module) {
		name = in.soleLibrary(f.module)
	}
	switch {
	case name.kind == noneValue || in.ignoresLoads(f.module):
		return value{kind: objectValue}
	case !name.isText() || !name.isExact():
		if own && in.guard().reach(osError) == graph.Known {
			in.NotChecked("%s opens a library whose name is computed", f.module.path)
			in.opaqueLoad = "the load of a computed name in " + f.module.path
		}
		return value{}
	}
	target := name.text
	if isForOtherPlatform(target) && in.guard().stops(osError) {
		in.raised, in.errorText = osError, state.Unknown
		return value{}
	}
	if strings.Contains(target, "/") {
		target = in.command.Absolute(target)
	}
	// The call comes from the _ctypes extension, whose search path counts. Where that is built in, it is the program's.
	var caller *ldso.Object
	if m := in.modules["_ctypes"]; m != nil && len(m.edges) > 0 && m.edges[0].load != nil {
		caller = m.edges[0].load.Root
	}
	load := in.dlopen(caller, target, dlopenMode(flags)|ldso.Now, osError)
	if load.Root != nil {
		load.Custom, load.InUse = in.isOwn(load.Root.File), own || facts.IsWithin(load.Root.File.Path, path.Dir(f.module.path))
	} else if load.Undone && !own {
		load.Edge.Reach = graph.Unreached // a package that asks whether a library is there
	}
	return value{kind: objectValue}
}
