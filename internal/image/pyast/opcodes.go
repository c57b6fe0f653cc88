package pyast

// An operation is what an opcode means for imports and the flow of control.
type operation uint8

const (
	opOther operation = iota
	opExtend
	opConstant
	opSmallInt
	opImport
	opExit    // return or raise
	opReraise // only an exception that was already under way leaves by it
	opSetup   // of a handler, before 3.11
	// From here on, jumps. A branch may also go on to the next instruction.
	opBranchAhead
	opBranchBack
	opBranchTo
	opJumpAhead
	opJumpBack
	opJumpTo
)

// pythonVersion returns the version that writes a magic number, as 313 for 3.13, or 0.
func pythonVersion(magic int) int {
	switch {
	case magic >= 62171 && magic <= 62211:
		return 207
	case magic < 3379 || magic >= 3700:
		return 0
	case magic >= 3450:
		return 311 + (magic-3450)/50
	case magic >= 3430:
		return 310
	case magic >= 3420:
		return 309
	case magic >= 3400:
		return 308
	case magic >= 3390:
		return 307
	}
	return 306
}

// operations returns the meaning of a version's opcodes, whose numbers are those of its opcode module.
func operations(version int) (table [256]operation) {
	set := func(op operation, opcodes ...byte) {
		for _, opcode := range opcodes {
			table[opcode] = op
		}
	}
	type row = map[operation][]byte
	var opcodes row
	switch version {
	case 315:
		opcodes = row{opExtend: {67}, opConstant: {81}, opSmallInt: {93}, opImport: {72}, opExit: {33, 103}, opReraise: {104},
			opBranchAhead: {68, 99, 100, 101, 102, 105}, opJumpAhead: {76}, opJumpBack: {74, 75}}
	case 314:
		opcodes = row{opExtend: {69}, opConstant: {82}, opSmallInt: {94}, opImport: {73}, opExit: {35, 104}, opReraise: {105},
			opBranchAhead: {70, 100, 101, 102, 103, 106}, opJumpAhead: {77}, opJumpBack: {75, 76}}
	case 313:
		opcodes = row{opExtend: {71}, opConstant: {83}, opImport: {75}, opExit: {36, 101, 103}, opReraise: {102},
			opBranchAhead: {72, 97, 98, 99, 100, 104}, opJumpAhead: {79}, opJumpBack: {77, 78}}
	case 311, 312:
		opcodes = row{opExtend: {144}, opConstant: {100}, opImport: {108}, opExit: {83, 121, 130}, opReraise: {119},
			opBranchAhead: {93, 111, 112, 114, 115, 123, 128, 129}, opJumpAhead: {110}, opJumpBack: {134, 140}}
	default:
		opcodes = row{opExtend: {144}, opConstant: {100}, opImport: {108}, opExit: {83, 130}, opSetup: {121, 122, 143, 154},
			opBranchAhead: {93, 120}, opBranchTo: {111, 112, 114, 115, 119}, opJumpAhead: {110}, opJumpTo: {113}}
	}
	for op, numbers := range opcodes {
		set(op, numbers...)
	}
	switch version {
	case 207:
		set(opExtend, 145)
		set(opOther, 144)
	case 308:
		set(opBranchAhead, 162)
	case 309:
		set(opReraise, 48)
		set(opBranchTo, 121)
	case 310:
		set(opReraise, 119)
		set(opBranchTo, 121)
	case 311:
		set(opBranchBack, 173, 174, 175, 176)
	}
	return table
}
