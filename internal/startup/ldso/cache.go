package ldso

import (
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/startup/ldso/ldcache"
)

// StandardCache is where glibc's loader looks for its cache, unless it was built for another prefix.
const StandardCache = "/etc/ld.so.cache"

// cacheIndex is ld.so.cache by soname. Entries of one name keep their order.
type cacheIndex map[string][]ldcache.Entry

func indexCache(entries []ldcache.Entry) cacheIndex {
	index := make(cacheIndex, len(entries))
	for _, e := range entries {
		index[e.Name] = append(index[e.Name], e)
	}
	return index
}

// loadCache returns nil if the loader has no cache that it can use.
func (p *Process) loadCache() cacheIndex {
	// A loader with a cache of its own (Nix, conda) does not see the rebuilt one.
	if p.sys.CacheRebuilt && p.linker.cacheFile == StandardCache {
		if len(p.sys.Cache) == 0 {
			return nil
		}
		return p.memo.cache(cacheKey{first: &p.sys.Cache[0], entries: len(p.sys.Cache)}, func() cacheIndex { return indexCache(p.sys.Cache) })
	}
	file, err := p.sys.Tree.Stat(p.linker.cacheFile)
	if err != nil || !p.sys.canRead(p.linker.cacheFile, file) {
		return nil
	}
	return p.memo.cache(cacheKey{file: file}, func() cacheIndex {
		data, _ := file.Text()
		entries, err := ldcache.Parse(data)
		if err != nil {
			return nil // ld.so ignores a damaged cache without a word
		}
		return indexCache(entries)
	})
}

// cached returns the one path that the cache offers for name, or "".
func (p *Process) cached(name string, skipDefaults bool) string {
	const legacyTLS = 1 << 63
	hwcaps := p.hwcaps()
	best, bestRank := "", len(hwcaps)+2
	for _, e := range p.cache[name] {
		rank := len(hwcaps)
		switch {
		case e.HWCap != "":
			rank = slices.Index(hwcaps, e.HWCap)
		case e.LegacyHWCap != 0 && p.linker.glibcSince(37):
			continue
		case e.LegacyHWCap&^legacyTLS != 0:
			rank++ // whether the CPU qualifies is unknown, so it serves only as the last resort
		}
		if p.linker.acceptsCacheFlags(e.Flags) && rank >= 0 && rank < bestRank {
			best, bestRank = e.Path, rank
		}
	}
	if skipDefaults && slices.ContainsFunc(p.defaultDirs, func(dir string) bool { return strings.HasPrefix(best, dir+"/") }) {
		return ""
	}
	return best
}

func (k *linker) acceptsCacheFlags(flags int32) bool {
	const plainELF, libc6, armHardFloat = 0x001, 0x003, 0x903
	switch want := k.arch.cacheFlags; want {
	case 0: // a machine that is not in the table
		return true
	case libc6:
		return flags == want || flags == plainELF
	case armHardFloat:
		return flags == want || flags == libc6
	default:
		return flags == want
	}
}
