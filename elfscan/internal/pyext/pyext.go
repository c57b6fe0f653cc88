// Package pyext finds the modules that a Python extension imports.
//
// [Imports] follows the module's initialisation through its x86-64 or arm64 code, carrying constants along, and so learns
// the arguments of each call to Python's import functions. Cython passes those as objects, whose text comes from its string table.
package pyext

import (
	"encoding/binary"
	"slices"
	"strings"
)

// A File is an extension as it is mapped.
type File struct {
	ARM64  bool
	Cython bool
	// Inits are the addresses of the exported initialisation functions.
	Inits []uint64
	// Functions are the addresses at which functions start, sorted.
	Functions []uint64
	// Pointers are what relocations write, sorted by At.
	Pointers []Pointer
	// Variables is the range of addresses that start as zeros: .bss.
	Variables [2]uint64
	// Read returns up to size bytes at an address, or nil.
	Read func(address uint64, size int) []byte
}

// A Pointer is a relocated word. It leads to an address in the file or to another file's symbol.
type Pointer struct {
	At, To uint64
	Symbol string
}

// An Import is a module's name, with leading dots if it is relative.
type Import struct {
	Name    string
	Certain bool
}

// What lies past one of these is not followed.
const (
	maxNameBytes    = 128
	maxCallDepth    = 12
	maxInstructions = 1 << 19 // decoded in one file; the largest Cython modules take a third of it
	maxSteps        = 1 << 22
	maxScannedBytes = 8 << 20
	maxEvents       = 1 << 12 // of one function
)

// Imports returns what initialisation imports, in order, and the strings of a Cython module's table.
func Imports(f *File) (imports []Import, texts []string) {
	a := &analysis{File: f, graphs: map[uint64]*graph{}, stubs: map[uint64]value{}, reached: map[uint64]reach{},
		slots: map[uint64]string{}}
	var events []event
	for _, init := range f.Inits {
		events = append(events, a.run(init, arguments{}, 0)...)
	}
	for _, definition := range slices.Compact(a.definitions) {
		for _, exec := range a.execFunctions(definition) {
			events = append(events, a.run(exec, arguments{}, 0)...)
		}
	}
	if f.Cython {
		texts = a.readStringTable()
	}
	for _, e := range events {
		if name, ok := a.nameOf(e); ok {
			// Of several modules in one file, only one may be imported.
			imports = append(imports, Import{name, e.certain && len(f.Inits) == 1 && !a.exhausted()})
		}
	}
	return imports, texts
}

// An analysis holds what is known of one file.
type analysis struct {
	*File
	graphs  map[uint64]*graph
	stubs   map[uint64]value
	reached map[uint64]reach

	decoded, steps, scanned int
	scratch                 []operation

	definitions  []uint64 // of modules with multi-phase initialisation
	mentioned    []uint64 // addresses that the code forms or reads
	stackLengths []byte
	slots        map[uint64]string
	attributes   [][2]uint64 // the variables that PyObject_SetAttr takes its name and value from
	lastKey      uint64      // the variable that PyDict_SetItem last takes its key from
}

func (a *analysis) isVariable(at uint64) bool { return a.Variables[0] <= at && at < a.Variables[1] }

func (a *analysis) exhausted() bool { return a.decoded > maxInstructions || a.steps > maxSteps }

func (a *analysis) relocation(at uint64) (Pointer, bool) {
	i, ok := slices.BinarySearchFunc(a.Pointers, at, func(p Pointer, at uint64) int { return int(int64(p.At - at)) })
	if !ok {
		return Pointer{}, false
	}
	return a.Pointers[i], true
}

// word reads a pointer or a number. Packed relocations leave their addresses in place.
func (a *analysis) word(at uint64) uint64 {
	if p, ok := a.relocation(at); ok {
		return p.To
	}
	if data := a.Read(at, 8); len(data) == 8 {
		return binary.LittleEndian.Uint64(data)
	}
	return 0
}

func (a *analysis) cString(at uint64) (string, bool) {
	data := a.Read(at, maxNameBytes)
	end := slices.Index(data, 0)
	if at == 0 || end < 0 {
		return "", false
	}
	return string(data[:end]), true
}

// execFunctions reads the Py_mod_exec slots of a PyModuleDef.
func (a *analysis) execFunctions(definition uint64) (functions []uint64) {
	const nameOffset, slotsOffset, freeThreadedHeader, exec, maxSlots = 40, 72, 16, 2, 16
	if a.word(definition+nameOffset) == 0 {
		definition += freeThreadedHeader
	}
	slots := a.word(definition + slotsOffset)
	for at := slots; slots != 0 && at < slots+16*maxSlots && uint32(a.word(at)) != 0; at += 16 {
		if uint32(a.word(at)) == exec {
			functions = append(functions, a.word(at+8))
		}
	}
	return functions
}

func (a *analysis) textOf(v value) (text string, ok bool) {
	switch v.kind {
	case constant, pyString:
		return a.cString(v.n)
	case variable:
		text, ok = a.slots[v.n]
	}
	return text, ok
}

func (a *analysis) nameOf(e event) (string, bool) {
	name, ok := a.textOf(e.name)
	if e.capsule {
		name = name[:max(strings.LastIndexByte(name, '.'), 0)]
	}
	if ok && e.member.kind != unknown {
		var member string
		member, ok = a.textOf(e.member)
		name = strings.TrimPrefix(name+"."+member, ".")
	}
	return strings.Repeat(".", e.level) + name, ok && IsModuleName(name)
}

// IsModuleName reports whether text is a dotted or plain name. As mypyc's do, it may begin with a digit.
func IsModuleName[T string | []byte](text T) bool {
	previous := byte('.')
	for i := range len(text) {
		c := text[i]
		if !IsNameByte(c) || c == '.' && previous == '.' {
			return false
		}
		previous = c
	}
	return previous != '.' && len(text) <= maxNameBytes
}

// IsNameByte reports whether a module's name can hold a byte.
func IsNameByte(c byte) bool { return nameBytes[c] }

var nameBytes = func() (set [256]bool) {
	for c := range byte(0x80) {
		set[c] = (c|0x20)-'a' < 26 || c-'0' < 10 || c == '_' || c == '.'
	}
	return set
}()
