package pyext

import (
	"encoding/binary"
	"math/bits"
)

const arm64BranchTarget = 0xd503245f // bti c

var arm64 = convention{arguments: [6]register{0, 1, 2, 3, 4, 5}, result: 0, stack: 31, count: 32, kept: 0xbff80000}

// signed returns a field of an instruction, with its sign extended.
func signed(inst uint32, lowest, width int) uint64 {
	return uint64(int64(inst) << (64 - lowest - width) >> (64 - width))
}

func arm64Page(inst uint32, address uint64) uint64 {
	return address&^0xfff + (signed(inst, 5, 19)<<2|uint64(inst>>29&3))<<12
}

func eachARM64Call(code []byte, address uint64, visit func(address uint64, indirect bool)) {
	for i := 0; i+4 <= len(code); i += 4 {
		if inst := binary.LittleEndian.Uint32(code[i:]); inst&0x7c000000 == 0x14000000 {
			visit(address+uint64(i)+signed(inst, 0, 26)*4, false)
		}
	}
}

var arm64Conditions = [16]condition{0: equal, 1: notEqual, 4: less, 5: notLess, 10: notLess, 11: less}

// liftARM64 appends the operations of one instruction, and returns its size or 0.
func liftARM64(out []operation, code []byte, address uint64) ([]operation, int) {
	if len(code) < 4 {
		return out, 0
	}
	inst := binary.LittleEndian.Uint32(code)
	// The number 31 means the stack pointer in some places and zero in the others.
	orZero := func(r register) register {
		if r == 31 {
			return zero
		}
		return r
	}
	rd, rn, rm := register(inst&31), register(inst>>5&31), orZero(register(inst>>16&31))
	narrow, subtracts, setsFlags := inst>>31 == 0, inst>>30&1 != 0, inst>>29&1 != 0
	emit := func(operations ...operation) { out = append(out, operations...) }
	set := func(to, a, b register, n uint64) {
		if to != zero {
			emit(operation{kind: add, to: to, a: a, b: b, n: n, narrow: narrow})
		}
	}
	switch {
	case inst&0x9f000000 == 0x90000000: // adrp
		set(orZero(rd), zero, zero, arm64Page(inst, address))
	case inst&0x9f000000 == 0x10000000: // adr
		narrow = false
		set(orZero(rd), zero, zero, address+(signed(inst, 5, 19)<<2|uint64(inst>>29&3)))
	case inst&0x1f800000 == 0x11000000: // add, sub, cmp and cmn with a number
		n := uint64(inst>>10&0xfff) << (12 * (inst >> 22 & 1))
		if subtracts {
			n = -n
		}
		if setsFlags {
			emit(operation{kind: compare, a: rn, b: zero, n: -n, narrow: narrow})
			rd = orZero(rd)
		}
		set(rd, rn, zero, n)
	case inst&0x3f800000 == 0x12800000: // movn, movz
		n := uint64(inst>>5&0xffff) << (16 * (inst >> 21 & 3))
		if !subtracts {
			n = ^n
		}
		set(orZero(rd), zero, zero, n)
	case inst&0x7fe0ffe0 == 0x2a0003e0: // mov
		set(orZero(rd), rm, zero, 0)
	case inst&0x7fbf0000 == 0x33000000: // bfxil into the lowest bits
		set(orZero(rd), orZero(rn), zero, 0)
	case inst&0xdf800000 == 0x12000000 && rd != 31: // 32-bit and, orr with a run of ones
		ones := uint32(1)<<(inst>>10&31+1) - 1
		emit(bitOperation(rd, setsFlags, uint64(bits.RotateLeft32(ones, -int(inst>>16&31)))))
		if rn == 31 {
			set(rd, anything, zero, 0)
		}
	case inst&0x7fe0fc00 == 0x0b000000: // add
		set(orZero(rd), orZero(rn), rm, 0)
	case inst&0xffe0ffff == 0x8b2063ff, inst&0xffe0ffff == 0xcb2063ff: // a large frame, whose size does not matter
	case inst&0xffe0fc00 == 0x8b206000: // add to the stack pointer
		set(rd, rn, rm, 0)
	case inst&0x7c000000 == 0x14000000: // b, bl
		kind := call
		if narrow {
			kind = jump
		}
		emit(operation{kind: kind, a: zero, n: address + signed(inst, 0, 26)*4})
	case inst&0xff000010 == 0x54000000:
		emit(operation{kind: branch, condition: arm64Conditions[inst&15], n: address + signed(inst, 5, 19)*4})
	case inst&0x7e000000 == 0x34000000: // cbz, cbnz
		emit(operation{kind: compare, a: orZero(rd), b: zero, narrow: narrow},
			operation{kind: branch, condition: equal + condition(inst>>24&1), n: address + signed(inst, 5, 19)*4})
	case inst&0x7e000000 == 0x36000000: // tbz, tbnz
		test := otherCondition
		if inst>>19&31 == 31 { // the sign
			test = notLess - condition(inst>>24&1)
		}
		emit(operation{kind: compare, a: orZero(rd), b: zero, narrow: narrow}, operation{kind: branch, condition: test, n: address + signed(inst, 5, 14)*4})
	case inst&0xfffffc1f == 0xd63f0000: // blr
		emit(operation{kind: call, a: rn})
	case inst&0xfffffc1f == 0xd61f0000: // br
		emit(operation{kind: call, a: rn}, operation{kind: leave})
	case inst&0xfffff000 == 0xd65f0000:
		emit(operation{kind: leave})
	case inst&0xffe00000 == 0xd4200000, inst>>16 == 0: // brk, udf
		emit(operation{kind: stop})
	case inst&0xffe00000 == 0xd5000000: // hints and barriers
	case inst&0x0a000000 == 0x08000000:
		out = liftARM64Transfer(out, inst, orZero(rd), orZero(register(inst>>10&31)), rn)
	case inst&0xfffffc00 == 0x9e670000, inst&0xffeffc00 == 0x4e081c00, inst&0xfffffc00 == 0x9eaf0000: // fmov and ins from a plain register
		lane := uint64(inst >> 20 & 1)
		if inst>>16 == 0x9eaf {
			lane = 1
		}
		emit(operation{kind: store, a: vectors, b: orZero(rn), n: 16*uint64(rd) + 8*lane})
	case inst&0xffefbc00 == 0x6e080400: // ins from a vector
		out = move(out, place{vectors, 16*uint64(rd) + 8*uint64(inst>>20&1)}, place{vectors, 16*uint64(rn) + 8*uint64(inst>>14&1)})
	case inst&0x0e000000 == 0x0e000000: // floating point and vectors
		emit(operation{kind: compare, a: anything})
	default:
		set(orZero(rd), anything, zero, 0)
		emit(operation{kind: compare, a: anything})
	}
	return out, 4
}

// liftARM64Transfer appends the operations of a load or a store.
func liftARM64Transfer(out []operation, inst uint32, first, second, base register) []operation {
	size, reads, vector := uint64(1)<<(inst>>30), inst>>22&3 != 0, inst>>26&1 != 0
	moved := []register{first}
	if vector && inst>>23&1 != 0 {
		size, reads = 16, inst>>22&1 != 0
	}
	var offset uint64
	var mode uint32 // 1 adds the offset to the base afterwards, and 3 before
	switch {
	case inst&0x3a000000 == 0x28000000: // a pair
		size, reads, moved = 4<<(inst>>31), inst>>22&1 != 0, []register{first, second}
		if vector {
			size = 4 << (inst >> 30)
		}
		offset, mode = signed(inst, 15, 7)*size, inst>>23&3
	case inst&0x3b000000 == 0x39000000:
		offset = uint64(inst>>10&0xfff) * size
	case inst&0x3b200000 == 0x38000000:
		offset, mode = signed(inst, 12, 9), inst>>10&3
	default:
		base = anything
	}
	out = append(out, operation{kind: add, to: temporary, a: base, b: zero})
	if mode&1 != 0 {
		out = append(out, operation{kind: add, to: base, a: base, b: zero, n: offset})
	}
	if mode == 1 {
		offset = 0
	}
	for _, r := range moved {
		switch {
		case vector:
			to, from := place{temporary, offset}, place{vectors, 16 * uint64(min(r, 31))}
			if reads {
				to, from = from, to
			}
			out = move(out, to, from)
			if size == 16 {
				out = move(out, to.upper(), from.upper())
			}
		case !reads:
			out = append(out, operation{kind: store, a: temporary, b: r, n: offset})
		case r != zero:
			out = append(out, operation{kind: load, to: r, a: temporary, n: offset, narrow: size < 8})
		}
		offset += size
	}
	return out
}
