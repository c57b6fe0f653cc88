package facts

import (
	"slices"
	"strings"
	"sync"
)

// nameIndex lists the files of a tree as it once stood, by base name. Overlays
// share it, and correct its answers for their own changes.
type nameIndex struct {
	root *node

	once    sync.Once
	buckets [256]nameBucket // by first byte: most lookups need only "l", for lib
}

type nameBucket struct {
	once  sync.Once
	files []namedFile
}

type namedFile struct {
	name string
	file *File
}

func (t *Tree) nameIndex() *nameIndex {
	if t.index.Load() == nil {
		t.shared.Store(true)
		t.index.CompareAndSwap(nil, &nameIndex{root: t.root})
	}
	return t.index.Load()
}

// Named returns, by path, all but folders whose base name starts with prefix.
func (t *Tree) Named(prefix string) []*File {
	var files []*File
	keep := func(f *File) {
		if current, _ := t.Lstat(f.Path); current == f {
			files = append(files, f)
		}
	}
	t.nameIndex().find(prefix, keep)
	for _, f := range t.added {
		if !f.IsDir() && strings.HasPrefix(f.Name(), prefix) {
			keep(f)
		}
	}
	slices.SortFunc(files, byPath)
	return slices.Compact(files)
}

func (x *nameIndex) find(prefix string, found func(*File)) {
	x.once.Do(func() {
		x.root.walk(func(f *File) {
			if name := f.Name(); !f.IsDir() {
				b := &x.buckets[name[0]]
				b.files = append(b.files, namedFile{name, f})
			}
		})
	})
	if prefix != "" {
		x.buckets[prefix[0]].find(prefix, found)
		return
	}
	for i := range x.buckets {
		x.buckets[i].find("", found)
	}
}

func (b *nameBucket) find(prefix string, found func(*File)) {
	b.once.Do(func() {
		slices.SortFunc(b.files, func(a, b namedFile) int { return strings.Compare(a.name, b.name) })
	})
	i, _ := slices.BinarySearchFunc(b.files, prefix, func(f namedFile, name string) int { return strings.Compare(f.name, name) })
	for ; i < len(b.files) && strings.HasPrefix(b.files[i].name, prefix); i++ {
		found(b.files[i].file)
	}
}
