package elfscan

import (
	"bytes"
	"debug/elf"
	"fmt"
	"math/bits"
)

const (
	noteABITag   = 1
	noteProperty = 5

	propertyX86Level = 0xc0008002 // GNU_PROPERTY_X86_ISA_1_NEEDED

	forwardCompatSection = ".note.cuda.fwd_compatibility"
)

func (s *scanner) readNotes() error {
	var areas []program
	for _, p := range s.programs {
		if p.kind == elf.PT_NOTE || p.kind == elf.PT_GNU_PROPERTY {
			areas = append(areas, p)
		}
	}
	for _, section := range s.sections {
		if section.name == forwardCompatSection { // no segment needs to cover it
			areas = append(areas, program{offset: section.start, fileSize: section.end - section.start})
		}
	}
	for _, area := range areas[:min(len(areas), maxNoteAreas)] {
		data, err := s.store.borrow("a note", area.offset, min(area.fileSize, maxNoteBytes))
		if err := ignoreDamage(err); err != nil {
			return err
		}
		align := uint64(4)
		if area.align == 8 {
			align = 8
		}
		for len(data) >= 12 {
			ownerEnd := 12 + s.u32(data)
			start := alignUp(ownerEnd, align)
			end := start + s.u32(data[4:])
			if end > uint64(len(data)) {
				break
			}
			s.readNote(string(bytes.TrimRight(data[12:ownerEnd], "\x00")), s.u32(data[8:]), data[start:end])
			data = data[min(alignUp(end, align), uint64(len(data))):]
		}
	}
	return nil
}

func (s *scanner) readNote(owner string, kind uint64, body []byte) {
	o := s.object
	switch {
	case owner == "NVIDIA Corporation":
		if text := bytes.Trim(body, "\x00 \n"); bytes.HasPrefix(text, []byte("{")) {
			o.ForwardCompat = string(text)
		}
	case owner != "GNU":
	case kind == noteABITag && len(body) >= 16 && s.u32(body) == 0 && o.MinKernel == "": // 0 is Linux
		o.MinKernel = fmt.Sprintf("%d.%d.%d", s.u32(body[4:]), s.u32(body[8:]), s.u32(body[12:]))
	case kind == noteProperty && (o.Machine == elf.EM_X86_64 || o.Machine == elf.EM_386):
		for len(body) >= 12 {
			if s.u32(body) == propertyX86Level {
				o.CPULevel = bits.Len64(s.u32(body[8:]) & 0xf) // one bit a level
			}
			body = body[min(8+alignUp(s.u32(body[4:]), s.wordSize()), uint64(len(body))):]
		}
	}
}

func alignUp(n, to uint64) uint64 { return (n + to - 1) / to * to }
