package pyext

import (
	"encoding/binary"

	"golang.org/x/arch/x86/x86asm"
)

const endbr64 = "\xf3\x0f\x1e\xfa"

// A convention says how a machine calls functions.
type convention struct {
	arguments     [6]register
	result, stack register
	count         register
	kept          uint32 // the registers that a call leaves alone
}

var amd64 = convention{arguments: [6]register{7, 6, 2, 1, 8, 9}, result: 0, stack: 4, count: 16, kept: 0xf038}

func eachAMD64Call(code []byte, address uint64, visit func(address uint64, indirect bool)) {
	for i := 1; i+4 <= len(code); i++ {
		c := code[i-1]
		indirect := (c == 0x15 || c == 0x25) && i > 1 && code[i-2] == 0xff
		if c&^1 == 0xe8 || indirect {
			visit(address+uint64(i)+4+uint64(int32(binary.LittleEndian.Uint32(code[i:]))), indirect)
		}
	}
}

// An amd64Instruction reads the operands that follow an opcode.
type amd64Instruction struct {
	code    []byte
	size    int // so far
	address uint64
	rex     byte

	reg      register // of the ModRM byte, or the rest of the opcode
	base     register // the other operand, or what its address is formed from
	offset   uint64
	inMemory bool
	relative bool // to the next instruction
}

// number reads a signed immediate.
func (in *amd64Instruction) number(size int) (n uint64) {
	in.size += size
	if in.size > len(in.code) {
		return 0
	}
	switch code := in.code[in.size-size:]; size {
	case 1:
		return uint64(int8(code[0]))
	case 4:
		return uint64(int32(binary.LittleEndian.Uint32(code)))
	default:
		return binary.LittleEndian.Uint64(code)
	}
}

func (in *amd64Instruction) next() uint64 { return in.address + uint64(in.size) }

// operands reads a ModRM byte with what belongs to it, and then an immediate of the given size, if any.
func (in *amd64Instruction) operands(immediate int) (n uint64) {
	modRM := byte(in.number(1))
	mode, rm := modRM>>6, modRM&7
	in.reg, in.base, in.inMemory = register(modRM>>3&7|in.rex&4<<1), register(rm|in.rex&1<<3), mode != 3
	in.relative = mode == 0 && rm == 5
	if in.inMemory && rm == 4 {
		sib := byte(in.number(1))
		in.base = register(sib&7 | in.rex&1<<3)
		if mode == 0 && sib&7 == 5 {
			in.base, mode = anything, 2
		}
		if sib>>3&7 != 4 || in.rex&2 != 0 { // it has an index
			in.base = anything
		}
	}
	if mode == 1 {
		in.offset = in.number(1)
	} else if mode == 2 || in.relative {
		in.offset = in.number(4)
	}
	if immediate > 0 {
		n = in.number(immediate)
	}
	if in.relative {
		in.base, in.offset = zero, in.offset+in.next()
	}
	return n
}

// read makes the ModRM operand a register.
func (in *amd64Instruction) read(out []operation) ([]operation, register) {
	if !in.inMemory {
		return out, in.base
	}
	return append(out, operation{kind: load, to: temporary, a: in.base, n: in.offset}), temporary
}

func (in *amd64Instruction) narrow() bool { return in.rex&8 == 0 }

func (in *amd64Instruction) set(to, a register, n uint64) operation {
	return operation{kind: add, to: to, a: a, b: zero, n: n, narrow: in.narrow()}
}

// write sets the ModRM operand to a register plus a number.
func (in *amd64Instruction) write(out []operation, a register, n uint64) []operation {
	if !in.inMemory {
		return append(out, in.set(in.base, a, n))
	}
	return append(out, operation{kind: store, a: in.base, b: a, n: in.offset, immediate: int32(n)})
}

var (
	unknownFlags    = operation{kind: compare, a: anything}
	amd64Conditions = [16]condition{4: equal, 5: notEqual, 8: less, 9: notLess, 12: less, 13: notLess}
)

// liftAMD64 appends the operations of one instruction, and returns its size or 0.
// It reads by itself the few opcodes that matter, which are most of the code, as x86asm takes ten times as long.
func liftAMD64(out []operation, code []byte, address uint64) ([]operation, int) {
	if len(code) >= 4 && string(code[:4]) == endbr64 {
		return out, 4
	}
	in := amd64Instruction{code: code, address: address}
	opcode := byte(in.number(1))
	if opcode&0xf0 == 0x40 {
		in.rex, opcode = opcode, byte(in.number(1))
	}
	named := register(opcode&7 | in.rex&1<<3) // by the opcode itself
	var r register
	switch opcode {
	case 0x89: // mov to the operand
		in.operands(0)
		out = in.write(out, in.reg, 0)
	case 0x8b, 0x63: // mov and movsxd from it
		in.operands(0)
		if in.inMemory {
			out = append(out, operation{kind: load, to: in.reg, a: in.base, n: in.offset})
		} else {
			out = append(out, in.set(in.reg, in.base, 0))
		}
	case 0x8d: // lea
		in.operands(0)
		out = append(out, in.set(in.reg, in.base, in.offset))
	case 0xc7: // mov of a number
		n := in.operands(4)
		out = in.write(out, zero, n)
	case 0xc6: // mov of a byte
		n := in.operands(1) & 0xff
		out = in.write(append(out, bitOperation(temporary, true, n)), temporary, 0)
	case 0xb8, 0xb9, 0xba, 0xbb, 0xbc, 0xbd, 0xbe, 0xbf:
		out = append(out, in.set(named, zero, in.number(4+int(in.rex&8)/2)))
	case 0x85: // test
		in.operands(0)
		r = anything
		if !in.inMemory && in.base == in.reg {
			r = in.reg
		}
		out = append(out, operation{kind: compare, a: r, b: zero, narrow: in.narrow()})
	case 0x39, 0x3b: // cmp
		in.operands(0)
		out, r = in.read(out)
		if opcode == 0x3b {
			r, in.reg = in.reg, r
		}
		out = append(out, operation{kind: compare, a: r, b: in.reg, narrow: in.narrow()})
	case 0x31: // xor
		in.operands(0)
		r = anything
		if !in.inMemory && in.base == in.reg {
			r = zero
		}
		out = append(in.write(out, r, 0), unknownFlags)
	case 0x81, 0x83:
		out = in.arithmetic(out, in.operands(4-3*int(opcode>>1&1)))
	case 0x50, 0x51, 0x52, 0x53, 0x54, 0x55, 0x56, 0x57:
		out = amd64Push(out, named, 0)
	case 0x68, 0x6a:
		out = amd64Push(out, zero, in.number(4-3*int(opcode>>1&1)))
	case 0x58, 0x59, 0x5a, 0x5b, 0x5c, 0x5d, 0x5e, 0x5f: // pop
		out = append(out, operation{kind: load, to: named, a: amd64.stack}, operation{kind: add, to: amd64.stack, a: amd64.stack, b: zero, n: 8})
	case 0xe8:
		distance := in.number(4)
		out = append(out, operation{kind: call, a: zero, n: in.next() + distance})
	case 0xe9, 0xeb:
		distance := in.number(4 - 3*int(opcode>>1&1))
		out = append(out, operation{kind: jump, n: in.next() + distance})
	case 0xc3:
		out = append(out, operation{kind: leave})
	case 0xff:
		in.operands(0)
		out, r = in.read(out)
		switch in.reg & 7 {
		case 2:
			out = append(out, operation{kind: call, a: r})
		case 4:
			out = append(out, operation{kind: call, a: r}, operation{kind: leave})
		case 6:
			out = amd64Push(out, r, 0)
		default: // inc, dec
			out = append(in.write(out, anything, 0), unknownFlags)
		}
	default:
		if moved, size := liftAMD64Vector(out, code, address); size > 0 {
			return moved, size
		}
		size := 1
		if opcode == 0x0f && in.size < len(code) && code[in.size]&0xf0 == 0x80 {
			opcode, size = byte(in.number(1)), 4
		} else if opcode&0xf0 != 0x70 {
			return liftOtherAMD64(out, code, address)
		}
		distance := in.number(size)
		out = append(out, operation{kind: branch, condition: amd64Conditions[opcode&15], n: in.next() + distance})
	}
	if in.size > len(code) {
		return out, 0
	}
	return out, in.size
}

// liftAMD64Vector reads the SSE moves with which compilers fill tables two words at a time. For others it returns a size of 0.
func liftAMD64Vector(out []operation, code []byte, address uint64) ([]operation, int) {
	in := amd64Instruction{code: code, address: address}
	prefix, b := 0, byte(in.number(1))
	if b == 0x66 || b == 0xf3 {
		prefix, b = int(b), byte(in.number(1))
	}
	if b&0xf0 == 0x40 {
		in.rex, b = b, byte(in.number(1))
	}
	if b != 0x0f {
		return out, 0
	}
	opcode := prefix<<8 | int(byte(in.number(1)))
	if opcode == 0x663a && in.number(1) == 0x22 {
		opcode = 0x663a22
	}
	var lane uint64
	if opcode == 0x663a22 {
		lane = in.operands(1) & 1
	} else {
		in.operands(0)
	}
	vector, other := place{vectors, 16 * uint64(in.reg)}, place{in.base, in.offset}
	if !in.inMemory {
		other = place{vectors, 16 * uint64(in.base)}
	}
	switch opcode {
	case 0x10, 0x28, 0x666f, 0xf36f: // movups, movaps, movdqa, movdqu
		out = move(move(out, vector, other), vector.upper(), other.upper())
	case 0x11, 0x29, 0x667f, 0xf37f:
		out = move(move(out, other, vector), other.upper(), vector.upper())
	case 0xf37e: // movq
		out = move(out, vector, other)
	case 0x66d6:
		out = move(out, other, vector)
	case 0x16, 0x666c: // movhps, punpcklqdq
		out = move(out, vector.upper(), other)
	case 0x666e, 0x663a22: // movq and pinsrq from a plain register
		var r register
		out, r = in.read(out)
		out = append(out, operation{kind: store, a: vectors, b: r, n: vector.offset + 8*lane})
	case 0x57, 0x66ef: // xorps, pxor
		out = append(out, operation{kind: store, a: vectors, b: anything, n: vector.offset}, operation{kind: store, a: vectors, b: anything, n: vector.offset + 8})
	default:
		return out, 0
	}
	if in.size > len(code) {
		return out, 0
	}
	return out, in.size
}

// bitOperation stands for the "and" that clears a field or the "or" that fills it.
func bitOperation(to register, fills bool, n uint64) operation {
	if !fills {
		n = 0
	}
	return operation{kind: setBits, to: to, n: n}
}

func amd64Push(out []operation, r register, n uint64) []operation {
	return append(out, operation{kind: store, a: amd64.stack, b: r, n: ^uint64(7), immediate: int32(n)},
		operation{kind: add, to: amd64.stack, a: amd64.stack, b: zero, n: ^uint64(7)})
}

// arithmetic appends an operation with a number.
func (in *amd64Instruction) arithmetic(out []operation, n uint64) []operation {
	const plus, or, and, minus, cmp = 0, 1, 4, 5, 7
	switch op := in.reg & 7; {
	case op == cmp:
		out, r := in.read(out)
		return append(out, operation{kind: compare, a: r, b: zero, n: n, narrow: in.narrow()})
	case op == or && int64(n) == -1:
		out = in.write(out, zero, n)
	case op == or || op == and && in.narrow():
		out = in.write(append(out, bitOperation(temporary, op == or, n)), temporary, 0)
	case in.inMemory:
		out = in.write(out, anything, 0)
	case op == plus:
		out = in.write(out, in.base, n)
	case op == minus:
		out = in.write(out, in.base, -n)
	case op != and || in.base != amd64.stack: // aligning the stack moves the frame by an amount that does not matter
		out = in.write(out, anything, 0)
	}
	return append(out, unknownFlags)
}

// liftOtherAMD64 forgets what an instruction may overwrite.
func liftOtherAMD64(out []operation, code []byte, address uint64) ([]operation, int) {
	inst, err := x86asm.Decode(code, 64)
	if err != nil {
		return out, 0
	}
	next := address + uint64(inst.Len)
	if source, ok := inst.Args[1].(x86asm.Mem); ok && source.Base == x86asm.RIP {
		out = append(out, operation{kind: load, to: temporary, a: zero, n: next + uint64(int32(source.Disp))})
	}
	distance, isRelative := inst.Args[0].(x86asm.Rel)
	number, isNumber := inst.Args[1].(x86asm.Imm)
	switch {
	case inst.Op == x86asm.NOP:
	case inst.Op == x86asm.RET:
		out = append(out, operation{kind: leave})
	case inst.Op == x86asm.CALL && isRelative: // the linker's rewriting of a call through the GOT has a prefix
		out = append(out, operation{kind: call, a: zero, n: next + uint64(distance)})
	case inst.Op == x86asm.CALL:
		out = append(out, operation{kind: call, a: anything})
	case inst.Op == x86asm.UD2, inst.Op == x86asm.INT, inst.Op == x86asm.HLT, inst.Op == x86asm.JMP, isRelative:
		out = append(out, operation{kind: stop})
	case inst.Op == x86asm.CMP, inst.Op == x86asm.TEST:
		out = append(out, unknownFlags)
	case inst.Op == x86asm.MOV || isNumber && (inst.Op == x86asm.AND || inst.Op == x86asm.OR): // mostly of a byte or two
		from, to := amd64Register(inst.Args[1]), amd64Register(inst.Args[0])
		if isNumber {
			from = temporary
			out = append(out, bitOperation(from, inst.Op != x86asm.AND, uint64(number)&(1<<amd64Bits(inst)-1)))
		}
		if memory, ok := inst.Args[0].(x86asm.Mem); ok && memory.Index == 0 {
			out = append(out, operation{kind: store, a: amd64Register(memory.Base), b: from, n: uint64(int32(memory.Disp))})
		}
		if !isNumber {
			from = anything
		}
		out = append(out, operation{kind: add, to: to, a: from, b: zero})
		if inst.Op != x86asm.MOV {
			out = append(out, unknownFlags)
		}
	default:
		out = append(out, operation{kind: add, to: amd64Register(inst.Args[0]), a: anything}, unknownFlags)
	}
	return out, inst.Len
}

// amd64Bits returns the width of an instruction's first operand.
func amd64Bits(inst x86asm.Inst) int {
	if reg, ok := inst.Args[0].(x86asm.Reg); ok && reg <= x86asm.R15B || inst.MemBytes == 1 {
		return 8
	}
	return inst.DataSize
}

// amd64Register returns the whole register that an operand is part of.
func amd64Register(arg x86asm.Arg) register {
	switch reg, _ := arg.(x86asm.Reg); {
	case reg >= x86asm.AX && reg <= x86asm.R15:
		return register(reg-x86asm.AX) % 16
	case reg >= x86asm.AH && reg <= x86asm.R15B:
		return register(reg - x86asm.AH)
	case reg >= x86asm.AL && reg <= x86asm.BL:
		return register(reg - x86asm.AL)
	}
	return anything
}
