package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/elfscan"
	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

var undefinedSymbol = Rule{
	ID:      "undefined-symbol",
	Summary: "a symbol is defined by nothing that the process has loaded",
	Explanation: `The loader stops with "undefined symbol", or the program dies at the first call with "symbol lookup error". The usual causes are a file built for another version of a library or for the other C++ ABI, an older copy of a library that comes first on the search path, and a library left off the link line.

The finding names the library that does define the symbol, or the nearest one that the loaded libraries have. Symbols are resolved in the process that loads the file, so what the interpreter or an earlier RTLD_GLOBAL load provides counts.

It is an error where binding is immediate, as with Python and ctypes, and in the application's own code. A function that a packaged library binds lazily is a warning. In an imported package or a custom extension it is an error even under a try, which only hides it.`,
	check:             checkUndefinedSymbol,
	ignoresHost:       true,
	yieldsTo:          []string{"soname-mismatch", "driver-too-old", "driver-in-image"},
	curedBySearchPath: true,
}

func checkUndefinedSymbol(p *pass) {
	type explanation struct{ message, fix string }
	type group struct {
		object *ldso.Object
		warns  bool
	}
	explained := map[group]explanation{}
	for u, failure := range p.failures(ldso.UndefinedSymbol) {
		symbol := elfscan.Import{Name: failure.Name, Version: failure.Version}
		if isPythonSymbol(u, failure.Name) || failure.Tolerated && u.process.Binding(u.object, symbol) != nil {
			continue // python-abi's; or a later load defines the function before it can be called
		}
		if slices.ContainsFunc(u.load.Failures, func(f ldso.Failure) bool {
			return f.Kind == ldso.MissingVersion && f.Object == u.object && f.Version == failure.Version
		}) {
			continue // symbol-version names it
		}
		d := draft{subject: failure.Name, cause: p.origin(u.object.File)}
		if failure.File != nil && !p.container.FromHost(failure.File) {
			d.topic = failure.File.Path
		}
		if failure.Tolerated && !p.isOwn(u.object.File) {
			d.severity = Warning
		} else {
			u = u.provesMismatch()
		}
		// Explaining searches the whole image, and only a group's first member is shown.
		key := group{u.object, d.severity == Warning}
		e, done := explained[key]
		if !done {
			e.message, e.fix = p.explainSymbol(u, symbol)
			explained[key] = e
		}
		d.message, d.fix = e.message, e.fix
		p.report(u, d)
	}
}

func (p *pass) explainSymbol(u use, symbol elfscan.Import) (message, fix string) {
	file := u.object.File
	message = "undefined symbol " + symbol.Name
	if readable := demangled(symbol.Name); readable != symbol.Name {
		message = "undefined symbol " + abridged(readable)
	}
	scope := dependenciesOf(u.object)
	definers := p.definers(u, symbol)
	for _, definer := range definers {
		if at := slices.IndexFunc(scope, func(o *ldso.Object) bool { return o.ELF.Soname != "" && o.ELF.Soname == definer.Summary().Soname }); at >= 0 {
			return fmt.Sprintf("%s: %s defines it, but the process has %s", message, p.described(definer), p.howFound(scope[at])), preferHint(definer, scope[at])
		}
	}
	if twin, in := nearestSymbol(symbol.Name, scope); in != nil {
		if abi := cxxABIOf(twin); differsOnlyInABI(symbol.Name, twin) {
			return fmt.Sprintf("%s: %s has it only for the other C++ ABI, as %s", message, p.described(in.File), abridged(demangled(twin))),
				fmt.Sprintf("%s, built with -D_GLIBCXX_USE_CXX11_ABI=%d", p.rebuildHint(file, p.nameOf(in.File)), abi)
		}
		return fmt.Sprintf("%s: %s has %s, so the file was built for another version", message, p.described(in.File), difference(symbol.Name, twin)), p.rebuildHint(file, p.nameOf(in.File))
	}
	if len(definers) > 0 && definers[0].Summary().Soname != "" {
		soname := definers[0].Summary().Soname
		if stem, _, _ := strings.Cut(soname, ".so"); p.isOwn(file) {
			fix = fmt.Sprintf("link it with -l%s, or: ", strings.TrimPrefix(stem, "lib"))
		}
		return fmt.Sprintf("%s: %s defines it, but this file does not link %s", message, p.described(definers[0]), soname),
			fmt.Sprintf("%sRUN patchelf --add-needed %s %s", fix, quoted(soname), quoted(file.Path))
	}
	if at := slices.IndexFunc(scope, func(o *ldso.Object) bool { return p.container.FromHost(o.File) }); at >= 0 && isDriverCall(symbol.Name) {
		return message + ": the host's " + scope[at].ELF.Soname + " is too old to have it", "use a newer driver, or look the function up with cuGetProcAddress"
	}
	if likely := likelyHome(symbol.Name, scope); likely != nil {
		return fmt.Sprintf("%s: %s lacks it, so the file was built for another version", message, p.described(likely.File)), p.rebuildHint(file, p.nameOf(likely.File))
	}
	if strings.HasPrefix(symbol.Name, "__cuda") || strings.HasPrefix(symbol.Name, "cuda") {
		return message + ": no CUDA runtime in the image defines it, so the file was built with another CUDA", p.rebuildHint(file, "the image's CUDA") + ", linking -lcudart"
	}
	return message + ": nothing in the image defines it", p.rebuildHint(file, "the libraries in this image")
}

func isDriverCall(name string) bool {
	return len(name) > 2 && strings.HasPrefix(name, "cu") && name[2] < 'a' || strings.HasPrefix(name, "nvml")
}

// definers lists the image's libraries that would satisfy a reference.
func (p *pass) definers(u use, symbol elfscan.Import) []*facts.File {
	return shared(p, "definers of "+symbol.Name+"@"+symbol.Version, func() []*facts.File {
		var found []*facts.File
		for file := range p.tree(u).All() {
			summary := file.Summary()
			if summary != nil && summary.Machine == u.object.ELF.Machine && !summary.Program && !strings.Contains(file.Path, "/stubs/") &&
				file != u.object.File && u.process.Libc().Satisfies(file.ELF(), symbol) {
				found = append(found, file)
			}
		}
		return found
	})
}

// dependenciesOf lists what an object needs, directly or not, nearest first.
func dependenciesOf(object *ldso.Object) []*ldso.Object {
	found := []*ldso.Object{object}
	for i := 0; i < len(found); i++ {
		for _, needed := range found[i].Deps {
			if needed != nil && !slices.Contains(found, needed) {
				found = append(found, needed)
			}
		}
	}
	return found[1:]
}

func isPythonSymbol(u use, name string) bool {
	return u.process != nil && hostOf(u.process).Python != nil && (strings.HasPrefix(name, "Py") || strings.HasPrefix(name, "_Py"))
}
