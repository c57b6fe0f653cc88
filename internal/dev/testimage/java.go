package testimage

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"encoding/binary"
	"maps"
	"path"
	"slices"
	"strings"
)

// Class writes a class file's constant pool and the code of its calls, which is not enough for a JVM. One statement a line:
//
//	uses org/x/Y      refers to a class
//	string TEXT       has a string constant
//	loads NAME        calls System.loadLibrary with a constant
func Class(description string) []byte {
	var pool, code []byte
	count := uint16(1)
	add := func(tag byte, numbers ...uint16) uint16 {
		pool = append(pool, tag)
		for _, n := range numbers {
			pool = binary.BigEndian.AppendUint16(pool, n)
		}
		count++
		return count - 1
	}
	text := func(s string) uint16 {
		index := add(1, uint16(len(s)))
		pool = append(pool, s...)
		return index
	}
	text("main")
	for line := range strings.Lines(description) {
		switch keyword, value, _ := strings.Cut(strings.TrimSpace(line), " "); keyword {
		case "uses":
			add(7, text(value))
		case "string":
			add(8, text(value))
		case "loads":
			method := add(10, add(7, text("java/lang/System")), add(12, text("loadLibrary"), text("(Ljava/lang/String;)V")))
			code = binary.BigEndian.AppendUint16(append(code, 0x12, byte(add(8, text(value))), 0xb8), method)
		}
	}
	return slices.Concat(binary.BigEndian.AppendUint16([]byte("\xca\xfe\xba\xbe\x00\x00\x00\x3d"), count), pool, code)
}

func (b *builder) zip(dir string) ([]byte, error) {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(b.files)) {
		member, within := strings.CutPrefix(name, dir+"/")
		if !within || b.files[name].kind != tar.TypeReg {
			continue
		}
		header := &zip.FileHeader{Name: member, Method: zip.Deflate}
		if path.Ext(member) == ".jar" {
			header.Method = zip.Store // as Spring Boot packs jars
		}
		w, err := archive.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := w.Write(b.files[name].data); err != nil {
			return nil, err
		}
	}
	b.remove(dir)
	err := archive.Close()
	return out.Bytes(), err
}
