package jvm

import (
	"bytes"
	"encoding/binary"
	"regexp"
	"slices"
	"strings"
)

// A class is what is kept of a class file. Names are written with slashes.
type class struct {
	Uses      []string `json:",omitempty"` // the classes that it refers to, without those of the JDK that load nothing
	Libraries []string `json:",omitempty"` // given to System.load and loadLibrary; "" for a computed one
	Databases []string `json:",omitempty"` // "sqlite" for a URL that starts with "jdbc:sqlite:"
	Forgives  bool     `json:",omitempty"` // it may catch a failure to link
	IsBean    bool     `json:",omitempty"` // Spring makes one at start-up
	HasMain   bool     `json:",omitempty"`
	// LoadsClasses is set when it makes a class loader, whose class path is not known.
	LoadsClasses bool `json:",omitempty"`
}

// The tags of the constant pool that are read, and the sizes of all that have a fixed one.
const (
	tagText   = 1
	tagLong   = 5
	tagDouble = 6
	tagClass  = 7
	tagString = 8
	tagMethod = 10
)

var constantSizes = [...]int{3: 4, 4: 4, 5: 8, 6: 8, 7: 2, 8: 2, 9: 4, 10: 4, 11: 4, 12: 4, 15: 3, 16: 2, 17: 4, 18: 4, 19: 2, 20: 2}

type constant struct {
	tag  byte
	data []byte
}

type pool []constant

// at follows the index that lies at an offset in some data.
func (p pool) at(data []byte, offset int) constant {
	if len(data) >= offset+2 && int(binary.BigEndian.Uint16(data[offset:])) < len(p) {
		return p[binary.BigEndian.Uint16(data[offset:])]
	}
	return constant{}
}

func (p pool) text(c constant) string {
	const longest = 512
	if text := p.at(c.data, 0).data; len(text) <= longest {
		return string(text)
	}
	return ""
}

func readPool(data []byte) (p pool, rest []byte, ok bool) {
	const header = 10
	if len(data) < header || string(data[:4]) != "\xca\xfe\xba\xbe" {
		return nil, nil, false
	}
	count := int(binary.BigEndian.Uint16(data[8:]))
	for p, rest = make(pool, 1, min(count, len(data))+1), data[header:]; len(p) < count; {
		if len(rest) < 3 || int(rest[0]) >= len(constantSizes) {
			return nil, nil, false
		}
		tag, start, size := rest[0], 1, constantSizes[rest[0]]
		if tag == tagText {
			start, size = 3, int(binary.BigEndian.Uint16(rest[1:]))
		}
		if len(rest) < start+size {
			return nil, nil, false
		}
		p, rest = append(p, constant{tag, rest[start : start+size]}), rest[start+size:]
		if tag == tagLong || tag == tagDouble {
			p = append(p, constant{})
		}
	}
	return p, rest, true
}

var (
	databaseURL = regexp.MustCompile(`^jdbc:(\w+):`)
	libraryName = regexp.MustCompile(`^[\w+./-]+$`)
	linkErrors  = []string{"java/lang/UnsatisfiedLinkError", "java/lang/LinkageError", "java/lang/NoClassDefFoundError", "java/lang/ExceptionInInitializerError"}
	beanMarks   = regexp.MustCompile(`^Lorg/springframework/(stereotype/\w+|web/bind/annotation/RestController|context/annotation/Configuration);$`)
)

// readClass returns nil for what is no class file.
func readClass(data []byte) *class {
	p, code, ok := readPool(data)
	if !ok {
		return nil
	}
	c := &class{}
	var loaders []int
	for i, item := range p {
		switch item.tag {
		case tagText:
			c.HasMain = c.HasMain || string(item.data) == "main"
			c.IsBean = c.IsBean || bytes.HasPrefix(item.data, []byte("Lorg/springframework/")) && beanMarks.Match(item.data)
		case tagClass:
			name := p.text(item)
			c.Forgives = c.Forgives || slices.Contains(linkErrors, name)
			if !strings.HasPrefix(name, "[") && (!strings.HasPrefix(name, "java/") || jdkLibraries[name] != nil) {
				c.Uses = append(c.Uses, name)
			}
		case tagString:
			if match := databaseURL.FindStringSubmatch(p.text(item)); match != nil {
				c.Databases = append(c.Databases, match[1])
			}
		case tagMethod:
			switch p.text(p.at(item.data, 0)) + "." + p.text(p.at(item.data, 2)) {
			case "java/lang/System.load", "java/lang/System.loadLibrary":
				loaders = append(loaders, i)
			case drawsText, "java/awt/Graphics2D.drawString":
				c.Uses = append(c.Uses, drawsText)
			case "java/net/URLClassLoader.<init>", "java/lang/ClassLoader.<init>":
				c.LoadsClasses = true
			}
		}
	}
	for _, method := range loaders[:min(len(loaders), 2)] {
		c.Libraries = append(c.Libraries, p.arguments(code, method)...)
	}
	return c
}

// arguments finds the calls of a static method, and for each the string constant that is pushed just before it, or "".
func (p pool) arguments(code []byte, method int) (names []string) {
	const ldc, ldcWide, invokeStatic, most = 0x12, 0x13, 0xb8, 64
	parts := bytes.SplitN(code, binary.BigEndian.AppendUint16([]byte{invokeStatic}, uint16(method)), most)
	for _, before := range parts[:len(parts)-1] {
		var pushed constant
		switch n := len(before); {
		case n >= 3 && before[n-3] == ldcWide && p.at(before, n-2).tag == tagString:
			pushed = p.at(before, n-2)
		case n >= 2 && before[n-2] == ldc:
			pushed = p.at([]byte{0, before[n-1]}, 0)
		}
		if pushed.tag != tagString {
			pushed = constant{}
		}
		names = append(names, libraryName.FindString(p.text(pushed)))
	}
	return names
}
