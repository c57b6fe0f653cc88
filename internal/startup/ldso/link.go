package ldso

import (
	"path"
	"slices"
	"strings"
)

// request is one object's need for a library.
type request struct {
	name     string
	parent   *Object // to whom a failure is put down
	searcher *Object // whose search path is used
	inherits *Object // whose search path the new object passes on to its own needs
	optional bool    // the real loader carries on without it
}

// link maps all that roots need, breadth first, and returns the scope that
// they form together.
func (p *Process) link(l *Load, roots []*Object) []*Object {
	scope := closure(roots, func(o *Object) {
		if o.load == l && o != p.interpreter {
			p.openNeeded(l, o)
		}
	})
	for _, o := range scope {
		if o.load == l {
			l.Added = append(l.Added, o)
		}
	}
	p.objects = append(p.objects, l.Added...)
	return scope
}

// closure lists roots and their dependencies in symbol lookup order. It calls
// visit once for each, before it reads that object's dependencies.
func closure(roots []*Object, visit func(*Object)) []*Object {
	list := slices.Clone(roots)
	visited := make(map[*Object]bool, 32) // present once listed
	for _, o := range list {
		visited[o] = false
	}
	for i := 0; i < len(list); {
		o := list[i]
		if visited[o] {
			i++
			continue
		}
		visited[o] = true
		visit(o)
		for _, dep := range o.Deps {
			if _, listed := visited[dep]; dep != nil && !listed {
				visited[dep] = false
				list = append(list, dep)
			}
		}
		// A filtee goes ahead of its filter, so that its definitions win.
		filter := i
		for _, filtee := range o.Filtees {
			switch at := slices.Index(list, filtee); {
			case at < 0:
				visited[filtee] = false
			case at > filter:
				list = slices.Delete(list, at, at+1)
			default:
				continue
			}
			list = slices.Insert(list, filter, filtee)
			filter++
		}
	}
	return list
}

func (p *Process) openNeeded(l *Load, o *Object) {
	open := func(name string, optional bool) *Object {
		if !p.linker.libc.Musl {
			name = p.expand(name, o)
		}
		dep := p.open(l, request{name: name, parent: o, searcher: o, inherits: o, optional: optional})
		o.incomplete = o.incomplete || dep == nil && !optional
		return dep
	}
	for i, name := range o.ELF.Needed {
		o.Deps[i] = open(name, false)
	}
	if p.linker.libc.Musl {
		return // musl knows no filters
	}
	for _, name := range o.ELF.Filters {
		if filtee := open(name, false); filtee != nil {
			o.Filtees = append(o.Filtees, filtee)
		}
	}
	for _, name := range o.ELF.Auxiliaries {
		before := len(l.Failures)
		if filtee := open(name, true); filtee != nil {
			o.Filtees = append(o.Filtees, filtee)
		} else if l.lookups <= maxLookups {
			l.Failures = l.Failures[:before] // made to be absent: the filter's own code serves
		}
	}
}

// open returns the object for one request, mapping it if need be, or records
// why there is none.
func (p *Process) open(l *Load, need request) *Object {
	musl := p.linker.libc.Musl
	if o := p.Loaded(need.name); o != nil {
		return o
	}
	if l.lookups > maxLookups {
		return nil // reported below, once
	}
	result := p.search(need.searcher, need.name)
	l.lookups += result.lookups
	if l.lookups > maxLookups {
		l.blame(need.parent, fault{kind: BadObject, detail: "its libraries and search paths are too many to follow"})
		return nil
	}
	if result.found == nil {
		l.fail(p.notFound(need, result.skipped))
		return nil
	}
	file := result.found.File
	if o := p.files[file.ELF()]; o != nil {
		p.alias(l, need.name, o)
		return o
	}
	if l.mode&NoLoad != 0 {
		return nil
	}
	blame := func(f fault) {
		l.fail(Failure{
			Kind: f.kind, Object: need.parent, Name: need.name, Path: result.found.Path, File: file,
			Version: f.version, Detail: f.detail, Tolerated: f.tolerated || need.optional,
		})
	}
	if f := p.refusal(file, l.dlopen); f.detail != "" {
		// musl fails on another machine's code only once it is committed to it.
		need.optional = need.optional && (f.kind != WrongArchitecture || file.ELF().Class != p.main.ELF.Class)
		blame(f)
		return nil
	}
	if musl && p.interpreter != nil && isAnotherLibc(file.ELF()) {
		return p.interpreter
	}
	// The library is sound and only this host is wrong for it, so it is mapped
	// all the same: its own needs may hold further faults.
	for _, f := range p.mappingFaults(file.ELF(), l.dlopen) {
		blame(f)
		if need.optional {
			return nil
		}
	}
	o := &Object{
		Path: result.found.Path, File: file, ELF: file.ELF(), Name: need.name, Parent: need.parent, FoundBy: result.found.By,
		Deps: make([]*Object, len(file.ELF().Needed)), load: l, origin: dirname(result.found.Path), inherits: need.inherits,
	}
	p.register(o)
	p.alias(l, need.name, o)
	return o
}

// register makes o known by its file and, with glibc, by its path and soname.
func (p *Process) register(o *Object) {
	// Neither loader knows the program's inode, so it can be mapped a second time.
	if o != p.main {
		p.files[o.ELF] = o
	}
	if p.linker.libc.Musl {
		o.searchPath = muslSearchPath(o)
		return
	}
	o.searchPath = p.glibcSearchPath(o)
	if o != p.main {
		p.addName(o.Path, o)
	}
	p.addName(o.ELF.Soname, o)
}

// alias records that a request for name led to o.
func (p *Process) alias(l *Load, name string, o *Object) {
	if p.linker.libc.Musl {
		if strings.Contains(name, "/") {
			return
		}
		name = path.Base(o.Path) // musl keeps one short name: that of the file as it was first opened
	}
	if o.load != l && p.names[name] == nil && l.Failed() {
		l.unreached = append(l.unreached, name)
	}
	p.addName(name, o)
}

func (p *Process) addName(name string, o *Object) {
	if name != "" && p.names[name] == nil {
		p.names[name] = o
	}
}

func (p *Process) notFound(need request, skipped []Found) Failure {
	f := Failure{
		Kind: NotFound, Object: need.parent, Name: need.name, Skipped: skipped, Tolerated: need.optional,
		Searched: p.searchDirs(need.searcher, need.name),
		Detail:   "cannot open shared object file: No such file or directory",
	}
	if p.linker.libc.Musl {
		f.Detail = "Error loading shared library " + need.name + ": No such file or directory"
	}
	for _, s := range skipped {
		switch s.Reason {
		case SkipKernel:
			f.Kind, f.Path, f.File, f.Version = KernelVersion, s.Path, s.File, s.File.ELF().MinKernel
			return f
		case SkipClass:
			f.Detail = "wrong ELF class: " + s.File.ELF().Class.String()
		}
	}
	return f
}
