package elfscan

import (
	"bytes"
	"debug/elf"
	"fmt"
)

// A dynamic is the dynamic section with its string table.
type dynamic struct {
	*scanner
	tags     map[elf.DynTag]uint64 // the last value of each
	strings  []byte
	textLeft int // of maxDynamicText

	versions map[uint16]VersionNeed // by DT_VERSYM index; File is empty for the object's own
}

type dynamicEntry struct {
	tag   elf.DynTag
	value uint64
}

func (s *scanner) readDynamic() error {
	entries, err := s.dynamicEntries()
	if err != nil || len(entries) == 0 {
		return err
	}
	d := &dynamic{scanner: s, tags: map[elf.DynTag]uint64{}, textLeft: maxDynamicText, versions: map[uint16]VersionNeed{}}
	s.dynamic = d
	for _, e := range entries {
		d.tags[e.tag] = e.value
	}
	o := s.object
	o.Flags, o.Flags1 = elf.DynFlag(d.tags[elf.DT_FLAGS]&0x7fffffff), elf.DynFlag1(d.tags[elf.DT_FLAGS_1])
	if d.has(elf.DT_SYMBOLIC) {
		o.Flags |= elf.DF_SYMBOLIC
	}
	o.BindNow = d.has(elf.DT_BIND_NOW) || o.Flags&elf.DF_BIND_NOW != 0 || o.Flags1&elf.DF_1_NOW != 0
	o.HasRunPath, o.Versioned = d.has(elf.DT_RUNPATH), d.has(elf.DT_VERSYM)
	o.PackedRelocations = d.has(dtRELR)
	if err := d.readStringTable(); err != nil {
		return err
	}
	if err := d.readNames(entries); err != nil {
		return err
	}
	if err := d.readVersionNeeds(); err != nil {
		return err
	}
	if err := d.readVersionDefs(); err != nil {
		return err
	}
	if err := d.checkRelocationFormat(); err != nil {
		return err
	}
	return d.readSymbols()
}

// checkRelocationFormat mirrors the assertions with which glibc aborts.
func (d *dynamic) checkRelocationFormat() error {
	onlyRela := d.wide && (d.object.Machine == elf.EM_X86_64 || d.object.Machine == elf.EM_AARCH64)
	kind := elf.DynTag(d.tags[elf.DT_PLTREL])
	supported := kind == elf.DT_RELA || kind == elf.DT_REL && !onlyRela
	if d.has(elf.DT_PLTREL) && !supported {
		return damaged("DT_PLTREL names no kind of relocation that the machine has")
	}
	if d.has(elf.DT_RELA) && d.has(elf.DT_RELAENT) && d.tags[elf.DT_RELAENT] != 3*d.wordSize() {
		return damaged("DT_RELAENT is not the size of a relocation")
	}
	return nil
}

func (s *scanner) dynamicEntries() ([]dynamicEntry, error) {
	const what = "the dynamic section"
	var header program
	for _, p := range s.programs {
		if p.kind == elf.PT_DYNAMIC && p.fileSize > 0 {
			header = p
		}
	}
	if header.fileSize == 0 {
		return nil, nil
	}
	size := 2 * s.wordSize()
	// The loader reads up to DT_NULL, whatever size the header gives.
	table, err := s.mappedUpTo(what, header.address, min(header.fileSize/size+64, maxDynamicEntries)*size)
	if err != nil {
		return nil, err
	}
	var entries []dynamicEntry
	for ; uint64(len(table)) >= size; table = table[size:] {
		tag := s.word(table)
		if tag == uint64(elf.DT_NULL) {
			return entries, nil
		}
		if tag <= uint64(elf.DT_HIPROC) {
			entries = append(entries, dynamicEntry{elf.DynTag(tag), s.word(table[size/2:])})
		}
	}
	return nil, damaged("%s has no end", what)
}

func (d *dynamic) has(tag elf.DynTag) bool {
	_, ok := d.tags[tag]
	return ok
}

func (d *dynamic) maxNameBytes() uint64 {
	return min(max(min(d.maxSymbols, 1<<32)*nameBytesPerSymbol, maxNameLength), 1<<31-1)
}

// readStringTable takes DT_STRSZ as a guess at how much will be needed. The
// loader does without it, so a wrong one is no fault.
func (d *dynamic) readStringTable() error {
	if !d.has(elf.DT_STRTAB) {
		return nil
	}
	offset, err := d.offsetOf("the string table", d.tags[elf.DT_STRTAB])
	if err != nil {
		return err
	}
	size := d.tags[elf.DT_STRSZ]
	if size > d.store.available(offset) {
		size = 0
	}
	d.stringTable = span{offset, offset + size}
	return d.loadStrings(size)
}

// loadStrings reads the first size bytes of the string table, as far as the file and the limit allow.
func (d *dynamic) loadStrings(size uint64) (err error) {
	start := d.stringTable.start
	d.strings, err = d.store.read("the string table", start, min(size, d.store.available(start), d.maxNameBytes()))
	return err
}

func (d *dynamic) tooManyNameBytes() error {
	return fmt.Errorf("%w: their names take more than %d bytes, the share of %d symbols", ErrLimit, d.maxNameBytes(), d.maxSymbols)
}

// name returns a string of the string table, without copying it.
func (d *dynamic) name(offset uint64) ([]byte, error) {
	for {
		have := uint64(len(d.strings))
		if offset < have {
			rest := d.strings[offset:]
			if end := bytes.IndexByte(rest[:min(len(rest), maxNameLength)], 0); end >= 0 {
				return rest[:end], nil
			}
		}
		there := d.store.available(d.stringTable.start)
		tooLong := offset < have && have-offset >= maxNameLength
		if !d.has(elf.DT_STRTAB) || offset >= there || have == there || tooLong {
			return nil, damaged("a name lies outside the string table")
		}
		if offset >= d.maxNameBytes() || have == d.maxNameBytes() {
			if d.stringTable.contains(d.stringTable.start + offset) {
				return nil, d.tooManyNameBytes()
			}
			return nil, damaged("a name lies outside the string table")
		}
		if err := d.loadStrings(2 * max(offset, have, 64)); err != nil {
			return nil, err
		}
	}
}

// text returns the name of a library, a version or a search path.
func (d *dynamic) text(offset uint64) (string, error) {
	name, err := d.name(offset)
	d.textLeft -= len(name)
	if d.textLeft < 0 {
		return "", damaged("the names of libraries and versions take more than %d bytes", maxDynamicText)
	}
	return string(name), err
}

func (d *dynamic) readNames(entries []dynamicEntry) error {
	o := d.object
	single := map[elf.DynTag]*string{elf.DT_SONAME: &o.Soname, elf.DT_RPATH: &o.RPath, elf.DT_RUNPATH: &o.RunPath}
	lists := map[elf.DynTag]*[]string{elf.DT_NEEDED: &o.Needed, elf.DT_FILTER: &o.Filters, elf.DT_AUXILIARY: &o.Auxiliaries}
	for _, e := range entries {
		if single[e.tag] == nil && lists[e.tag] == nil {
			continue
		}
		text, err := d.text(e.value)
		if err != nil {
			return err
		}
		if list := lists[e.tag]; list != nil {
			*list = append(*list, text)
		} else {
			*single[e.tag] = text
		}
	}
	return nil
}

const (
	versionHidden = 0x8000
	versionIsBase = 1 // in vd_flags: the entry names the file
	versionIsWeak = 2 // in vna_flags
)

// walk visits a chain of version records. Each has the distance to the next in
// its last four bytes. As in the loader, the counts beside them are not used.
func (d *dynamic) walk(address, size uint64, visit func(record []byte, address uint64) error) error {
	for range maxVersions {
		record, err := d.mapped("a version table", address, size)
		if err != nil {
			return err
		}
		if err := visit(record, address); err != nil {
			return err
		}
		next := d.u32(record[size-4:])
		if next == 0 {
			return nil
		}
		address += next
	}
	return damaged("a version table has no end")
}

func (d *dynamic) readVersionNeeds() error {
	if !d.has(elf.DT_VERNEED) {
		return nil
	}
	o := d.object
	return d.walk(d.tags[elf.DT_VERNEED], 16, func(library []byte, address uint64) error {
		if version := d.u16(library); version != 1 && len(o.VersionNeeds) == 0 {
			return damaged("unsupported version %d of Verneed record", version)
		}
		file, err := d.text(d.u32(library[4:]))
		if err != nil {
			return err
		}
		return d.walk(address+d.u32(library[8:]), 16, func(record []byte, _ uint64) error {
			name, err := d.text(d.u32(record[8:]))
			if err != nil {
				return err
			}
			// The file's name is stored with each version, so it counts each time.
			d.textLeft -= len(file)
			if len(o.VersionNeeds) == maxVersions {
				return damaged("a version table has no end")
			}
			need := VersionNeed{File: file, Name: name, Weak: d.u16(record[4:])&versionIsWeak != 0}
			o.VersionNeeds = append(o.VersionNeeds, need)
			return d.setVersion(record[6:], need)
		})
	})
}

func (d *dynamic) readVersionDefs() error {
	if !d.has(elf.DT_VERDEF) {
		return nil
	}
	o := d.object
	return d.walk(d.tags[elf.DT_VERDEF], 20, func(record []byte, address uint64) error {
		first, err := d.mapped("a version table", address+d.u32(record[12:]), 4)
		if err != nil {
			return err
		}
		name, err := d.text(d.u32(first))
		if err != nil {
			return err
		}
		o.VersionDefs = append(o.VersionDefs, name)
		if d.u16(record[2:])&versionIsBase != 0 {
			return nil
		}
		return d.setVersion(record[4:], VersionNeed{Name: name})
	})
}

func (d *dynamic) setVersion(index []byte, version VersionNeed) error {
	if len(version.File)+len(version.Name) > maxVersionName {
		return damaged("the name of a version takes more than %d bytes", maxVersionName)
	}
	d.versions[d.order.Uint16(index)&^versionHidden] = version
	return nil
}

// dtRELR is a tag that debug/elf does not name.
const dtRELR elf.DynTag = 36
