package rules

import (
	"path"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

// An absence is a library that the loader did not find, with what the image has in its place.
type absence struct {
	use
	ldso.Failure
	needer    *facts.File
	byName    bool          // it was to be opened by a call, not as a dependency
	elsewhere []*facts.File // the same library, off the search path or lacking its link
	others    []*facts.File // other versions of it
}

// absences lists the libraries that were not found and that no mount may bring.
func (p *pass) absences() []absence { return shared(p, "absences", p.findAbsences) }

func (p *pass) findAbsences() []absence {
	var list []absence
	for u, failure := range p.failures(ldso.NotFound) {
		if _, ok := p.mayBeMounted(failure); ok {
			continue
		}
		a := absence{use: u, Failure: failure, byName: u.load.Root == nil}
		if a.byName {
			a.object = nil
			if chain := u.load.Chain(); len(chain) > 0 {
				a.needer, _ = p.tree(u).Stat(chain[len(chain)-1])
			}
		} else if u.object != nil {
			a.needer = u.object.File
		}
		a.elsewhere, a.others = p.lookalikes(u, path.Base(failure.Name))
		list = append(list, a)
	}
	return list
}

func (p *pass) mayBeMounted(failure ldso.Failure) (string, bool) {
	for _, searched := range append([]ldso.SearchDir{{Dir: failure.Name}}, failure.Searched...) {
		if mount, ok := p.trace.Unfilled(path.Clean(searched.Dir)); ok {
			return mount, true
		}
	}
	return "", false
}

// lookalikes finds the libraries that answer to a name, and those that are another version of it.
func (p *pass) lookalikes(u use, name string) (same, others []*facts.File) {
	stem, _, versioned := strings.Cut(name, ".so")
	if !versioned || u.process.Process == nil {
		return nil, nil
	}
	tree := p.tree(u)
	for _, entry := range tree.Named(stem + ".so") {
		file, err := tree.Stat(entry.Path)
		if err != nil || file.Summary() == nil || file.Summary().Machine != u.process.Main().ELF.Machine || strings.Contains(entry.Path, "/stubs/") {
			continue
		}
		switch soname := file.Summary().Soname; {
		case entry.Name() == name:
			same = append([]*facts.File{entry}, same...)
		case soname == name:
			same = append(same, entry)
		case strings.HasPrefix(soname, stem+".so") && !slices.Contains(others, file):
			others = append(others, file)
		}
	}
	return same, others
}

func (a absence) skipped(reasons ...ldso.SkipReason) *ldso.Found {
	if at := slices.IndexFunc(a.Skipped, func(f ldso.Found) bool { return slices.Contains(reasons, f.Reason) }); at >= 0 {
		return &a.Skipped[at]
	}
	return nil
}

// isRefused tells whether the search met the library and passed over it for what it is, which other rules report.
func (a absence) isRefused() bool {
	return a.skipped(ldso.SkipClass, ldso.SkipMachine, ldso.SkipKernel) != nil
}

func (a absence) isMismatch() bool {
	return !a.isRefused() && len(a.Skipped) == 0 && len(a.elsewhere) == 0 && len(a.others) > 0
}

// draft states what is common to every finding about an absence.
func (a absence) draft() draft {
	d := draft{severity: unlessTolerated(a.Failure), file: a.needer, subject: a.Name, cause: a.Name, topic: path.Base(a.Name)}
	if a.needer == nil {
		d.path = a.Name
	}
	return d
}

// explain says where an absent library does lie, and what would make the loader find it.
func (p *pass) explain(a absence) (state, fix string) {
	if found := a.skipped(ldso.SkipPermission); found != nil {
		return "the container's user may not read " + found.Path, "RUN chmod a+rX " + quoted(found.Path) + "  # and the folders above it"
	}
	if found := a.skipped(ldso.SkipBrokenLink); found != nil {
		return found.Path + " is a link to a file that is not there", "copy the link's target too, or use cp -L"
	}
	if len(a.elsewhere) == 0 {
		if a.process.Libc().Musl && a.object != nil && slices.Contains(a.object.ELF.Needed, "libc.so.6") {
			return "the file was built for glibc and this image has musl", "use a glibc base image such as debian:stable-slim, or a musllinux build"
		}
		return "it is not in the image", p.installHint(a.Name, a.needer)
	}
	file := a.elsewhere[0]
	dir := path.Dir(file.Path)
	switch searched := slices.ContainsFunc(a.Searched, func(s ldso.SearchDir) bool { return p.sameFolder(a.use, s.Dir, dir) }); {
	case strings.Contains(a.Name, "/"):
		return "it is at " + file.Path, "RUN ln -s " + quoted(file.Path) + " " + quoted(a.Name)
	case file.Name() != a.Name && searched:
		return "only " + file.Path + " is there, without the link for its soname", "RUN ldconfig -n " + quoted(dir)
	case file.Name() != a.Name:
		return "only " + file.Path + " is there, off the search path and without the link for its soname", registerFolder(dir)
	case p.isConfigured(a.use, dir):
		return "it lies in " + dir + ", which ld.so.conf lists but ld.so.cache does not", "RUN ldconfig"
	case strings.Contains(dir, "-packages/torch/lib"):
		return "it lies in " + dir + ", and PyTorch has not loaded it yet", "import torch before this module"
	}
	return "it lies in " + dir + ", off the search path", putFirst(dir)
}

func (p *pass) sameFolder(u use, a, b string) bool {
	first, err := p.tree(u).Stat(a)
	second, _ := p.tree(u).Stat(b)
	return err == nil && first == second
}

func (p *pass) isConfigured(u use, dir string) bool {
	for _, name := range append(p.tree(u).Glob("/etc/ld.so.conf.d/*.conf"), "/etc/ld.so.conf") {
		if slices.ContainsFunc(strings.Fields(p.tree(u).ReadText(name)), func(word string) bool { return path.IsAbs(word) && p.sameFolder(u, word, dir) }) {
			return true
		}
	}
	return false
}
