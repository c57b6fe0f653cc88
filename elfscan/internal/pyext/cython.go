package pyext

import (
	"bytes"
	"compress/bzip2"
	"compress/zlib"
	"encoding/binary"
	"io"
	"maps"
	"slices"

	"github.com/klauspost/compress/zstd"
)

// Cython keeps each string constant in a global variable, which it fills from a table:
//
//   - up to 0.29, entries of the variable's address, a C string and its size, in the file's data;
//   - in 3.0 the same, built on the stack;
//   - in 3.1, entries of a C string and its flags, for an array of variables;
//   - from 3.2, all strings joined and usually compressed, and a table of their lengths, for such an array.
//
// Every table holds "__name__" and "__main__", which tells it from other data.
const (
	maxStrings    = 1 << 16
	maxTableBytes = 4 << 20
	maxIndexes    = 16 // that are tried
)

// readStringTable fills in the text of the variables, and returns all of it.
func (a *analysis) readStringTable() []string {
	if !a.hasEntries() {
		for _, p := range a.Pointers {
			if a.isVariable(p.To) {
				a.readEntry(p.To, a.word(p.At+8), a.word(p.At+16))
			}
		}
	}
	if !a.hasEntries() {
		clear(a.slots)
		slices.Sort(a.mentioned)
		addresses := slices.Compact(a.mentioned)
		texts := a.listedStrings(addresses)
		if texts == nil {
			texts = a.joinedStrings(addresses)
		}
		a.placeArray(texts)
		return texts
	}
	return slices.Sorted(maps.Values(a.slots))
}

func (a *analysis) hasEntries() bool { return isTable(slices.Collect(maps.Values(a.slots))) }

func isTable(texts []string) bool {
	return slices.Contains(texts, "__name__") && slices.Contains(texts, "__main__")
}

func (a *analysis) readEntry(variable, text, size uint64) {
	if size == 0 || size > maxNameBytes || len(a.slots) >= maxStrings || !a.isVariable(variable) {
		return
	}
	if s, ok := a.cString(text); ok && uint64(len(s)) == size-1 {
		a.slots[variable] = s
	}
}

// readStackTables looks for entries, and for a table of lengths, in what a function has put on its stack.
func (a *analysis) readStackTables(stack map[uint64]value) {
	isLength := func(v value) bool { return (v.kind == bitField || v.kind == constant) && v.n < 1<<16 }
	for at, v := range stack {
		if text := stack[at+8]; v.kind == constant && text.kind == constant {
			a.readEntry(v.n, text.n, stack[at+16].n)
		}
		if !isLength(v) || isLength(stack[at-4]) {
			continue
		}
		var table []byte
		for ; isLength(stack[at]); at += 4 {
			table = binary.LittleEndian.AppendUint32(table, uint32(stack[at].n))
		}
		if len(table) > len(a.stackLengths) && len(readLengths(table).eights) >= 2 {
			a.stackLengths = table
		}
	}
}

// placeArray finds the array's address by the statement that sets __name__ to "__main__".
// Where the compiler has dropped that, the module's last statement serves, which sets __test__.
func (a *analysis) placeArray(texts []string) {
	name, main, test := slices.Index(texts, "__name__"), slices.Index(texts, "__main__"), slices.Index(texts, "__test__")
	base := a.lastKey - 8*uint64(test)
	if i := slices.IndexFunc(a.attributes, func(pair [2]uint64) bool { return pair[0]-pair[1] == 8*uint64(name-main) }); i >= 0 {
		base = a.attributes[i][0] - 8*uint64(name)
	} else if test < 0 || a.lastKey == 0 {
		return
	}
	for i, text := range texts {
		a.slots[base+8*uint64(i)] = text
	}
}

func (a *analysis) listedStrings(addresses []uint64) []string {
	var end uint64
	for _, at := range addresses {
		if at < end {
			continue
		}
		var texts []string
		for end = at; len(texts) < maxStrings; end += 16 {
			p, ok := a.relocation(end)
			if _, isOther := a.relocation(end + 8); !ok || isOther {
				break
			}
			text, _ := a.cString(p.To)
			texts = append(texts, text)
		}
		if isTable(texts) {
			return texts
		}
	}
	return nil
}

func (a *analysis) joinedStrings(addresses []uint64) []string {
	var indexes []lengths
	longest := 0
	consider := func(table []byte) {
		if index := readLengths(table); len(index.eights) >= 2 {
			indexes, longest = append(indexes, index), max(longest, index.ends[len(index.ends)-1])
		}
	}
	consider(a.stackLengths)
	for _, at := range addresses {
		if at%4 == 0 && len(indexes) < maxIndexes {
			consider(a.Read(at, 4*maxStrings))
		}
	}
	budget := 8 * maxTableBytes
	for _, at := range addresses {
		if budget < 0 || indexes == nil {
			break
		}
		data := a.Read(at, longest)
		unpacked := decompress(data, longest)
		budget -= len(unpacked) + len(indexes)<<8
		for _, index := range indexes {
			for _, joined := range [][]byte{unpacked, data} {
				if texts := cut(joined, index); texts != nil {
					return texts
				}
			}
		}
	}
	return nil
}

// lengths say where joined strings end: all of them, and those as long as "__main__".
type lengths struct{ ends, eights []int }

// readLengths reads what may be a table of lengths. Its end is not marked, so it may run on.
func readLengths(data []byte) (index lengths) {
	for total, empty := 0, 0; len(data) >= 4; data = data[4:] {
		length := int(binary.LittleEndian.Uint32(data))
		if length == 0 {
			empty++
		}
		if length > maxTableBytes/16 || total+length > maxTableBytes || empty > 2 { // there is one empty str, and one empty bytes
			break
		}
		total += length
		index.ends = append(index.ends, total)
		if length == 8 {
			index.eights = append(index.eights, total)
		}
	}
	return index
}

// cut returns the strings if they are a table, and else nil.
func cut(joined []byte, index lengths) (texts []string) {
	isMain := func(end int) bool { return end <= len(joined) && string(joined[end-8:end]) == "__main__" }
	if !slices.ContainsFunc(index.eights, isMain) {
		return nil
	}
	start := 0
	for _, end := range index.ends {
		if end > len(joined) {
			break
		}
		text := ""
		if end-start <= maxNameBytes {
			text = string(joined[start:end])
		}
		texts, start = append(texts, text), end
	}
	if !isTable(texts) {
		return nil
	}
	return texts
}

// decompress returns as much as it can, up to limit, since the data's end is not known.
func decompress(data []byte, limit int) []byte {
	var r io.Reader
	var err error
	switch source := bytes.NewReader(data); {
	case bytes.HasPrefix(data, []byte("\x78\xda")), bytes.HasPrefix(data, []byte("\x78\x9c")):
		r, err = zlib.NewReader(source)
	case bytes.HasPrefix(data, []byte("BZh")):
		r = bzip2.NewReader(source)
	case bytes.HasPrefix(data, []byte("\x28\xb5\x2f\xfd")):
		var d *zstd.Decoder
		d, err = zstd.NewReader(source, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(2*maxTableBytes))
		if err == nil {
			defer d.Close()
		}
		r = d
	default:
		return expandLZSS(data, limit)
	}
	if err != nil {
		return nil
	}
	out, _ := io.ReadAll(io.LimitReader(r, int64(limit)))
	return out
}

// expandLZSS reads Cython's own scheme. A byte of flags tells of each of the next eight items whether it is a plain byte
// or a copy, which is given by its length and by the distance back to its end.
func expandLZSS(data []byte, limit int) (out []byte) {
	for flags := 1; len(data) > 3 && len(out) < limit; flags >>= 1 {
		if flags == 1 {
			flags, data = int(data[0])|0x100, data[1:]
		}
		if flags&1 != 0 {
			out, data = append(out, data[0]), data[1:]
			continue
		}
		gap, length, size := int(data[0]), int(data[1]), 2
		if gap >= 0x80 && length >= 0x80 {
			gap, length, size = gap+(length&0x7f)<<7, int(data[2]), 3
		} else if gap >= 0x80 {
			gap, length = gap+(length>>5)<<7, length&0x1f
		}
		end := len(out) - gap
		if end < length+3 {
			break
		}
		out, data = append(out, out[end-length-3:end]...), data[size:]
	}
	return out
}
