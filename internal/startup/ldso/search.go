package ldso

import (
	"debug/elf"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/image/facts"
)

// searchResult is what looking for one name came upon.
type searchResult struct {
	found   *Found // the file that the loader settles on, sound or not
	skipped []Found
	lookups int
}

// searchLists yields each source of folders for a need of o, in the loader's
// order. The cache has no folders.
func (p *Process) searchLists(o *Object) iter.Seq2[string, []string] {
	if p.linker.libc.Musl {
		return func(yield func(string, []string) bool) {
			if !yield(ByLibraryPath, p.libraryPath) {
				return
			}
			for at := o; at != nil; at = at.inherits {
				by := ByRPath
				if at.ELF.HasRunPath {
					by = ByRunPath
				}
				if !yield(by, at.searchPath) {
					return
				}
			}
			yield(ByDefault, p.defaultDirs)
		}
	}
	return func(yield func(string, []string) bool) {
		// A RUNPATH switches off every RPATH for the object that has it, and
		// its own RPATH for those that it loads.
		if !o.ELF.HasRunPath {
			for at := o; at != nil && at != p.main; at = at.inherits {
				if !at.ELF.HasRunPath && !yield(ByRPath, at.searchPath) {
					return
				}
			}
			if !p.main.ELF.HasRunPath && !yield(ByRPath, p.main.searchPath) {
				return
			}
		}
		if !yield(ByLibraryPath, p.libraryPath) ||
			o.ELF.HasRunPath && !yield(ByRunPath, o.searchPath) ||
			!yield(ByCache, nil) {
			return
		}
		if !skipsDefaults(o) {
			yield(ByDefault, p.defaultDirs)
		}
	}
}

func skipsDefaults(o *Object) bool { return o.ELF.Flags1&elf.DF_1_NODEFLIB != 0 }

func (p *Process) searchDirs(o *Object, name string) []SearchDir {
	if strings.Contains(name, "/") {
		return nil
	}
	var places []SearchDir
	seen := map[string]bool{}
	for by, dirs := range p.searchLists(o) {
		if by == ByCache && p.cache != nil {
			places = append(places, SearchDir{p.linker.cacheFile, by})
		}
		for _, dir := range dirs {
			if len(places) >= maxSearchDirs {
				return places
			}
			dir = p.absolute(dir)
			if !seen[dir] {
				seen[dir] = true
				places = append(places, SearchDir{dir, by})
			}
		}
	}
	return places
}

func (p *Process) search(o *Object, name string) searchResult {
	var r searchResult
	musl := p.linker.libc.Musl
	if strings.Contains(name, "/") {
		if !musl {
			name = p.expand(name, o)
		}
		_ = p.try(&r, p.absolute(name), ByPath) // with one candidate, any error means that it is not found
		return r
	}
	for by, dirs := range p.searchLists(o) {
		r.lookups++
		if by == ByCache {
			if cached := p.cached(name, skipsDefaults(o)); cached != "" {
				_ = p.try(&r, p.absolute(cached), by) // a stale entry leaves the default folders
			}
		}
		// An odd error ends the whole search in musl, and this list in glibc.
		if stopped := p.tryDirs(&r, dirs, name, by); r.found != nil || stopped && musl {
			break
		}
	}
	return r
}

// tryDirs looks for name in one list of folders, and reports whether an error
// made the loader give up on the list.
func (p *Process) tryDirs(r *searchResult, dirs []string, name, by string) (stopped bool) {
	for _, dir := range dirs {
		r.lookups++
		var err error
		for _, folder := range p.variants(dir) {
			err = p.try(r, join(folder, name), by)
			if r.found != nil {
				return false
			}
		}
		if errors.Is(err, facts.ErrLoop) || errors.Is(err, facts.ErrNotDir) && p.linker.glibcBefore(39) {
			return true
		}
	}
	return false
}

// try opens one candidate, and returns the error that opening it gave.
func (p *Process) try(r *searchResult, at, by string) error {
	skip := func(f *facts.File, reason SkipReason) {
		if len(r.skipped) < maxSkipped && !slices.ContainsFunc(r.skipped, func(s Found) bool { return s.File == f }) {
			r.skipped = append(r.skipped, Found{Path: at, File: f, By: by, Reason: reason})
		}
	}
	// Most candidates are absent and few are links, so one walk usually does.
	file, err := p.sys.Tree.Lstat(at)
	if err != nil {
		return err
	}
	if link := file; link.IsLink() {
		file, err = p.sys.Tree.Stat(at)
		if err != nil {
			skip(link, SkipBrokenLink)
			return err
		}
	}
	if !p.sys.canRead(at, file) {
		skip(file, SkipPermission)
	} else if reason := p.skipReason(file); reason != "" {
		skip(file, reason)
	} else {
		r.found = &Found{Path: at, File: file, By: by}
	}
	return nil
}

func (p *Process) glibcSearchPath(o *Object) []string {
	if o.ELF.HasRunPath {
		return p.splitGlibcPath(o.ELF.RunPath, o)
	}
	return p.splitGlibcPath(o.ELF.RPath, o)
}

// splitGlibcPath expands a list of folders on behalf of o. An empty element
// means the working folder, but an empty list means nothing.
func (p *Process) splitGlibcPath(list string, o *Object) []string {
	if list == "" {
		return nil
	}
	var dirs []string
	for element := range strings.SplitSeq(list, ":") {
		dir := "."
		if element != "" {
			dir = p.expand(element, o)
			if dir == "" {
				continue
			}
		}
		dirs = append(dirs, dir[:max(1, len(strings.TrimRight(dir, "/")))])
	}
	return dirs
}

// expand replaces glibc's dynamic string tokens. A token without a value voids s.
func (p *Process) expand(s string, o *Object) string {
	if !strings.Contains(s, "$") {
		return s
	}
	tokens := [...]struct{ name, value string }{{"ORIGIN", o.origin}, {"LIB", p.linker.lib}, {"PLATFORM", p.platform()}}
	var out strings.Builder
	for {
		before, after, found := strings.Cut(s, "$")
		out.WriteString(before)
		if !found {
			return out.String()
		}
		value := "$"
		s = after
		for _, token := range tokens {
			if rest, ok := cutToken(after, token.name); ok {
				value, s = token.value, rest
			}
		}
		if value == "" {
			return ""
		}
		out.WriteString(value)
	}
}

func cutToken(s, name string) (rest string, ok bool) {
	if rest, ok := strings.CutPrefix(s, "{"+name+"}"); ok {
		return rest, true
	}
	rest, ok = strings.CutPrefix(s, name)
	if !ok || rest == "" {
		return rest, ok
	}
	c := rest[0]
	partOfName := c == '_' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
	return rest, !partOfName
}
