package testimage

import (
	"archive/tar"
	"cmp"
	"debug/elf"
	"maps"
	"path"
	"slices"
	"strings"
)

// ldconfig is a plain imitation: in each folder the last file of a soname wins,
// and it knows no hardware capabilities. Its entries are not in the order that
// the real ld.so bisects.
func (b *builder) ldconfig(first []string) {
	const headerSize, entrySize = 48, 24
	type cached struct {
		name, path string
		flags      uint32
	}
	var entries []cached
	paths := slices.Sorted(maps.Keys(b.files))
	scanned := map[string]bool{}
	for _, dir := range slices.Concat(first, b.configuredDirs("/etc/ld.so.conf", paths, 0), b.system.defaultDirs()) {
		resolved := b.resolve(dir)
		if scanned[resolved] {
			continue
		}
		scanned[resolved] = true
		for _, p := range slices.Backward(paths) {
			name, target := path.Base(p), b.stat(p)
			isSoundELF := target != nil && target.elf != nil && target.elf.Truncate <= 0
			if path.Dir(p) != resolved || !strings.Contains(name, ".so") || !isSoundELF {
				continue
			}
			soname := cmp.Or(target.elf.Soname, name)
			if b.files[p].kind == tar.TypeSymlink && strings.HasSuffix(name, ".so") && strings.HasPrefix(soname, name) {
				soname = name
			}
			e := cached{soname, path.Join(dir, soname), machines[target.elf.Machine].cacheFlags}
			if target.elf.Class == elf.ELFCLASS32 {
				e.flags = machines[elf.EM_386].cacheFlags
			}
			if b.stat(e.path) == nil {
				b.add(&entry{path: e.path, kind: tar.TypeSymlink, mode: 0o777, link: name})
			}
			if !slices.Contains(entries, e) {
				entries = append(entries, e)
			}
		}
	}
	texts, start := newStringTable(), uint64(headerSize+entrySize*len(entries))
	var table, file buffer
	for _, e := range entries {
		table.u32(uint64(e.flags), start+texts.add(e.name), start+texts.add(e.path), 0)
		table.u64(0)
	}
	const littleEndian = 2
	file.text("glibc-ld.so.cache1.1")
	file.u32(uint64(len(entries)), texts.size(), littleEndian)
	file.pad(headerSize)
	unowned := b.unowned
	b.write("/etc/ld.so.cache", string(slices.Concat(file.data, table.data, texts.data)))
	b.unowned = unowned // no package owns the cache
}

func (b *builder) configuredDirs(name string, paths []string, depth int) (dirs []string) {
	const maxDepth = 4
	for line := range strings.Lines(b.read(name)) {
		line, _, _ = strings.Cut(line, "#")
		pattern, isInclude := strings.CutPrefix(strings.TrimSpace(line), "include ")
		if !isInclude {
			dirs = append(dirs, strings.Fields(line)...)
			continue
		}
		if !path.IsAbs(pattern) {
			pattern = path.Join(path.Dir(name), pattern)
		}
		for _, p := range paths {
			if ok, _ := path.Match(pattern, p); ok && depth < maxDepth {
				dirs = append(dirs, b.configuredDirs(p, paths, depth+1)...)
			}
		}
	}
	return dirs
}
