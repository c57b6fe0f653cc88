package elfscan

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"iter"
	"math"
	"math/bits"
	"slices"
	"sort"
	"strings"
)

// An exportTable holds an object's defined symbols in the form in which they
// are stored, so that decoding an object costs nothing per symbol.
//
// Records are sorted by name, and each leaves out the prefix that it shares
// with the one before, except at the start of a block. A search bisects the
// blocks and walks one. Most searches are for a name that another object
// defines, and end at the Bloom filter.
type exportTable struct {
	traits  []Export // the distinct values of everything but the name
	filter  string   // little-endian 64-bit words
	blocks  string   // little-endian 32-bit offsets into records
	records string   // each: shared length, suffix length, index into traits, suffix
}

const (
	exportsPerBlock      = 16
	exportsPerFilterWord = 6 // with four bits each, about 2% of misses pass
)

// Lookup yields every version of the symbol name that the object defines, in
// the order in which the loader meets them.
func (o *Object) Lookup(name string) iter.Seq[Export] {
	return func(yield func(Export) bool) {
		rest := o.exports.find(name)
		for first := true; rest != ""; first = false {
			r, next, ok := o.exports.record(rest)
			sameName := first || r.shared == len(name) && r.suffix == ""
			if !ok || !sameName {
				return
			}
			export := o.exports.traits[r.trait]
			export.Name = name
			if !yield(export) {
				return
			}
			rest = next
		}
	}
}

// Defines reports whether the object defines name, in any version.
func (o *Object) Defines(name string) bool {
	return o.exports.find(name) != ""
}

// Exports yields every symbol that the object defines, sorted by name.
func (o *Object) Exports() iter.Seq[Export] {
	return o.ExportsWithPrefix("")
}

// ExportsWithPrefix yields the exports whose names start with prefix, without
// visiting the others.
func (o *Object) ExportsWithPrefix(prefix string) iter.Seq[Export] {
	return func(yield func(Export) bool) {
		var name []byte
		for rest := o.exports.blockOf(prefix); rest != ""; {
			r, next, ok := o.exports.record(rest)
			if !ok || r.shared > len(name) {
				return
			}
			name, rest = append(name[:r.shared], r.suffix...), next
			start := name[:min(len(name), len(prefix))]
			if string(start) < prefix {
				continue
			}
			if string(start) > prefix {
				return
			}
			export := o.exports.traits[r.trait]
			export.Name = string(name)
			if !yield(export) {
				return
			}
		}
	}
}

// SetExports replaces the symbols that the object defines. It serves to
// describe a library whose bytes are not at hand.
func (o *Object) SetExports(exports []Export) {
	var builder exportBuilder
	for _, export := range exports {
		builder.add([]byte(export.Name), export)
	}
	o.exports = builder.build()
}

type exportRecord struct {
	shared, trait int
	suffix        string
}

// record splits the first record off s. Tables come from a cache without being
// walked, so this is where damage is caught.
func (t *exportTable) record(s string) (r exportRecord, rest string, ok bool) {
	shared, s := cutUvarint(s)
	length, s := cutUvarint(s)
	trait, s := cutUvarint(s)
	if shared > maxNameLength || length > uint64(len(s)) || trait >= uint64(len(t.traits)) {
		return exportRecord{}, "", false
	}
	return exportRecord{shared: int(shared), trait: int(trait), suffix: s[:length]}, s[length:], true
}

// cutUvarint splits a number off s. Without one, it returns the largest number, which passes no limit.
func cutUvarint(s string) (uint64, string) {
	n, size := binary.Uvarint([]byte(s)) // the compiler makes no copy
	if size <= 0 {
		return math.MaxUint64, s
	}
	return n, s[size:]
}

// block returns the records from the start of block i on.
func (t *exportTable) block(i int) string {
	b := t.blocks[4*i:][:4]
	offset := uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24
	return t.records[min(offset, uint64(len(t.records))):]
}

// blockOf returns the records from the block in which name belongs.
func (t *exportTable) blockOf(name string) string {
	if t.blocks == "" {
		return ""
	}
	after := sort.Search(len(t.blocks)/4, func(i int) bool {
		r, _, _ := t.record(t.block(i))
		return r.suffix > name
	})
	return t.block(max(after-1, 0))
}

// find returns the records from the first one for name on, or "".
func (t *exportTable) find(name string) string {
	if t.filter == "" {
		return ""
	}
	word, mask := filterBits(name, len(t.filter)/8)
	if load64(t.filter[8*word:])&mask != mask {
		return ""
	}
	matched := 0 // bytes that name shares with the previous record, which sorts before it
	for rest := t.blockOf(name); rest != ""; {
		r, next, ok := t.record(rest)
		if !ok || r.shared < matched {
			return ""
		}
		if r.shared == matched {
			switch strings.Compare(r.suffix, name[matched:]) {
			case 0:
				return rest
			case 1:
				return ""
			}
			matched += sharedPrefix(r.suffix, name[matched:])
		}
		rest = next
	}
	return ""
}

// filterBits places a name in a Bloom filter of the given number of words. The
// filter is stored, so the hash must be the same in every process.
func filterBits[S string | []byte](name S, words int) (word int, mask uint64) {
	const odd = 0x9e3779b97f4a7c15
	h, rest := uint64(len(name)), name
	for ; len(rest) > 8; rest = rest[8:] {
		h = bits.RotateLeft64((h^load64(rest))*odd, 29)
	}
	if len(name) >= 8 {
		h ^= load64(name[len(name)-8:])
	} else {
		for i := range len(name) {
			h = h<<8 | uint64(name[i])
		}
	}
	high, low := bits.Mul64(h, odd)
	h = (high ^ low) * odd
	return int((h >> 32) * uint64(words) >> 32), 1<<(h>>8&63) | 1<<(h>>14&63) | 1<<(h>>20&63) | 1<<(h>>26&63)
}

func load64[S string | []byte](s S) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

func sharedPrefix[S string | []byte](a, b S) int {
	n, limit := 0, min(len(a), len(b))
	for n+8 <= limit && load64(a[n:]) == load64(b[n:]) {
		n += 8
	}
	for n < limit && a[n] == b[n] {
		n++
	}
	return n
}

// An exportBuilder collects symbols for an exportTable.
type exportBuilder struct {
	symbols []pendingExport
	traits  []Export
	traitOf map[Export]uint32
}

type pendingExport struct {
	name         []byte
	trait, order uint32
}

// add notes a symbol. It keeps name, which must not change before build.
func (b *exportBuilder) add(name []byte, traits Export) {
	traits.Name = ""
	trait, ok := b.traitOf[traits]
	if !ok {
		if b.traitOf == nil {
			b.traitOf = map[Export]uint32{}
		}
		trait = uint32(len(b.traits))
		b.traitOf[traits] = trait
		b.traits = append(b.traits, traits)
	}
	b.symbols = append(b.symbols, pendingExport{name, trait, uint32(len(b.symbols))})
}

func (b *exportBuilder) build() exportTable {
	if len(b.symbols) == 0 {
		return exportTable{}
	}
	slices.SortFunc(b.symbols, func(x, y pendingExport) int {
		return cmp.Or(bytes.Compare(x.name, y.name), cmp.Compare(x.order, y.order))
	})
	// Measuring first spares a table of tens of megabytes from growing by copies.
	var head []byte
	size := 0
	for s, shared := range b.withSharedLengths {
		head = appendRecordHead(head[:0], s, shared)
		size += len(head) + len(s.name) - max(shared, 0)
	}
	var records strings.Builder
	records.Grow(size)
	var blocks []byte
	filter := make([]byte, 8*(len(b.symbols)/exportsPerFilterWord+1))
	for s, shared := range b.withSharedLengths {
		if shared == startsBlock {
			blocks = binary.LittleEndian.AppendUint32(blocks, uint32(records.Len()))
		}
		head = appendRecordHead(head[:0], s, shared)
		records.Write(head)
		records.Write(s.name[max(shared, 0):])
		word, mask := filterBits(s.name, len(filter)/8)
		binary.LittleEndian.PutUint64(filter[8*word:], load64(filter[8*word:])|mask)
	}
	return exportTable{traits: b.traits, filter: string(filter), blocks: string(blocks), records: records.String()}
}

// startsBlock stands in for the shared length of a block's first record.
const startsBlock = -1

func (b *exportBuilder) withSharedLengths(yield func(pendingExport, int) bool) {
	var previous []byte
	inBlock := 0
	for i, s := range b.symbols {
		shared := sharedPrefix(previous, s.name)
		// The versions of one name stay in one block.
		if i == 0 || inBlock >= exportsPerBlock && shared < len(s.name) {
			shared, inBlock = startsBlock, 0
		}
		if !yield(s, shared) {
			return
		}
		previous = s.name
		inBlock++
	}
}

func appendRecordHead(head []byte, s pendingExport, shared int) []byte {
	shared = max(shared, 0)
	head = binary.AppendUvarint(head, uint64(shared))
	head = binary.AppendUvarint(head, uint64(len(s.name)-shared))
	return binary.AppendUvarint(head, uint64(s.trait))
}
