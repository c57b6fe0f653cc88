package ldso

import (
	"cmp"
	"debug/elf"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/elfscan"
	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/ldso/ldcache"
)

// Ldconfig returns what `ldconfig first...` would cache: the libraries in those
// folders, in the ones that /etc/ld.so.conf names and in the default ones. Like
// ldconfig it makes each soname a link to the newest file, so tree should be an
// overlay.
func Ldconfig(tree *facts.Tree, machine elf.Machine, first []string) []ldcache.Entry {
	k := systemLinker(tree, machine)
	dirs := slices.Concat(first, ConfiguredDirs(tree), trustedDirs(k))
	var entries []ldcache.Entry
	scanned := map[string]bool{}
	scan := func(dir, hwcap string) bool {
		f, err := tree.Stat(dir)
		if err != nil || !f.Mode.IsDir() || scanned[f.Path] {
			return false
		}
		scanned[f.Path] = true
		entries = append(entries, scanLibraries(tree, machine, dir, hwcap)...)
		return true
	}
	for _, dir := range dirs {
		dir = strings.TrimRight(dir, "/")
		if !strings.HasPrefix(dir, "/") || !scan(dir, "") || !k.quirks.hasHWCaps {
			continue
		}
		for _, sub := range tree.ReadDir(dir + "/glibc-hwcaps") {
			name := path.Base(sub.Path)
			scan(dir+"/glibc-hwcaps/"+name, name)
		}
	}
	// Among equals the earlier folder stays first, and so wins.
	slices.SortStableFunc(entries, func(a, b ldcache.Entry) int {
		if c := cmp.Or(compareNames(b.Name, a.Name), cmp.Compare(b.Flags, a.Flags)); c != 0 {
			return c
		}
		if a.HWCap == "" || b.HWCap == "" {
			return cmp.Compare(b.HWCap, a.HWCap)
		}
		return cmp.Compare(a.HWCap, b.HWCap)
	})
	return entries
}

// ConfiguredDirs returns the folders that /etc/ld.so.conf names, itself or through the files that it includes.
func ConfiguredDirs(tree *facts.Tree) []string {
	return configuredDirs(tree, "/etc/ld.so.conf", map[*facts.File]bool{})
}

// configuredDirs reads an ld.so.conf and what it includes.
func configuredDirs(tree *facts.Tree, name string, seen map[*facts.File]bool) []string {
	file, err := tree.Stat(name)
	if err != nil || seen[file] {
		return nil
	}
	seen[file] = true
	text, _ := file.Text()
	var dirs []string
	for line := range strings.Lines(string(text)) {
		line, _, _ = strings.Cut(line, "#")
		words := strings.Fields(line)
		switch {
		case len(words) == 0:
		case words[0] == "include":
			for _, pattern := range words[1:] {
				if !path.IsAbs(pattern) {
					pattern = join(dirname(name), pattern)
				}
				for _, included := range tree.Glob(pattern) {
					dirs = append(dirs, configuredDirs(tree, included, seen)...)
				}
			}
		default:
			dirs = append(dirs, strings.TrimSpace(line))
		}
	}
	return dirs
}

// systemLinker returns the image's own loader, or glibc's defaults if it has none.
func systemLinker(tree *facts.Tree, machine elf.Machine) *linker {
	for _, class := range []elf.Class{elf.ELFCLASS64, elf.ELFCLASS32} {
		if name, file := systemInterpreter(tree, &elfscan.Object{Machine: machine, Class: class}); file != nil {
			return identifyLinker(tree, name, file)
		}
	}
	return &linker{systemDirs: []string{"/lib64", "/usr/lib64"}, quirks: glibcQuirks{hasHWCaps: true}}
}

// trustedDirs returns the folders that ldconfig scans unasked: the loader's
// own and, where those are lib64, their 32-bit neighbours.
func trustedDirs(k *linker) []string {
	var dirs []string
	for _, dir := range k.systemDirs {
		if plain, ok := strings.CutSuffix(dir, "/lib64"); ok {
			dirs = append(dirs, plain+"/lib")
		}
		dirs = append(dirs, dir)
	}
	return dirs
}

// candidate is a file that offers itself under a name in the cache.
type candidate struct {
	name  string
	file  *facts.File
	alias bool // a link that stands for itself, not a file to link the soname to
}

func scanLibraries(tree *facts.Tree, machine elf.Machine, dir, hwcap string) []ldcache.Entry {
	best := map[string]candidate{}
	for _, entry := range tree.ReadDir(dir) {
		c := candidate{name: path.Base(entry.Path), file: entry}
		if !isLibraryName(c.name) {
			continue
		}
		if entry.IsLink() {
			var err error
			c.file, err = tree.Stat(entry.Path)
			if err != nil {
				if strings.Contains(c.name, ".so.") {
					tree.Remove(entry.Path) // as stale
				}
				continue
			}
		}
		o := c.file.ELF()
		if o == nil || o.Damage != "" || o.Type != elf.ET_DYN || !o.Dynamic ||
			o.Machine != machine && (machine != elf.EM_X86_64 || o.Machine != elf.EM_386) {
			continue
		}
		key := cmp.Or(o.Soname, c.name)
		// A link counts under its own name if that is the soname, or the name for ld(1).
		c.alias = entry.IsLink() && (c.name == key || strings.HasSuffix(c.name, ".so") && strings.HasPrefix(key, c.name))
		if c.alias {
			key = c.name
		}
		old, taken := best[key]
		preferred := old.alias && !c.alias || old.alias == c.alias && compareNames(old.name, c.name) < 0
		if !taken || preferred {
			best[key] = c
		}
	}
	var entries []ldcache.Entry
	for _, soname := range slices.Sorted(maps.Keys(best)) {
		c := best[soname]
		at := join(dir, soname)
		if hwcap != "" {
			at = join(dir, c.name) // these folders get no links
		} else if !c.alias && !strings.Contains(soname, "/") {
			linkSoname(tree, at, c)
		}
		entries = append(entries, ldcache.Entry{Name: soname, Path: at, Flags: architectureOf(c.file.ELF()).cacheFlags, HWCap: hwcap})
	}
	return entries
}

// linkSoname points at to c, unless it leads there already or is a real file.
func linkSoname(tree *facts.Tree, at string, c candidate) {
	if f, err := tree.Stat(at); err == nil && f.ELF() == c.file.ELF() {
		return
	}
	if f, err := tree.Lstat(at); err == nil && !f.IsLink() {
		return
	}
	tree.Add(facts.NewFile(at, fs.ModeSymlink|0o777, facts.Content{Link: c.name}))
}

func isLibraryName(name string) bool {
	return (strings.HasPrefix(name, "lib") || strings.HasPrefix(name, "ld-")) && strings.Contains(name, ".so") &&
		!strings.HasSuffix(name, ".dpkg-new") && !strings.HasSuffix(name, ".dpkg-tmp") ||
		strings.HasPrefix(name, "ld.so.") || strings.HasPrefix(name, "ld64.so.")
}

// compareNames orders library names as ldconfig does: runs of digits by their
// value, and a digit after anything else.
func compareNames(a, b string) int {
	const digits = "0123456789"
	for a != "" && b != "" {
		restA, restB := strings.TrimLeft(a, digits), strings.TrimLeft(b, digits)
		numberA, numberB := a[:len(a)-len(restA)], b[:len(b)-len(restB)]
		switch {
		case numberA != "" && numberB != "":
			numberA, numberB = strings.TrimLeft(numberA, "0"), strings.TrimLeft(numberB, "0")
			if c := cmp.Or(cmp.Compare(len(numberA), len(numberB)), cmp.Compare(numberA, numberB)); c != 0 {
				return c
			}
			a, b = restA, restB
		case numberA != "" || numberB != "":
			return cmp.Compare(len(numberA), len(numberB))
		case a[0] != b[0]:
			return cmp.Compare(a[0], b[0])
		default:
			a, b = a[1:], b[1:]
		}
	}
	return cmp.Compare(len(a), len(b))
}
