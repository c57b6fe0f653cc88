package ldso

import (
	"math/bits"
	"slices"

	"github.com/imgcheck/imgcheck/elfscan"
	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/ldso/ldcache"
)

// Memo remembers which library defines which imports of which object, so that
// the processes and hosts of one image look each symbol up once.
type Memo struct {
	importers map[importerKey]*importer
	undefined map[undefinedKey][]elfscan.Import
	caches    map[cacheKey]cacheIndex
}

// NewMemo returns an empty Memo.
func NewMemo() *Memo {
	return &Memo{importers: map[importerKey]*importer{}, undefined: map[undefinedKey][]elfscan.Import{}, caches: map[cacheKey]cacheIndex{}}
}

type importerKey struct {
	object *elfscan.Object
	musl   bool
}

// importer holds the answers for one object. Its sets have one bit an import.
type importer struct {
	required []uint64
	answers  map[*elfscan.Object]answer
}

// answer is what one library was asked for so far, and what of that it defines.
type answer struct{ asked, defined []uint64 }

func (m *Memo) importer(key importerKey) *importer {
	known, ok := m.importers[key]
	if !ok {
		imports := key.object.Imports
		required := make([]uint64, (len(imports)+63)/64)
		for i, imp := range imports {
			if !imp.Weak {
				required[i/64] |= 1 << (i % 64)
			}
		}
		known = &importer{required: required, answers: map[*elfscan.Object]answer{}}
		m.importers[key] = known
	}
	return known
}

// unresolved returns the required imports of o that no other object in scope exports.
// Which one would win does not matter here, so o's own dependencies, which are
// all in scope and define nearly everything, are asked first.
func (m *Memo) unresolved(o *Object, scope []*Object, musl bool) []elfscan.Import {
	imports := o.ELF.Imports
	if len(imports) == 0 {
		return nil
	}
	known := m.importer(importerKey{o.ELF, musl})
	open := slices.Clone(known.required)
	for _, libraries := range [][]*Object{o.Deps, scope} {
		for _, library := range libraries {
			if library != nil && library != o && known.ask(library.ELF, imports, open, Libc{Musl: musl}) {
				return nil
			}
		}
	}
	var left []elfscan.Import
	for word, set := range open {
		for ; set != 0; set &= set - 1 {
			left = append(left, imports[word*64+bits.TrailingZeros64(set)])
		}
	}
	return left
}

// ask takes what library defines out of open, and reports whether that empties it.
func (k *importer) ask(library *elfscan.Object, imports []elfscan.Import, open []uint64, libc Libc) bool {
	a, ok := k.answers[library]
	if !ok {
		sets := make([]uint64, 2*len(open))
		a = answer{asked: sets[:len(open)], defined: sets[len(open):]}
		k.answers[library] = a
	}
	var left uint64
	for word := range open {
		for set := open[word] &^ a.asked[word]; set != 0; set &= set - 1 {
			if bit := bits.TrailingZeros64(set); libc.Satisfies(library, imports[word*64+bit]) {
				a.defined[word] |= 1 << bit
			}
		}
		a.asked[word] |= open[word]
		open[word] &^= a.defined[word]
		left |= open[word]
	}
	return left == 0
}

type undefinedKey struct {
	importer, library *elfscan.Object
	file              string
}

// absent returns the imports, weak or not, whose version comes from file and
// that library, which was loaded under that name, does not define.
func (m *Memo) absent(importer *elfscan.Object, file string, library *elfscan.Object) []elfscan.Import {
	key := undefinedKey{importer, library, file}
	list, ok := m.undefined[key]
	if !ok {
		for _, imp := range importer.Imports {
			if imp.File == file && !(Libc{}).Satisfies(library, imp) {
				list = append(list, imp)
			}
		}
		m.undefined[key] = list
	}
	return list
}

// cacheKey identifies an ld.so.cache: a file of the image, or a rebuilt list.
type cacheKey struct {
	file    *facts.File
	first   *ldcache.Entry
	entries int
}

func (m *Memo) cache(key cacheKey, build func() cacheIndex) cacheIndex {
	known, ok := m.caches[key]
	if !ok {
		known = build()
		m.caches[key] = known
	}
	return known
}
