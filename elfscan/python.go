package elfscan

import (
	"bytes"
	"cmp"
	"debug/elf"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/elfscan/internal/pyext"
)

// notePythonInit remembers the functions by which Python 3 or 2 may start a module.
func (s *scanner) notePythonInit(name []byte, sym symbol) {
	if elf.ST_TYPE(sym.info) != elf.STT_FUNC || len(s.python3Inits)+len(s.python2Inits) >= maxPythonInits {
		return
	}
	if string(name) == "PyInit___init__" {
		return // a second door to a compiled package's own function
	}
	if bytes.HasPrefix(name, []byte("PyInit_")) || bytes.HasPrefix(name, []byte("PyModExport_")) {
		s.python3Inits = append(s.python3Inits, sym.value)
	} else if bytes.HasPrefix(name, []byte("init")) {
		s.python2Inits = append(s.python2Inits, sym.value)
	}
}

// readPythonModules finds what an extension imports: by its code where that can be followed, and then by its strings.
func (s *scanner) readPythonModules() error {
	o, inits := s.object, s.python3Inits
	uses := func(is func(string) bool) bool {
		return slices.ContainsFunc(o.Imports, func(i Import) bool { return is(i.Name) })
	}
	if len(inits) == 0 && len(s.python2Inits) > 0 && uses(func(name string) bool { return strings.HasPrefix(name, "Py_InitModule4") }) {
		inits = s.python2Inits
	}
	if len(inits) == 0 || !uses(pyext.IsImportFunction) {
		return nil
	}
	cython := false
	var texts []string
	if err := s.eachDataName(func(name []byte) {
		cython = cython || string(name) == "cython_runtime"
		if len(texts) < maxPythonStrings && looksImported(name) {
			texts = append(texts, string(name))
		}
	}); err != nil {
		return err
	}
	imports, table, err := s.followPythonInits(inits, cython)
	if err != nil {
		return err
	}
	if table != nil {
		texts = slices.DeleteFunc(table, func(name string) bool { return !looksImported(name) })
	}
	// Where there are too many, a dotted name is the more likely to be a module's.
	for _, dotted := range []bool{true, false} {
		for _, name := range texts {
			if strings.Contains(name, ".") == dotted {
				imports = append(imports, pyext.Import{Name: name})
			}
		}
	}
	index := map[string]int{}
	for _, found := range imports {
		if i, ok := index[found.Name]; ok {
			o.PythonModules[i].Certain = o.PythonModules[i].Certain || found.Certain
		} else if len(index) < maxPythonModules {
			index[found.Name], o.PythonModules = len(index), append(o.PythonModules, PythonImport(found))
		}
	}
	return nil
}

// looksImported leaves out what is spelled as a class, a method, a constant or a source file rather than as a module.
func looksImported[T string | []byte](text T) bool {
	if len(text) < 2 || text[0]-'0' < 10 || !pyext.IsModuleName(text) {
		return false
	}
	name := string(text)
	last := name[strings.LastIndexByte(name, '.')+1:]
	isFile := last != name && slices.Contains([]string{"c", "cc", "cpp", "h", "hpp", "py", "pyx", "pxd", "pxi", "rs", "so"}, last)
	return !isFile && !strings.HasPrefix(last, "__") && name == strings.ToLower(name)
}

// eachDataName visits the strings of read-only data that hold only the bytes of names: C strings, and
// those that follow their length, as mypyc's do.
func (s *scanner) eachDataName(visit func(name []byte)) error {
	return s.store.search(s.readOnlyData(), func(data []byte, from, to int) {
		start := from
		for start > 0 && pyext.IsNameByte(data[start-1]) {
			start--
		}
		for i := from; i < to; i++ {
			if pyext.IsNameByte(data[i]) {
				continue
			}
			isCString := data[i] == 0 && (start == 0 || !isPrintable(data[start-1]))
			if i-start > 1 && (isCString || start > 0 && int(data[start-1]) == i-start) {
				visit(data[start:i])
			}
			start = i + 1
		}
	})
}

func (s *scanner) followPythonInits(inits []uint64, cython bool) (imports []pyext.Import, table []string, failure error) {
	o := s.object
	if !s.wide || o.Data != elf.ELFDATA2LSB || o.Machine != elf.EM_X86_64 && o.Machine != elf.EM_AARCH64 {
		return nil, nil, nil
	}
	slices.Sort(inits)
	f := &pyext.File{ARM64: o.Machine == elf.EM_AARCH64, Cython: cython, Inits: slices.Compact(inits)}
	f.Read = func(address uint64, size int) []byte {
		for _, segment := range slices.Backward(o.Segments) {
			if inside := address - segment.Address; address >= segment.Address && inside < segment.FileSize && failure == nil {
				offset := segment.Offset + inside
				data, err := s.store.read("data", offset, min(uint64(size), segment.FileSize-inside, s.store.available(offset)))
				failure = ignoreDamage(err)
				return data
			}
		}
		return nil
	}
	for _, p := range s.programs {
		if p.kind == elf.PT_LOAD && p.memorySize > p.fileSize {
			f.Variables = [2]uint64{p.address + p.fileSize, p.address + p.memorySize}
		}
	}
	f.Functions = s.functionStarts(f.Read)
	pointers, err := s.dynamic.pointers()
	if err != nil {
		return nil, nil, ignoreDamage(err)
	}
	f.Pointers = pointers
	imports, table = pyext.Imports(f)
	return imports, table, failure
}

// functionStarts reads the sorted table by which exceptions are unwound, which stripping leaves in place.
func (s *scanner) functionStarts(read func(uint64, int) []byte) (starts []uint64) {
	const usualEncodings = "\x01\x1b\x03\x3b" // version 1, with a count and with pairs of 32-bit offsets from the table
	i := slices.IndexFunc(s.programs, func(p program) bool { return p.kind == elf.PT_GNU_EH_FRAME })
	if i < 0 {
		return nil
	}
	address := s.programs[i].address
	table := read(address, int(min(s.programs[i].fileSize, 8*maxPythonPointers)))
	if len(table) < 12 || string(table[:4]) != usualEncodings {
		return nil
	}
	for table = table[12:]; len(table) >= 8; table = table[8:] {
		starts = append(starts, address+uint64(int32(s.u32(table))))
	}
	slices.Sort(starts)
	return starts
}

// pointers returns what the relocations of a 64-bit file write.
func (d *dynamic) pointers() (pointers []pyext.Pointer, err error) {
	note := func(record []byte) error {
		p := pyext.Pointer{At: d.word(record), To: d.word(record[16:])}
		if len(pointers) == maxPythonPointers {
			return damaged("too many relocations to follow")
		}
		if index := d.word(record[8:]) >> 32; index != 0 {
			entry, err := d.mapped("the symbol table", d.tags[elf.DT_SYMTAB]+index*d.symbolSize(), d.symbolSize())
			if err != nil {
				return err
			}
			sym := d.parseSymbol(entry)
			p.To += sym.value
			if sym.section == elf.SHN_UNDEF {
				name, err := d.name(sym.name)
				if err != nil {
					return err
				}
				p.Symbol = string(name[:min(len(name), 64)])
			}
		}
		pointers = append(pointers, p)
		return nil
	}
	for _, table := range [][2]elf.DynTag{{elf.DT_RELA, elf.DT_RELASZ}, {elf.DT_JMPREL, elf.DT_PLTRELSZ}} {
		if err := d.eachRecord("a relocation table", d.tags[table[0]], d.tags[table[1]], 24, note); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(pointers, func(a, b pyext.Pointer) int { return cmp.Compare(a.At, b.At) })
	return pointers, nil
}
