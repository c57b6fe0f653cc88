package pyinstaller

import (
	"bytes"
	"context"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"strings"

	"github.com/klauspost/compress/zlib"

	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/image/pyast"
	"github.com/imgcheck/imgcheck/internal/startup/state"
)

// A bundle is what is kept of the archive at the end of PyInstaller's launcher.
type bundle struct {
	Python   string              // the name of its libpython
	Contents string              // the folder beside the launcher that holds the rest, unless all is in Members
	Scripts  []string            // the modules that it runs, in order
	Imports  map[string][]string // for each module, those that it is sure to import
	Members  []state.Member
}

var bundles = state.NewSummary(facts.Reducer{Name: "pyinstaller 1", Limit: 4 << 30, Programs: true, Takes: func(_ string, head []byte) bool {
	return bytes.Contains(head, []byte("_MEIPASS"))
}}, readBundle)

const (
	cookieMagic = "MEI\014\013\012\013\016"
	cookieSize  = 88
	maxTable    = 16 << 20
	// maxInflation times a bundle's size, and maxTable, may be unpacked from it.
	maxInflation = 12
)

var errDamaged = errors.New("its PyInstaller archive is damaged, or unpacks to more than 12 times its size")

type reader struct {
	bundle
	budget  int64
	magic   []byte // of its Python's bytecode
	scripts map[string][]byte
}

// readBundle returns nil for a program without an archive.
func readBundle(ctx context.Context, file *io.SectionReader) (*bundle, error) {
	tail := make([]byte, min(file.Size(), 64<<10)) // section headers follow the cookie
	if _, err := file.ReadAt(tail, file.Size()-int64(len(tail))); err != nil {
		return nil, err
	}
	at := bytes.LastIndex(tail, []byte(cookieMagic))
	if at < 0 || len(tail)-at < cookieSize {
		return nil, nil
	}
	cookie := tail[at : at+cookieSize]
	size := number(cookie[8:])
	archive := io.NewSectionReader(file, file.Size()-int64(len(tail)-at-cookieSize)-size, size)
	r := &reader{bundle: bundle{Python: text(cookie[24:]), Imports: map[string][]string{}}, budget: maxInflation*file.Size() + maxTable, scripts: map[string][]byte{}}
	table, err := r.whole(io.NewSectionReader(archive, number(cookie[12:]), number(cookie[16:])))
	const header = 18
	for len(table) > 0 && err == nil && ctx.Err() == nil {
		if len(table) < header || number(table) < header || number(table) > int64(len(table)) {
			return nil, errDamaged
		}
		var content io.Reader = io.NewSectionReader(archive, number(table[4:]), number(table[8:]))
		if table[16] != 0 {
			content, err = r.inflate(content, number(table[8:]))
		}
		if err == nil {
			err = r.entry(ctx, table[17], text(table[header:number(table)]), content, number(table[12:]))
		}
		table = table[number(table):]
	}
	for name, code := range r.scripts {
		r.module(name, false, code)
	}
	return &r.bundle, err
}

func number(data []byte) int64 { return int64(binary.BigEndian.Uint32(data)) }

func text(data []byte) string {
	name, _, _ := bytes.Cut(data, []byte{0})
	return string(name)
}

func (r *reader) spend(size int64) error {
	r.budget -= size
	if r.budget < 0 {
		return errDamaged
	}
	return nil
}

func (r *reader) inflate(stored io.Reader, size int64) (io.Reader, error) {
	const setUp = 256 // so that a table of empty entries is not free
	if err := r.spend(size + setUp); err != nil {
		return nil, err
	}
	return zlib.NewReader(stored)
}

func (r *reader) whole(content io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(content, maxTable))
	if err != nil {
		return nil, err
	}
	return data, r.spend(int64(len(data)))
}

func (r *reader) entry(ctx context.Context, kind byte, name string, content io.Reader, size int64) error {
	switch kind {
	case 'o':
		if dir, ok := strings.CutPrefix(name, "pyi-contents-directory "); ok {
			r.Contents = dir
		}
	case 's':
		code, err := r.whole(content)
		r.Scripts, r.scripts["__main__ "+name] = append(r.Scripts, "__main__ "+name), code
		return err
	case 'n':
		target, err := r.whole(io.LimitReader(content, state.MaxItems))
		r.Members = append(r.Members, state.Member{Name: name, Link: text(target)})
		return err
	case 'z':
		if modules, stored := content.(*io.SectionReader); stored {
			return r.modules(modules)
		}
	case 'b':
		head := make([]byte, len(elf.ELFMAG))
		if n, _ := io.ReadFull(content, head); string(head[:n]) != elf.ELFMAG {
			return nil
		}
		if err := r.spend(size); err != nil {
			return err
		}
		member, err := state.ScanMember(ctx, name, io.MultiReader(bytes.NewReader(head), content), size)
		r.Members = append(r.Members, member)
		return err
	}
	return nil
}

// modules reads the PYZ archive, which holds the bytecode.
func (r *reader) modules(archive *io.SectionReader) error {
	head := make([]byte, 12)
	if _, err := archive.ReadAt(head, 0); err != nil {
		return errDamaged
	}
	r.magic = head[4:8]
	table, err := r.whole(io.NewSectionReader(archive, number(head[8:]), archive.Size()))
	if err != nil {
		return err
	}
	for _, entry := range readTable(table) {
		content, err := r.inflate(io.NewSectionReader(archive, entry.offset, entry.size), entry.size)
		if errors.Is(err, errDamaged) {
			return err
		} else if err != nil {
			r.Imports[entry.name] = nil // a namespace package has no code
			continue
		}
		code, err := r.whole(content)
		if err != nil {
			return err
		}
		r.module(entry.name, entry.kind == 1, code)
	}
	return nil
}

func (r *reader) module(name string, isPackage bool, code []byte) {
	const restOfHeader = 12
	r.Imports[name] = nil
	summary := pyast.SummarizeBytecode(bytes.Join([][]byte{r.magic, make([]byte, restOfHeader), code}, nil))
	if summary == nil {
		return
	}
	home := strings.Split(name, ".")
	if isPackage {
		home = append(home, "__init__")
	}
	for _, statement := range pyast.Decode(summary).Body { // what may be skipped, or is handled, is nested
		var from []string
		if statement.Level > 0 && statement.Level <= len(home) {
			from = append(from, home[:len(home)-statement.Level]...)
		}
		if statement.Kind == pyast.From && statement.Name != "" {
			from = append(from, statement.Name)
		}
		for _, alias := range statement.Aliases {
			r.Imports[name] = append(r.Imports[name], strings.Join(append(from, alias.Name), "."))
		}
	}
}

type tableEntry struct {
	name               string
	kind, offset, size int64
}

// readTable reads the marshalled list of (name, (kind, offset, size)). Its names and numbers are all that matters, not how they nest.
func readTable(data []byte) (entries []tableEntry) {
	type value struct {
		name   string
		number int64
	}
	var values, shared []value
	for len(data) >= 2 {
		kind, isShared := data[0]&0x7f, data[0]&0x80 != 0
		length, width := int64(data[1]), 2
		if !strings.ContainsRune("zZ)", rune(kind)) && len(data) >= 5 {
			length, width = int64(binary.LittleEndian.Uint32(data[1:])), 5
		}
		data = data[width:]
		var v value
		switch {
		case strings.ContainsRune("zZaAut", rune(kind)) && length <= int64(len(data)):
			v.name, data = string(data[:length]), data[length:]
			values = append(values[:0], v)
		case kind == 'i':
			v.number = length
			values = append(values, v)
		case kind == 'r' && length < int64(len(shared)):
			values = append(values, shared[length])
		case !strings.ContainsRune("[()", rune(kind)):
			return entries
		}
		if isShared {
			shared = append(shared, v)
		}
		if len(values) == 4 {
			entries, values = append(entries, tableEntry{values[0].name, values[1].number, values[2].number, values[3].number}), values[:0]
		}
	}
	return entries
}
