package testimage

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"slices"
	"strings"
)

// PyInstaller writes the archive that ends a frozen program of Python 3.11. Each line names a module and those that it imports; the first is the script.
func PyInstaller(description string) []byte {
	lines := strings.Split(strings.TrimSpace(description), "\n")
	const header = 12
	var packed, index []byte
	for _, line := range lines[1:] {
		words := strings.Fields(line)
		var code bytes.Buffer
		z := zlib.NewWriter(&code)
		_, _ = z.Write(importing(words[1:])) // a buffer takes all
		_ = z.Close()
		index = slices.Concat(index, []byte(")\x02"), marshalled(words[0]), []byte(")\x03"), integers(0, header+len(packed), code.Len()))
		packed = append(packed, code.Bytes()...)
	}
	modules := slices.Concat([]byte("PYZ\x00\xa7\r\r\n"), bigEndian(header+len(packed)), packed, []byte{'[', byte(len(lines) - 1), 0, 0, 0}, index)

	var data, table []byte
	add := func(kind byte, name string, content []byte) {
		table = slices.Concat(table, bigEndian(18+len(name)+1, len(data), len(content), len(content)), []byte{0, kind}, []byte(name+"\x00"))
		data = append(data, content...)
	}
	script := strings.Fields(lines[0])
	add('s', script[0], importing(script[1:]))
	add('o', "pyi-contents-directory _internal", nil)
	add('z', "PYZ.pyz", modules)
	library := make([]byte, 64)
	copy(library, "libpython3.11.so.1.0")
	return slices.Concat(data, table, []byte("MEI\014\013\012\013\016"), bigEndian(len(data)+len(table)+88, len(data), len(table), 311), library)
}

// importing marshals the code of a module that only imports others.
func importing(modules []string) []byte {
	const loadConst, importName, storeName, returnValue = 100, 108, 90, 83
	var code, names []byte
	for i, name := range modules {
		code = append(code, loadConst, 0, loadConst, 1, importName, byte(i), storeName, byte(i))
		names = append(names, marshalled(name)...)
	}
	code = append(code, loadConst, 1, returnValue, 0)
	empty := []byte("s\x00\x00\x00\x00")
	return slices.Concat([]byte("c"), make([]byte, 20), []byte{'s', byte(len(code)), 0, 0, 0}, code, []byte(")\x02"), integers(0), []byte("N"),
		[]byte{')', byte(len(modules))}, names, []byte(")\x00"), empty, marshalled("m.py"), marshalled("m"), marshalled("m"), make([]byte, 4), empty, empty)
}

func marshalled(text string) []byte { return append([]byte{'z', byte(len(text))}, text...) }

func integers(numbers ...int) (out []byte) {
	for _, n := range numbers {
		out = binary.LittleEndian.AppendUint32(append(out, 'i'), uint32(n))
	}
	return out
}

func bigEndian(numbers ...int) (out []byte) {
	for _, n := range numbers {
		out = binary.BigEndian.AppendUint32(out, uint32(n))
	}
	return out
}
