package python

import (
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/image/pyscan"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/state"
)

// A module is a Python module of one process.
type module struct {
	name string
	pkg  string // what its relative imports start from
	path string
	file *facts.File // nil for a namespace package
	dirs []string    // where its submodules are; nil unless it is a package

	scope    map[string]value
	program  *pyscan.Module
	typeOnly []*pyscan.Statement // imports under TYPE_CHECKING, which a lazy package makes for real on first use
	own      bool
	entry    bool
	finished bool

	guard guard // the weakest under which it is imported
	from  *graph.Edge
	edges []edge
}

func splitModule(name string) (parent, last string) {
	at := strings.LastIndexByte(name, '.')
	return name[:max(at, 0)], name[at+1:]
}

func topLevel(name string) string {
	top, _, _ := strings.Cut(name, ".")
	return top
}

// importModule imports a module and its parents. It returns nil if there is no such file, or if the import raised.
func (in *Interpreter) importModule(name string) *module {
	in.Spend(len(name))
	if len(name) > state.MaxItems || !in.Within(in.nesting, in.importing.path) {
		return nil
	}
	parentName, _ := splitModule(name)
	var dirs []string
	if parentName != "" {
		parent := in.importModule(parentName)
		if parent == nil {
			return nil
		}
		dirs = parent.dirs
	}
	if m := in.modules[name]; m != nil {
		in.reached(edge{module: m})
		return m
	}
	if parentName == "" {
		dirs = in.SearchPath()
	}
	m := in.find(name, dirs)
	if m == nil {
		in.missing(name, dirs)
		return nil
	}
	return in.load(m)
}

func (m *module) isExtension() bool { return strings.HasSuffix(m.path, ".so") }

// load runs a module that was found. If that raises, the module is forgotten, as Python forgets it.
func (in *Interpreter) load(m *module) *module {
	m.guard, m.from, in.swallowed = in.guard(), in.where, nil
	if m.file != nil {
		m.from, m.own = in.where.Then(graph.Import, m.path), in.isOwn(m.file)
	}
	in.modules[m.name] = m
	in.importing.edges = append(in.importing.edges, edge{module: m, local: in.local})
	var program *pyscan.Module
	if m.file != nil && !m.isExtension() {
		program = in.program(m.file)
		if program == nil && m.own && m.guard.reach(importError) == graph.Known {
			in.NotChecked("the imports of %s, which is not Python source or is too large", m.path)
		}
	}
	in.execute(m, program)
	if in.raised != 0 {
		delete(in.modules, m.name)
		in.importing.edges = in.importing.edges[:len(in.importing.edges)-1]
		return nil
	}
	in.noteEditableFinder(m)
	return m
}

// execute runs a module's body, with what its framework does around it.
func (in *Interpreter) execute(m *module, program *pyscan.Module) {
	importing, local, where := in.importing, in.local, in.where
	in.importing, in.local, in.where = m, 0, m.from
	in.nesting++
	m.program, m.scope = program, map[string]value{}
	if in.Within(in.nesting, m.path) {
		in.runFrameworks(m, beforeImport)
	}
	switch {
	case in.raised != 0 || in.Err != nil:
	case m.isExtension():
		load := in.dlopen(nil, m.path, in.dlopenMode, importError)
		if load.Failed() && len(in.preloaders) > 0 {
			in.retract(load)
			in.preloadFor(topLevel(m.name), m.path, 0)
			load = in.dlopen(nil, m.path, in.dlopenMode, importError)
		}
		load.Custom, load.InUse = m.own, !in.InStdlib(m.file.Path)
		if load.Root != nil && len(load.Root.ELF.NumPyModules) > 0 && in.raised == 0 {
			in.guarded(conditional, func() { in.importModule("numpy") }) // from C, at once or on first use
		}
	case program != nil:
		for _, feature := range program.Mentions {
			in.Features[feature] = in.Features[feature] || m.own
		}
		if m.mentions(pyscan.Truncated) {
			in.NotChecked("the imports at the end of %s, which is too long", m.path)
		}
		in.noteLoaderCode(m)
		in.block(&frame{module: m, scope: m.scope}, program.Body)
		if in.raised != 0 && !in.guard().stops(in.raised) {
			in.raised = 0 // nothing would catch it: go on, to find the faults behind it
		}
	}
	if in.raised == 0 {
		in.swallowed = nil
		in.runFrameworks(m, afterImport)
	}
	m.finished = true
	in.nesting--
	in.importing, in.local, in.where = importing, local, where
}

// importFrom runs `from module import names`. A name may be a submodule.
func (in *Interpreter) importFrom(f *frame, s *pyscan.Statement) {
	name := in.absoluteName(f.module, s.Name, s.Level)
	if name == "" {
		return
	}
	m := in.importModule(name)
	for _, alias := range s.Names {
		if in.raised != 0 {
			return
		}
		if alias.Name == "*" {
			if m != nil && !modelled[topLevel(name)] {
				in.Spend(len(m.scope))
				for variable, v := range m.scope {
					if !strings.HasPrefix(variable, "_") {
						f.scope[variable] = v
					}
				}
			} else if name == "ctypes" {
				for _, variable := range []string{"CDLL", "cdll", "RTLD_GLOBAL"} {
					f.scope[variable] = in.symbol("ctypes." + variable)
				}
			}
			continue
		}
		if m != nil && m.dirs != nil {
			in.importMember(m, alias.Name)
		}
		variable := alias.Name
		if alias.As != "" {
			variable = alias.As
		}
		f.scope[variable] = in.attribute(symbolOf(name), alias.Name)
	}
}

// importMember imports what `from package import name` needs beyond the package.
func (in *Interpreter) importMember(pkg *module, name string) {
	full := pkg.name + "." + name
	if v, bound := pkg.scope[name]; bound && (v.kind != symbolValue || v.text != full) {
		return
	}
	if in.modules[full] != nil || in.find(full, pkg.dirs) != nil || in.forOtherPython(full, pkg.dirs) != nil {
		in.importModule(full)
		return
	}
	if !pkg.mentions("__getattr__") && !pkg.mentions("_LazyModule") {
		return
	}
	for _, s := range pkg.typeOnly {
		if at := slices.IndexFunc(s.Names, func(a pyscan.Alias) bool { return a.Name == name }); at >= 0 {
			pkg.scope[name] = value{}
			one := &pyscan.Statement{Kind: pyscan.From, Name: s.Name, Level: s.Level, Names: s.Names[at : at+1]}
			in.guarded(conditional, func() { in.importFrom(&frame{module: pkg, scope: map[string]value{}}, one) })
		}
	}
}

// absoluteName resolves an import statement's module, or returns "" if it reaches above the top package.
func (in *Interpreter) absoluteName(importer *module, name string, level int) string {
	if level == 0 {
		if pkg := in.modules[importer.pkg]; in.Major < 3 && pkg != nil && in.find(topLevel(name), pkg.dirs) != nil {
			return importer.pkg + "." + name // Python 2 tries the importer's package first
		}
		return name
	}
	base := importer.pkg
	for range level - 1 {
		base, _ = splitModule(base)
	}
	if base == "" || name == "" {
		return base
	}
	return base + "." + name
}
