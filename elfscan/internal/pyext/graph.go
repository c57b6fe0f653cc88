package pyext

import (
	"encoding/binary"
	"slices"
)

// A register is one of the machine's, by its own number, or one of those below.
type register uint8

const (
	zero      register = 32 + iota // always 0
	temporary                      // within one instruction
	moving                         // likewise
	anything                       // never known
	vectors                        // leads to where the vector registers are kept, as if on the stack
	registers
)

// An operation is what the instructions of either machine are reduced to.
type operation struct {
	kind      operationKind
	to        register
	a, b      register
	narrow    bool // of 32 bits or fewer
	condition condition
	immediate int32
	n         uint64
}

// A place is a word of memory or of a vector register.
type place struct {
	base   register
	offset uint64
}

func (p place) upper() place { return place{p.base, p.offset + 8} }

func move(out []operation, to, from place) []operation {
	return append(out, operation{kind: load, to: moving, a: from.base, n: from.offset}, operation{kind: store, a: to.base, b: moving, n: to.offset})
}

type operationKind uint8

const (
	add     operationKind = iota // to = a + b + n
	setBits                      // to has a bit-field cleared, or set to n
	load                         // to = [a + n]
	store                        // [a + n] = b + immediate
	compare                      // a with b + n
	call                         // a + n
	// From here on they end a block.
	branch // to n, if the condition holds
	jump   // to n
	leave  // return
	stop   // a trap, or where the code cannot be followed
)

type condition uint8

const (
	otherCondition condition = iota
	equal
	notEqual
	less
	notLess
)

// A block is a run of operations with one entry.
type block struct {
	operations []operation
	next       [2]int // where it goes on and where it branches to, or -1
	loops      bool   // a later block comes back to it
}

// A graph is a function's blocks, each before those that it leads to, but for loops.
// Code that a function jumps to counts as its own, be it a cold part or a tail call.
type graph struct{ blocks []block }

func (a *analysis) isFunction(address uint64) bool {
	_, ok := slices.BinarySearch(a.Functions, address)
	return ok
}

func (a *analysis) lift(into []operation, code []byte, address uint64) ([]operation, int) {
	if a.ARM64 {
		return liftARM64(into, code, address)
	}
	return liftAMD64(into, code, address)
}

// target tells where a call of an address ends up: a stub of the PLT leads on through a relocated word.
func (a *analysis) target(address uint64) value {
	v, ok := a.stubs[address]
	if ok {
		return v
	}
	v = value{kind: constant, n: address}
	if slot, ok := a.stubSlot(a.Read(address, 16), address); ok {
		if _, ok := a.relocation(slot); ok {
			v = a.global(slot)
		}
	}
	a.stubs[address] = v
	return v
}

func (a *analysis) stubSlot(code []byte, address uint64) (slot uint64, ok bool) {
	le := binary.LittleEndian
	if len(code) < 12 {
		return 0, false
	}
	if a.ARM64 {
		if le.Uint32(code) == arm64BranchTarget {
			code, address = code[4:], address+4
		}
		page, read := le.Uint32(code), le.Uint32(code[4:]) // adrp x16; ldr x17, [x16, #n]
		return arm64Page(page, address) + uint64(read>>10&0xfff)*8, page&0x9f00001f == 0x90000010 && read&0xffc003ff == 0xf9400211
	}
	at := 0
	if string(code[:4]) == endbr64 {
		at = 4
	}
	if code[at] == 0xf2 { // bnd
		at++
	}
	return address + uint64(at) + 6 + uint64(int32(le.Uint32(code[at+2:]))), code[at] == 0xff && code[at+1] == 0x25
}

// decode returns the operations that can be reached from an entry, and where those of each jump's target start.
func (a *analysis) decode(entry uint64) (operations []operation, starts map[uint64]int) {
	// For every instruction, 1 more than the index of its first operation.
	pages, page, pageNumber := map[uint64]*[256]int32{}, (*[256]int32)(nil), uint64(0)
	index := func(address uint64) *int32 {
		if page == nil || address>>8 != pageNumber {
			pageNumber, page = address>>8, pages[address>>8]
			if page == nil {
				page = new([256]int32)
				pages[pageNumber] = page
			}
		}
		return &page[address&0xff]
	}
	operations = a.scratch[:0]
	starts = map[uint64]int{}
	for pending := []uint64{entry}; len(pending) > 0; {
		start := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		var code []byte
		for address, ended := start, false; !ended; {
			if *index(address) != 0 {
				if address != start {
					operations, pending = append(operations, operation{kind: jump, n: address}), append(pending, address)
				}
				break
			}
			first := len(operations)
			*index(address) = int32(first) + 1
			if len(code) < 16 {
				code = a.Read(address, 1<<10)
			}
			a.decoded++
			var size int
			operations, size = a.lift(operations, code, address)
			if size == 0 || a.exhausted() {
				operations = append(operations[:first], operation{kind: stop})
				break
			}
			code, address = code[size:], address+uint64(size)
			if len(operations) == first {
				continue
			}
			switch last := &operations[len(operations)-1]; last.kind {
			case call:
				// Only a call that never returns is the last of its function.
				ended = a.isFunction(address) || last.a == zero && roles[a.symbolOf(a.target(last.n))] == neverReturns
				if ended {
					operations = append(operations, operation{kind: stop})
				}
			case jump:
				ended = true
				if a.target(last.n) != (value{kind: constant, n: last.n}) {
					last.kind, last.a = call, zero
					operations = append(operations, operation{kind: leave})
					break
				}
				fallthrough
			case branch:
				pending = append(pending, last.n)
			case leave, stop:
				ended = true
			}
		}
		starts[start] = int(*index(start)) - 1
	}
	a.scratch = operations
	return slices.Clone(operations), starts
}

func (a *analysis) graphOf(entry uint64) *graph {
	if g := a.graphs[entry]; g != nil {
		return g
	}
	operations, starts := a.decode(entry)
	begins := make([]bool, len(operations)+1)
	for _, i := range starts {
		begins[i] = true
	}
	blocks := make([]block, 0, 2*len(starts))
	blockAt := make([]int32, len(operations))
	for i, first := 0, 0; i < len(operations); i++ {
		blockAt[i] = int32(len(blocks))
		if operations[i].kind >= branch || begins[i+1] {
			blocks, first = append(blocks, block{operations: operations[first : i+1], next: [2]int{-1, -1}}), i+1
		}
	}
	for i := range blocks {
		b := &blocks[i]
		last := b.last()
		if last.kind <= branch {
			b.next[0] = i + 1
		}
		if last.kind == branch || last.kind == jump {
			b.next[1] = int(blockAt[starts[last.n]])
		}
	}
	g := &graph{sortBlocks(blocks)}
	a.graphs[entry] = g
	return g
}

func (b *block) last() operation { return b.operations[len(b.operations)-1] }

// sortBlocks puts blocks in reverse postorder.
func sortBlocks(blocks []block) []block {
	var order []int
	visits := make([]uint8, len(blocks)) // 1 more than the number of edges followed
	visits[0] = 1
	for stack := []int{0}; len(stack) > 0; {
		i := stack[len(stack)-1]
		if visits[i] == 3 {
			order, stack = append(order, i), stack[:len(stack)-1]
			continue
		}
		next := blocks[i].next[visits[i]-1]
		visits[i]++
		if next >= 0 && visits[next] == 0 {
			visits[next], stack = 1, append(stack, next)
		}
	}
	slices.Reverse(order)
	position := make([]int, len(blocks))
	sorted := make([]block, len(order))
	for n, i := range order {
		position[i], sorted[n] = n, blocks[i]
	}
	for n := range sorted {
		for edge, next := range sorted[n].next {
			if next < 0 {
				continue
			}
			sorted[n].next[edge] = position[next]
			if position[next] <= n {
				sorted[position[next]].loops = true
			}
		}
	}
	return sorted
}

// A reach says what of interest a function can lead to.
type reach uint8

const (
	reachesImport reach = 1 << iota
	reachesIntern
	reachesDefinition
)

// reachOf looks through a function's bytes for what may be calls. That spares decoding the many that lead nowhere.
func (a *analysis) reachOf(callee value, depth int) (found reach) {
	if callee.kind != constant {
		switch role := roles[a.symbolOf(callee)]; {
		case role >= imports:
			return reachesImport
		case role == interns && a.Cython:
			return reachesIntern
		case role == defines:
			return reachesDefinition
		}
		return 0
	}
	found, known := a.reached[callee.n]
	i, isFunction := slices.BinarySearch(a.Functions, callee.n)
	if known || !isFunction || depth > maxCallDepth || a.scanned > maxScannedBytes {
		return found
	}
	a.reached[callee.n] = 0
	size := uint64(1 << 16) // for the last function, whose end the table does not give
	if i+1 < len(a.Functions) {
		size = min(a.Functions[i+1]-callee.n, maxScannedBytes)
	}
	code := a.Read(callee.n, int(size))
	a.scanned += len(code)
	eachCall := eachAMD64Call
	if a.ARM64 {
		eachCall = eachARM64Call
	}
	eachCall(code, callee.n, func(address uint64, indirect bool) {
		if indirect {
			found |= a.reachOf(a.global(address), depth+1)
		} else if address-callee.n >= size && address < a.Functions[len(a.Functions)-1]+1<<16 {
			found |= a.reachOf(a.target(address), depth+1)
		}
	})
	a.reached[callee.n] = found
	return found
}
