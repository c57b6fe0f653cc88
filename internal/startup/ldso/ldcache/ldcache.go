// Package ldcache reads glibc's ld.so.cache. Start with [Parse].
package ldcache

import (
	"bytes"
	"encoding/binary"
	"errors"
	"strings"
)

// An Entry is one library in ld.so.cache.
type Entry struct {
	Name, Path string
	Flags      int32  // the kind of library and its architecture, such as 0x0303 for x86-64
	HWCap      string // the glibc-hwcaps folder that it lies in, such as "x86-64-v3"
	// LegacyHWCap is the bit mask that glibc before 2.37 gave to libraries in
	// folders such as tls and haswell. Later loaders skip such entries.
	LegacyHWCap uint64
}

// The layout is that of glibc's sysdeps/generic/dl-cache.h.
const (
	oldCacheMagic      = "ld.so-1.7.0"
	oldCacheHeaderSize = 16
	oldCacheEntrySize  = 12

	newCacheMagic      = "glibc-ld.so.cache1.1"
	newCacheHeaderSize = 48
	newCacheEntrySize  = 24
	// The lowest two bits of the header's flags, unless all flags are zero.
	cacheLittleEndian, cacheBigEndian = 2, 3

	cacheExtensionMagic = 0xeaa42174
	cacheHWCapsTag      = 1
	// In an entry's hwcap field, this bit makes the low word an index into the
	// list of glibc-hwcaps folders. Ten bits beside it hold an ISA level.
	cacheHWCapExtension = 1 << 62
	cacheISALevelMask   = 0x3ff << 32
)

// maxName bounds a name or a path, as PATH_MAX does.
const maxName = 4096

var errCacheTruncated = errors.New("ld.so.cache is truncated")

// Parse reads glibc's ld.so.cache, in the old, the new or the
// combined format, and returns the entries in file order. Like the loader, it
// prefers the new part of a combined file and passes over entries whose
// strings lie outside the file.
func Parse(data []byte) ([]Entry, error) {
	if bytes.HasPrefix(data, []byte(newCacheMagic)) {
		return parseNewCache(data, 0)
	}
	if !bytes.HasPrefix(data, []byte(oldCacheMagic)) {
		return nil, errors.New("not an ld.so.cache file")
	}
	if len(data) < oldCacheHeaderSize {
		return nil, errCacheTruncated
	}
	order := binary.LittleEndian
	end := oldCacheHeaderSize + oldCacheEntrySize*uint64(order.Uint32(data[12:]))
	if end > uint64(len(data)) {
		return nil, errCacheTruncated
	}
	for _, start := range []uint64{(end + 7) &^ 7, end} { // 32-bit x86 aligns to four bytes
		if start < uint64(len(data)) && bytes.HasPrefix(data[start:], []byte(newCacheMagic)) {
			return parseNewCache(data, start)
		}
	}
	var entries []Entry
	text := string(data[end:])
	for raw := data[oldCacheHeaderSize:end]; len(raw) > 0; raw = raw[oldCacheEntrySize:] {
		if entry, ok := cacheEntry(raw, order, text); ok {
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

func parseNewCache(file []byte, start uint64) ([]Entry, error) {
	data := file[start:]
	if len(data) < newCacheHeaderSize {
		return nil, errCacheTruncated
	}
	var order binary.ByteOrder = binary.LittleEndian
	switch flags := data[28]; {
	case flags&3 == cacheBigEndian:
		order = binary.BigEndian
	case flags != 0 && flags&3 != cacheLittleEndian:
		return nil, errors.New("ld.so.cache states no valid byte order")
	}
	end := newCacheHeaderSize + newCacheEntrySize*uint64(order.Uint32(data[20:]))
	if end > uint64(len(data)) {
		return nil, errCacheTruncated
	}
	text := string(data)
	folders := hwcapsIndex(file, uint64(order.Uint32(data[32:])), order)
	var entries []Entry
	for raw := data[newCacheHeaderSize:end]; len(raw) > 0; raw = raw[newCacheEntrySize:] {
		entry, ok := cacheEntry(raw, order, text)
		if !ok {
			continue
		}
		hwcap := order.Uint64(raw[16:])
		if (hwcap&^cacheISALevelMask)>>32 == cacheHWCapExtension>>32 {
			index := uint64(uint32(hwcap))
			if 4*index+4 > uint64(len(folders)) {
				continue // the loader gives an unknown folder no priority
			}
			entry.HWCap, ok = cacheString(text, order.Uint32(folders[4*index:]))
			if !ok {
				continue
			}
		} else {
			entry.LegacyHWCap = hwcap
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// hwcapsIndex returns the array of string offsets that names the glibc-hwcaps
// folders, from the extension directory at offset.
func hwcapsIndex(file []byte, offset uint64, order binary.ByteOrder) []byte {
	if offset == 0 || offset+8 > uint64(len(file)) || order.Uint32(file[offset:]) != cacheExtensionMagic {
		return nil
	}
	sections := file[offset+8:]
	for count := order.Uint32(file[offset+4:]); count > 0 && len(sections) >= 16; count-- {
		start, size := uint64(order.Uint32(sections[8:])), uint64(order.Uint32(sections[12:]))
		if order.Uint32(sections) == cacheHWCapsTag && start+size <= uint64(len(file)) {
			return file[start : start+size]
		}
		sections = sections[16:]
	}
	return nil
}

func cacheEntry(raw []byte, order binary.ByteOrder, text string) (Entry, bool) {
	name, hasName := cacheString(text, order.Uint32(raw[4:]))
	path, hasPath := cacheString(text, order.Uint32(raw[8:]))
	return Entry{Name: name, Path: path, Flags: int32(order.Uint32(raw))}, hasName && hasPath
}

func cacheString(text string, offset uint32) (string, bool) {
	if uint64(offset) >= uint64(len(text)) {
		return "", false
	}
	text = text[offset:]
	s, _, ok := strings.Cut(text[:min(len(text), maxName)], "\x00")
	return s, ok
}
