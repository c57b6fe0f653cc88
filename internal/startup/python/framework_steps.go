package python

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/base/version"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

func (in *Interpreter) ignoresLoads(m *module) bool {
	return frameworks().byModule[m.name] != nil && !m.own
}

// runFrameworks takes the steps that belong to a module and a moment.
func (in *Interpreter) runFrameworks(m *module, now moment) {
	framework := frameworks().byModule[m.name]
	if framework == nil || m.file == nil {
		return
	}
	for _, s := range framework.Steps {
		if s.When == now && in.raised == 0 && in.applies(m, s) {
			in.runStep(m, framework, s)
		}
	}
}

// runFrameworkFeatures does what the imported frameworks do when they are first used.
func (in *Interpreter) runFrameworkFeatures() {
	for _, framework := range frameworks().Frameworks {
		m := in.modules[framework.Module]
		if m == nil || m.file == nil {
			continue
		}
		importing, where := in.importing, in.where
		in.importing, in.where = m, m.from
		if !in.hasFailed(m) { // it is never used, and would only fail again for the same cause
			in.guarded(0, func() { in.runFrameworks(m, firstUse) })
		}
		in.importing, in.where = importing, where
		in.Frameworks = append(in.Frameworks, graph.FrameworkUse{Framework: &framework.Framework, Module: in.importOf(m), CPUOnly: in.isCPUOnly(m, framework)})
	}
}

// hasFailed tells whether the program stops at a load that a package makes, or at one of its distribution's files.
func (in *Interpreter) hasFailed(pkg *module) bool {
	owner := in.Image.Owner(pkg.file)
	return slices.ContainsFunc(in.process.Loads, func(load *graph.Load) bool {
		return load.Edge.Reach == graph.Known && load.Failed() && load.Edge.OnFailure != graph.FallsBack &&
			(load.Edge.Passes(pkg.from) || load.Root != nil && owner != nil && in.Image.Owner(load.Root.File) == owner)
	})
}

// callFramework handles calls of a framework's own loading functions. It tells whether name is one.
func (in *Interpreter) callFramework(f *frame, name string, args arguments) bool {
	holder, function := splitModule(name)
	switch top := topLevel(holder); {
	case function == "load_library" && top == "torch", top == "tensorflow" && (function == "load_op_library" || function == "load_library"):
		in.openLibrary(f, args.first(), numberOf(0))
	case in.modules[top] != nil && frameworks().byModule[top] != nil &&
		slices.ContainsFunc(frameworks().byModule[top].Steps, func(s step) bool { return s.Call == function }):
		in.runFrameworks(in.modules[top], onCall)
	default:
		return false
	}
	return true
}

func (in *Interpreter) applies(m *module, s step) bool {
	if s.OnlyWith != "" && !in.Features[s.OnlyWith] {
		return false
	}
	if s.NeedsDriver {
		if found, _ := in.process.Search(nil, "libcuda.so.1"); found == nil {
			return false
		}
	}
	if s.Since.IsZero() && s.Before.IsZero() {
		return true
	}
	owner := in.Image.Owner(m.file)
	if owner == nil {
		return s.Before.IsZero() // take it to be recent
	}
	installed := version.OfPackage(owner.Version)
	return !installed.Before(s.Since) && (s.Before.IsZero() || installed.Before(s.Before))
}

func (in *Interpreter) runStep(m *module, framework *framework, s step) {
	for _, name := range s.Imports {
		in.TryImport(in.fill(m, name))
	}
	var targets []string
	for _, pattern := range s.Open {
		matches := slices.DeleteFunc(in.expand(m, pattern), func(name string) bool {
			file := in.System.Tree.FileAt(name)
			return file == nil || !in.CanImport(file)
		})
		switch {
		case s.FirstThatLoads:
			slices.Reverse(matches)
		case s.ForTorchCUDA != "":
			matches = in.forTorchCUDA(matches, s.ForTorchCUDA)
		default:
			matches = matches[:min(1, len(matches))]
		}
		targets = append(targets, matches...)
	}
	if s.FirstThatLoads && len(targets) > 0 {
		at := slices.IndexFunc(targets, func(name string) bool { return !in.process.Fork().Dlopen(nil, name, ldso.Now).Failed() })
		targets = targets[max(at, 0):][:1]
	}
	for _, target := range targets {
		if len(s.Rescue) > 0 && slices.ContainsFunc(in.process.Fork().Dlopen(nil, target, ldso.Now).Failures, isAbsence) {
			in.runStep(m, framework, step{Open: s.Rescue, Failure: ignored})
		}
		in.openFor(framework, s, nil, target)
	}
	callers := in.loadedAs(s.Callers)
	for _, component := range s.Components {
		if soname := in.soname(m, component); soname != "" && len(callers) > 0 {
			// Several of a framework's libraries may hold the code that opens it.
			at := slices.IndexFunc(callers, func(caller *ldso.Object) bool {
				return !in.process.Fork().Dlopen(caller, soname, ldso.Now).Failed()
			})
			in.openFor(framework, s, callers[max(at, 0)], soname)
		}
	}
}

func isAbsence(failure ldso.Failure) bool { return failure.Kind == ldso.NotFound }

func (in *Interpreter) openFor(framework *framework, s step, caller *ldso.Object, name string) {
	mode, failure := ldso.Now, osError
	if s.Global {
		mode |= ldso.Global
	}
	if s.Extension {
		failure = importError
	}
	outer := in.local
	if s.Failure == logged {
		in.local |= failure
	}
	if s.SurelyWith != "" && !in.Features[s.SurelyWith] {
		in.local |= deferred
	}
	if s.Failure == ignored && in.process.Fork().Dlopen(caller, name, mode).Failed() || in.raised != 0 {
		in.local = outer
		return
	}
	load := in.dlopen(caller, name, mode, failure)
	load.Framework, load.InUse = &framework.Framework, caller == nil
	if s.Failure == fallsBackCPU {
		load.Edge.OnFailure = graph.FallsBack
	}
	if s.Failure == fallsBackCPU && load.Failed() && !load.Undone {
		in.process.Unload(load)
	}
	in.local = outer
	if s.Failure != raises {
		in.raised = 0
	}
}

func (in *Interpreter) loadedAs(patterns []string) []*ldso.Object {
	var found []*ldso.Object
	for _, pattern := range patterns {
		for _, object := range in.process.Objects() {
			if matched, _ := path.Match(pattern, path.Base(object.Path)); matched {
				found = append(found, object)
			}
		}
	}
	return found
}

// expand returns the files that a pattern matches, in the order of sys.path.
func (in *Interpreter) expand(m *module, pattern string) []string {
	pattern = in.fill(m, pattern)
	if rest, ok := strings.CutPrefix(pattern, "{site}"); ok {
		var matches []string
		for _, dir := range in.SearchPath() {
			matches = append(matches, in.System.Tree.Glob(dir+rest)...)
		}
		return matches
	}
	if !path.IsAbs(pattern) {
		return nil
	}
	return in.System.Tree.Glob(pattern)
}

var placeholder = regexp.MustCompile(`\{\w+\}`)

func (in *Interpreter) fill(m *module, pattern string) string {
	return placeholder.ReplaceAllStringFunc(pattern, func(name string) string {
		switch top := in.modules[topLevel(m.name)]; {
		case name == "{package}" && top != nil && len(top.dirs) > 0:
			return top.dirs[0]
		case name == "{cuda_major}":
			return cmp.Or(topLevel(in.cudaVersion(m)), name)
		}
		return cmp.Or(in.command.Env.Get(strings.Trim(name, "{}")), name)
	})
}
