package pyast

import (
	"encoding/binary"
	"slices"
)

// SummarizeBytecode gives the imports of a .pyc file of CPython 2.7 or 3.6 to 3.15, or nil for anything else.
//
// An import that may be skipped, or lies in a function or class, stands under an If of Unknown.
// One under try or with stands in a Try with a bare handler. The names that imports bind are not recorded.
func SummarizeBytecode(pyc []byte) []byte {
	if len(pyc) < 4 || string(pyc[2:4]) != "\r\n" {
		return nil
	}
	version := pythonVersion(int(binary.LittleEndian.Uint16(pyc)))
	u := unmarshaller{decoder: decoder{data: pyc}, version: version}
	switch version {
	case 0:
		return nil
	case 207:
		u.bytes(8)
	case 306:
		u.bytes(12)
	default:
		u.bytes(16)
	}
	u.require(u.at < len(pyc) && pyc[u.at]&0x7f == 'c')
	u.object()
	if u.damaged {
		return nil
	}
	e := encoder{index: map[string]int{}}
	ops := operations(version)
	work := 0
	slices.Reverse(u.codes)
	for i, c := range u.codes {
		// Code objects can share their parts, so the file's size alone bounds nothing.
		work += len(c.instructions) + len(c.handlers)
		if work > 8*len(pyc) || len(c.instructions) > 2*maxNodes {
			return nil
		}
		if !e.imports(c, disassemble(c, version, &ops), version, i > 0) {
			return nil
		}
	}
	e.byte(endMark)
	return e.finish(tagBytecode)
}

type instruction struct {
	op      operation
	arg     int
	offset  int
	target  int // the index of the instruction that it may jump to, or -1
	handler int // the index of the one that an exception leads to, or -1
}

// disassemble leaves out inline caches, and folds each EXTENDED_ARG into the instruction that follows.
func disassemble(c code, version int, ops *[256]operation) (list []instruction) {
	text := c.instructions
	for at, start, arg := 0, 0, 0; at < len(text); {
		opcode := text[at]
		switch {
		case version >= 300 && at+2 <= len(text):
			arg, at = arg<<8|int(text[at+1]), at+2
		case opcode >= 90 && at+3 <= len(text):
			arg, at = arg<<16|int(text[at+2])<<8|int(text[at+1]), at+3
		default:
			at++
		}
		if ops[opcode] == opExtend {
			continue
		}
		if opcode != 0 {
			list = append(list, instruction{op: ops[opcode], arg: arg & (1<<30 - 1), offset: start, target: -1, handler: -1})
		}
		start, arg = at, 0
	}
	indexOf := func(offset int) int {
		i, _ := slices.BinarySearchFunc(list, offset, func(in instruction, offset int) int { return in.offset - offset })
		return i
	}
	var open []int // the handlers that have been set up
	for i := 0; i < len(list); i++ {
		in, after := &list[i], len(text)
		if i+1 < len(list) {
			after = list[i+1].offset
		}
		distance := in.arg
		if version >= 310 {
			distance *= 2
		}
		for len(open) > 0 && open[len(open)-1] <= i {
			open = open[:len(open)-1]
		}
		if len(open) > 0 {
			in.handler = open[len(open)-1]
		}
		switch in.op {
		case opSetup:
			open = append(open, indexOf(after+distance))
		case opBranchAhead, opJumpAhead:
			in.target = indexOf(after + distance)
		case opBranchBack, opJumpBack:
			in.target = indexOf(after - distance)
		case opBranchTo, opJumpTo:
			in.target = indexOf(distance)
		}
	}
	// From 3.11 a table lists the handlers of ranges that do not overlap.
	table, covered := c.handlers, 0
	offset := func() (n int) {
		for more := true; more && table != ""; table = table[1:] {
			n, more = (n<<6|int(table[0]&63))&(1<<30-1), table[0]&64 != 0
		}
		return 2 * n
	}
	for table != "" {
		start, size, handler, _ := offset(), offset(), indexOf(offset()), offset()
		for covered = max(covered, indexOf(start)); covered < len(list) && list[covered].offset < start+size; covered++ {
			list[covered].handler = handler
		}
	}
	return list
}

// unavoidable marks the instructions that lie on every path to an exit.
func unavoidable(list []instruction, withExceptions bool) []bool {
	exit := len(list)
	successors := func(i int) [3]int {
		in := list[i]
		next := [3]int{i + 1, in.target, -1}
		if in.op == opExit {
			next[0] = exit
		} else if in.op == opReraise || in.op >= opJumpAhead {
			next[0] = -1
		}
		if withExceptions {
			next[2] = in.handler
		}
		return next
	}
	// Take any one path. An instruction on it can be avoided if a detour from before it comes back after it.
	from := make([]int, exit+1) // 1 more than the index of a predecessor
	for queue := []int{0}; len(queue) > 0 && queue[0] != exit; queue = queue[1:] {
		for _, next := range successors(queue[0]) {
			if next > 0 && from[next] == 0 {
				from[next], queue = queue[0]+1, append(queue, next)
			}
		}
	}
	var path []int
	place := make([]int, exit+1) // 1 more than the index in the path, or -1 once a detour has passed
	for i := exit; i >= 0; i = from[i] - 1 {
		path = append(path, i)
	}
	slices.Reverse(path)
	for n, i := range path {
		place[i] = n + 1
	}
	marked, furthest := make([]bool, exit), 0
	for n, i := range path[:len(path)-1] {
		marked[i] = furthest <= n+1
		for stack := []int{i}; len(stack) > 0; {
			last := stack[len(stack)-1]
			stack = stack[:len(stack)-1]
			for _, next := range successors(last) {
				if next >= 0 && place[next] == 0 {
					place[next], stack = -1, append(stack, next)
				} else if next >= 0 {
					furthest = max(furthest, place[next])
				}
			}
		}
	}
	return marked
}

// imports writes those of one code object, and reports whether they make sense.
func (e *encoder) imports(c code, list []instruction, version int, nested bool) bool {
	var always, unlessRaised []bool
	if !nested {
		always, unlessRaised = unavoidable(list, true), unavoidable(list, false)
	}
	type context struct {
		optional bool
		handler  int
	}
	top := context{handler: -1}
	current := top
	enter := func(next context) {
		if next == current {
			return
		}
		if current.handler >= 0 {
			e.out = append(e.out, endMark, byte(absent), byte(absent), endMark, endMark, endMark, endMark)
		}
		if current.optional {
			e.out = append(e.out, endMark, endMark)
		}
		if next.optional {
			e.stmt(If, false)
			e.unknown()
		}
		if next.handler >= 0 {
			e.stmt(Try, false)
		}
		current = next
	}
	for i, in := range list {
		if in.op != opImport || i < 2 {
			continue
		}
		enter(context{optional: nested || !always[i] && (in.handler < 0 || !unlessRaised[i]), handler: in.handler})
		index, lazy := in.arg, false
		if version >= 315 {
			index, lazy = in.arg>>2, in.arg&1 != 0
		}
		if index >= len(c.names) || !e.importOf(c.names[index].text, c.operand(list[i-2]), c.operand(list[i-1]), lazy) {
			return false
		}
	}
	enter(top)
	return true
}

// operand returns the constant that an instruction loads.
func (c code) operand(in instruction) *object {
	switch {
	case in.op == opSmallInt:
		return &object{kind: Int, number: int32(in.arg)}
	case in.op == opConstant && in.arg < len(c.constants):
		return c.constants[in.arg]
	}
	return &object{}
}

func (e *encoder) importOf(module string, level, names *object, lazy bool) bool {
	e.written += len(names.items)
	tooLong := func(name *object) bool { return len(name.text) > maxLong }
	if e.written > maxWritten || len(module) > maxLong || slices.ContainsFunc(names.items, tooLong) {
		return false
	}
	if names.kind != Tuple {
		e.stmt(Import, lazy)
		e.aliases([]Alias{{Name: module}})
		return true
	}
	e.stmt(From, lazy)
	e.text(module)
	e.number(max(int(level.number), 0)) // Python 2 writes -1 where the source has no dots
	aliases := make([]Alias, len(names.items))
	for i, name := range names.items {
		aliases[i].Name = name.text
	}
	e.aliases(aliases)
	return true
}
