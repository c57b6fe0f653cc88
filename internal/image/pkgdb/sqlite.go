package pkgdb

import (
	"encoding/binary"
	"errors"
)

const sqliteMagic = "SQLite format 3\x00"

// sqliteFile walks table b-trees as https://www.sqlite.org/fileformat.html describes them.
type sqliteFile struct {
	data             []byte
	pageSize, usable int64
	// budget is the bytes that may still be read. It ends any cycle of pages or cells.
	budget int64
}

// sqliteBlobs reads the second column of the table Packages.
func sqliteBlobs(data []byte, found func([]byte) error) error {
	if len(data) < 512 {
		return errDamaged
	}
	db := sqliteFile{data: data, pageSize: int64(binary.BigEndian.Uint16(data[16:])), budget: 3 * int64(len(data))}
	if db.pageSize == 1 {
		db.pageSize = 64 << 10
	}
	db.usable = db.pageSize - int64(data[20])
	if db.usable < 480 {
		return errDamaged
	}

	var root int64
	err := db.rows(1, 0, func(columns [][]byte) error { // the schema: type, name, table, root page, SQL
		if len(columns) >= 4 && string(columns[0]) == "table" && string(columns[1]) == "Packages" {
			for _, b := range columns[3] {
				root = root<<8 | int64(b)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	if root == 0 {
		return errors.New("it has no table of packages")
	}
	return db.rows(root, 0, func(columns [][]byte) error {
		if len(columns) < 2 {
			return errDamaged
		}
		return found(columns[1])
	})
}

func (db *sqliteFile) page(number int64) ([]byte, bool) {
	db.budget -= db.pageSize
	page, ok := slice(db.data, (number-1)*db.pageSize, db.usable)
	return page, ok && db.budget >= 0
}

func (db *sqliteFile) rows(number int64, depth int, found func(columns [][]byte) error) error {
	const interior, leaf, maxDepth, fileHeaderSize = 5, 13, 20, 100
	be := binary.BigEndian
	page, ok := db.page(number)
	if !ok || depth > maxDepth {
		return errDamaged
	}
	header := page
	if number == 1 {
		header = page[fileHeaderSize:]
	}
	kind, headerSize := header[0], int64(8)
	if kind == interior {
		headerSize = 12
	}
	pointers, ok := slice(header, headerSize, 2*int64(be.Uint16(header[3:])))
	if !ok || kind != interior && kind != leaf {
		return errDamaged
	}
	for ; len(pointers) > 0; pointers = pointers[2:] {
		at := int(be.Uint16(pointers))
		if at+4 > len(page) {
			return errDamaged
		}
		var err error
		if kind == interior {
			err = db.rows(int64(be.Uint32(page[at:])), depth+1, found)
		} else if columns, ok := db.row(page[at:]); ok {
			err = found(columns)
		} else {
			err = errDamaged
		}
		if err != nil {
			return err
		}
	}
	if kind == interior {
		return db.rows(int64(be.Uint32(header[8:])), depth+1, found)
	}
	return nil
}

// row gathers a leaf cell's payload from its overflow pages and splits it.
func (db *sqliteFile) row(cell []byte) ([][]byte, bool) {
	size, cell := sqliteVarint(cell)
	_, cell = sqliteVarint(cell) // the row's id
	if size < 0 || size > int64(len(db.data)) {
		return nil, false
	}
	local := size
	if most := db.usable - 35; size > most {
		least := (db.usable-12)*32/255 - 23
		local = least + (size-least)%(db.usable-4)
		if local > most {
			local = least
		}
	}
	payload, ok := slice(cell, 0, local)
	db.budget -= local
	if !ok || db.budget < 0 {
		return nil, false
	}
	payload = payload[:local:local] // so that append copies
	for link := cell[local:]; int64(len(payload)) < size; {
		if len(link) < 4 {
			return nil, false
		}
		link, ok = db.page(int64(binary.BigEndian.Uint32(link)))
		if !ok {
			return nil, false
		}
		payload = append(payload, link[4:min(db.usable, 4+size-int64(len(payload)))]...)
	}
	return sqliteColumns(payload)
}

// sqliteColumns returns the first few columns of a record.
func sqliteColumns(payload []byte) ([][]byte, bool) {
	headerSize, rest := sqliteVarint(payload)
	types, ok := slice(rest, 0, headerSize-int64(len(payload)-len(rest)))
	if !ok {
		return nil, false
	}
	body := rest[len(types):]
	var columns [][]byte
	for len(types) > 0 && len(columns) < 4 {
		var serialType int64
		serialType, types = sqliteVarint(types)
		size := (serialType - 12) / 2
		if serialType >= 0 && serialType < 12 {
			size = [12]int64{0, 1, 2, 3, 4, 6, 8, 8}[serialType]
		}
		column, ok := slice(body, 0, size)
		if !ok {
			return nil, false
		}
		columns, body = append(columns, column), body[size:]
	}
	return columns, true
}

// sqliteVarint returns a negative number if data ends too soon.
func sqliteVarint(data []byte) (int64, []byte) {
	var v int64
	for i, b := range data {
		if i == 8 {
			return v<<8 | int64(b), data[9:]
		}
		v = v<<7 | int64(b&0x7f)
		if b < 0x80 {
			return v, data[i+1:]
		}
	}
	return -1, nil
}
