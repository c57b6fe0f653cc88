package pyast

import "encoding/binary"

// An object is a marshalled value, as far as imports need it.
type object struct {
	kind   ExprKind // Int, Str for strings and bytes, Tuple for containers, or Unknown
	number int32
	text   string
	items  []*object
}

// A code is a code object.
type code struct {
	instructions, handlers string
	constants, names       []*object
}

// An unmarshaller reads the format of CPython's marshal module.
type unmarshaller struct {
	decoder
	version int // 207 for 2.7, 315 for 3.15
	objects int
	refs    []*object // Python 3's flagged objects, or Python 2's interned strings
	codes   []code    // in the order of their ends, so the module's is last
}

func (u *unmarshaller) int32() int32 {
	if data := u.bytes(4); !u.damaged {
		return int32(binary.LittleEndian.Uint32(data))
	}
	return 0
}

func (u *unmarshaller) size(short bool) int {
	if short {
		return int(u.byte())
	}
	n := int(u.int32())
	u.require(n >= 0)
	return max(n, 0)
}

func (u *unmarshaller) object() *object {
	const referenced = 0x80
	o, tag := &object{}, u.byte()
	if tag&referenced != 0 || tag == 't' && u.version < 300 {
		u.refs = append(u.refs, o)
	}
	u.objects++
	u.require(u.objects <= maxWritten)
	u.enter()
	switch tag &^= referenced; tag {
	case 'N', 'F', 'T', 'S', '.':
	case 'i':
		o.kind, o.number = Int, u.int32()
	case 'I', 'g':
		u.bytes(8)
	case 'y':
		u.bytes(16)
	case 'l':
		digits := int(u.int32())
		u.bytes(2 * max(digits, -digits))
	case 's', 't', 'u', 'a', 'A', 'z', 'Z':
		o.kind, o.text = Str, string(u.bytes(u.size(tag|0x20 == 'z')))
	case '(', ')', '[', '<', '>':
		o.kind = Tuple
		for n := u.size(tag == ')'); n > 0 && !u.damaged; n-- {
			o.items = append(o.items, u.object())
		}
	case '{', '}':
		for u.at < len(u.data) && u.data[u.at] != '0' {
			u.object()
		}
		u.byte()
	case ':':
		u.skip(3)
	case 'r', 'R':
		i := u.size(false)
		u.require(i < len(u.refs))
		if !u.damaged {
			o = u.refs[i]
		}
	case 'c':
		u.code()
	default:
		u.require(false)
	}
	u.depth--
	return o
}

func (u *unmarshaller) skip(objects int) {
	for i := 0; i < objects && !u.damaged; i++ {
		u.object()
	}
}

func (u *unmarshaller) code() {
	counts := 5 // of arguments and locals, the stack's size and the flags
	if u.version < 300 {
		counts = 4
	} else if u.version >= 308 && u.version <= 310 {
		counts = 6
	}
	u.bytes(4 * counts)
	c := code{instructions: u.object().text, constants: u.object().items, names: u.object().items}
	u.skip(5) // the names of variables, the file and the code itself
	u.int32() // the first line
	u.skip(1) // the other lines
	if u.version >= 311 {
		c.handlers = u.object().text
	}
	u.codes = append(u.codes, c)
}
