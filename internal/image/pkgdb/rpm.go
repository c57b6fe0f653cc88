package pkgdb

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
)

// rpm keeps one header for each package, in one of three containers. They are
// read here, and not by a library, because these bytes come from strangers: a
// reader must neither loop on a circular page chain nor run a database's SQL.

var errDamaged = errors.New("the database is damaged")

func parseRPM(data []byte) ([]Record, error) {
	read := berkeleyValues
	switch {
	case len(data) == 0:
		return nil, nil
	case bytes.HasPrefix(data, []byte(sqliteMagic)):
		read = sqliteBlobs
	case bytes.HasPrefix(data, []byte(ndbMagic)):
		read = ndbBlobs
	}
	var records []Record
	// Pages and folder names can be referred to any number of times, so what they yield is bounded.
	headerBudget, pathBudget := len(data), 1<<20+2*len(data)
	err := read(data, func(header []byte) error {
		headerBudget -= len(header)
		if headerBudget < 0 {
			return errDamaged
		}
		r, err := parseRPMHeader(header, &pathBudget)
		if err != nil {
			return fmt.Errorf("package %d: %w", len(records)+1, err)
		}
		if r.Name != "" && r.Name != "gpg-pubkey" {
			records = append(records, r)
		}
		return nil
	})
	return records, err
}

// Tags from rpm's rpmtag.h.
const (
	tagName       = 1000
	tagVersion    = 1001
	tagRelease    = 1002
	tagArch       = 1022
	tagDirIndexes = 1116
	tagBaseNames  = 1117
	tagDirNames   = 1118
)

type rpmField struct {
	data  []byte // from the field's start to the header's end
	count int
}

func parseRPMHeader(header []byte, pathBudget *int) (Record, error) {
	be := binary.BigEndian
	if len(header) < 8 {
		return Record{}, errDamaged
	}
	index, ok := slice(header, 8, 16*int64(be.Uint32(header)))
	if !ok || len(index) > 16<<16 {
		return Record{}, errDamaged
	}
	store := header[8+len(index):]
	fields := make(map[uint32]rpmField)
	for ; len(index) > 0; index = index[16:] {
		offset, count := int64(be.Uint32(index[8:])), int64(be.Uint32(index[12:]))
		if _, ok := slice(store, offset, count); !ok {
			return Record{}, errDamaged
		}
		fields[be.Uint32(index)] = rpmField{store[offset:], int(count)}
	}

	r := Record{Name: fields[tagName].text(), Version: fields[tagVersion].text(), Arch: fields[tagArch].text()}
	if release := fields[tagRelease].text(); release != "" {
		r.Version += "-" + release
	}
	const entrySize = 24
	*pathBudget -= 8 * entrySize
	if *pathBudget < 0 || fields[tagDirNames].count > maxItems || fields[tagBaseNames].count > maxItems {
		return Record{}, errDamaged
	}
	dirs, dirIndexes := fields[tagDirNames].texts(), fields[tagDirIndexes].data
	for _, base := range fields[tagBaseNames].texts() {
		if len(dirIndexes) < 4 || int64(be.Uint32(dirIndexes)) >= int64(len(dirs)) {
			return Record{}, errDamaged
		}
		name := dirs[be.Uint32(dirIndexes)] + base
		*pathBudget -= len(name) + entrySize
		if *pathBudget < 0 {
			return Record{}, errDamaged
		}
		r.addFile(name, UnknownSize)
		dirIndexes = dirIndexes[4:]
	}
	return r, nil
}

func (f rpmField) text() string {
	text, _, _ := bytes.Cut(f.data, []byte{0})
	return string(text)
}

func (f rpmField) texts() []string {
	var texts []string
	for range f.count {
		text, rest, found := bytes.Cut(f.data, []byte{0})
		if !found {
			break
		}
		texts, f.data = append(texts, string(text)), rest
	}
	return texts
}

// slice is data[offset:offset+size], if there is such a thing.
func slice(data []byte, offset, size int64) ([]byte, bool) {
	if offset < 0 || size < 0 || offset > int64(len(data)) || size > int64(len(data))-offset {
		return nil, false
	}
	return data[offset : offset+size], true
}

const ndbMagic = "RpmP"

// ndbBlobs reads SUSE's Packages.db: pages of 16-byte slots, each naming a blob in 16-byte blocks.
func ndbBlobs(data []byte, found func([]byte) error) error {
	le := binary.LittleEndian
	const headerSize, slotPage, block = 32, 4096, 16
	if len(data) < headerSize {
		return errDamaged
	}
	slots, ok := slice(data, headerSize, int64(le.Uint32(data[12:]))*slotPage-headerSize)
	if !ok {
		return errDamaged
	}
	for ; len(slots) > 0; slots = slots[16:] {
		if string(slots[:4]) != "Slot" {
			return errDamaged
		}
		if le.Uint32(slots[4:]) == 0 {
			continue // free
		}
		offset := int64(le.Uint32(slots[8:])) * block
		head, ok := slice(data, offset, block)
		if !ok || string(head[:4]) != "BlbS" {
			return errDamaged
		}
		blob, ok := slice(data, offset+block, int64(le.Uint32(head[12:])))
		if !ok {
			return errDamaged
		}
		if err := found(blob); err != nil {
			return err
		}
	}
	return nil
}

// berkeleyValues reads a Berkeley DB hash file, as rpm wrote before 4.16. Every
// header is too large for a hash page, so it lies in a chain of overflow pages.
func berkeleyValues(data []byte, found func([]byte) error) error {
	const (
		hashMagic                                = 0x061561
		pageHeaderSize                           = 26
		unsortedHashPage, overflowPage, hashPage = 2, 7, 13
		offPageItem, offPageItemSize             = 3, 12
	)
	if len(data) < 512 {
		return errDamaged
	}
	var order binary.ByteOrder = binary.LittleEndian
	if order.Uint32(data[12:]) != hashMagic {
		order = binary.BigEndian
	}
	pageSize := int64(order.Uint32(data[20:]))
	if order.Uint32(data[12:]) != hashMagic || pageSize < 512 || pageSize > 64<<10 {
		return errors.New("not an SQLite, ndb or Berkeley DB file")
	}
	pages := int64(len(data)) / pageSize
	unvisited := pages
	var value []byte
	for number := range pages {
		page := data[number*pageSize:][:pageSize]
		if page[25] != hashPage && page[25] != unsortedHashPage {
			continue
		}
		offsets, ok := slice(page, pageHeaderSize, 2*int64(order.Uint16(page[20:])))
		if !ok {
			return errDamaged
		}
		for ; len(offsets) >= 4; offsets = offsets[4:] { // a key, then its value
			item, ok := slice(page, int64(order.Uint16(offsets[2:])), offPageItemSize)
			if !ok || item[0] != offPageItem {
				continue // the counter of packages
			}
			value = value[:0]
			for next := order.Uint32(item[4:]); next != 0; unvisited-- {
				overflow, ok := slice(data, int64(next)*pageSize, pageSize)
				if !ok || overflow[25] != overflowPage || unvisited == 0 {
					return errDamaged
				}
				part, ok := slice(overflow, pageHeaderSize, int64(order.Uint16(overflow[22:])))
				if !ok {
					return errDamaged
				}
				value, next = append(value, part...), order.Uint32(overflow[16:])
			}
			if err := found(value); err != nil {
				return err
			}
		}
	}
	return nil
}
