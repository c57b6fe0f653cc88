package python

import "github.com/imgcheck/imgcheck/internal/image/pyscan"

// runEntryFunctions counts the imports in the entry module's functions as known, whether or not a call was seen.
func (in *Interpreter) runEntryFunctions() {
	for i := 0; i < len(in.uncalled); i++ {
		if fn := in.uncalled[i]; fn.frame.module.entry && !fn.called {
			in.callUnseen(fn, 0)
		}
	}
}

// runDeferred follows the imports in functions that were not seen to be called. In the application it follows all.
// In a package it follows only those of the package's own extensions: the rest are features that few use.
func (in *Interpreter) runDeferred() {
	for i := 0; i < len(in.uncalled); i++ {
		fn := in.uncalled[i]
		switch m := fn.frame.module; {
		case fn.called || in.modules[m.name] != m:
		case m.own:
			in.callUnseen(fn, deferred)
		case !in.InStdlib(m.path):
			in.importOwnExtensions(m, fn.def.Body, deferred)
		}
	}
}

func (in *Interpreter) callUnseen(fn *function, g guard) {
	where := in.where
	in.where = fn.frame.module.from
	in.guarded(g, func() { in.call(fn, arguments{open: true}) })
	in.where = where
}

func (in *Interpreter) importOwnExtensions(m *module, body []*pyscan.Statement, g guard) {
	for _, s := range body {
		base := ""
		switch s.Kind {
		case pyscan.If:
			continue // most often a choice between back ends
		case pyscan.From:
			base = in.absoluteName(m, s.Name, s.Level)
			in.importIfExtension(m, base, g)
			base += "."
		case pyscan.Try:
			in.importOwnExtensions(m, s.Body, g|anyError)
		}
		for _, alias := range s.Names {
			in.importIfExtension(m, base+alias.Name, g)
		}
	}
}

func (in *Interpreter) importIfExtension(importer *module, name string, g guard) {
	parent, _ := splitModule(name)
	pkg := in.modules[parent]
	if pkg == nil || pkg.dirs == nil || topLevel(name) != topLevel(importer.name) || in.modules[name] != nil {
		return
	}
	if found := in.find(name, pkg.dirs); found != nil && found.isExtension() {
		where := in.where
		in.where = importer.from
		in.guarded(g, func() { in.load(found) })
		in.where = where
	}
}
