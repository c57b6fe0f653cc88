package pyext

import (
	"bytes"
	"compress/zlib"
	"testing"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/arch/x86/x86asm"
)

func TestDecompress(t *testing.T) {
	const text = "__main____name____main__"
	var deflated bytes.Buffer
	w, _ := zlib.NewWriterLevel(&deflated, zlib.BestCompression)
	if _, err := w.Write([]byte(text)); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	encoder, _ := zstd.NewWriter(nil)
	for scheme, data := range map[string]string{
		"zlib": deflated.String(),
		"zstd": string(encoder.EncodeAll([]byte(text), nil)),
		"bz2":  "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\xab\xe6\x14\x47\x00\x00\x06\x43\x00\x40\x00\x00\x00\xa2\x23\x20\x00\x31\x0c\x00\x94\xc8\xc8\x80\xda\x3c\xa3\x50\xd8\xe8\xfc\x5d\xc9\x14\xe1\x42\x42\xaf\x98\x51\x1c",
		"lzss": "\xff__main__\xff__name__\x00\x08\x05",
	} {
		if got := decompress([]byte(data+"what follows in the file"), len(text)); string(got) != text {
			t.Errorf("%s gives %q", scheme, got)
		}
	}
}

func FuzzInstructionSizes(f *testing.F) {
	for _, code := range []string{"\x48\x8d\x3d\x01\x02\x03\x04", "\x48\xc7\x84\x24\x01\x02\x03\x04\x05\x06\x07\x08", "\x66\x48\x0f\x3a\x22\xc0\x01", "\x0f\x84\x01\x02\x03\x04"} {
		f.Add([]byte(code))
	}
	f.Fuzz(func(t *testing.T, code []byte) {
		_, size := liftAMD64(nil, code, 0)
		if inst, err := x86asm.Decode(code, 64); err == nil && inst.Op != 0 && size != inst.Len {
			t.Errorf("%v has %d bytes, not %d", inst, inst.Len, size)
		}
	})
}

// FuzzImports runs code at address 0 that can reach Python's functions through the words from 64 on.
func FuzzImports(f *testing.F) {
	f.Add([]byte("\x48\x8d\x3d\x0b\x00\x00\x00\xff\x15\x33\x00\x00\x00\x85\xc0\x74\x00\xc3heavy\x00"), false, true)
	f.Add([]byte("\x80\x00\x00\x10\x01\x00\x00\x90\x21\x20\x40\xf9\x20\x00\x1f\xd6heavy\x00"), true, false)
	f.Fuzz(func(t *testing.T, code []byte, isARM64, cython bool) {
		file := &File{ARM64: isARM64, Cython: cython, Inits: []uint64{0}, Functions: []uint64{0, 32, 128}, Variables: [2]uint64{1 << 12, 1 << 13}}
		for i, symbol := range []string{"PyImport_ImportModule", "PyImport_ImportModuleLevelObject", "PyErr_Clear", "PyModuleDef_Init", "PyObject_SetAttr"} {
			file.Pointers = append(file.Pointers, Pointer{At: 64 + 8*uint64(i), Symbol: symbol})
		}
		file.Read = func(address uint64, size int) []byte {
			rest := code[min(address, uint64(len(code))):]
			return rest[:min(size, len(rest))]
		}
		imports, _ := Imports(file)
		for _, found := range imports {
			if !IsModuleName(bytes.TrimLeft([]byte(found.Name), ".")) {
				t.Errorf("%q is no module's name", found.Name)
			}
		}
	})
}
