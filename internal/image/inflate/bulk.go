package inflate

import "encoding/binary"

// decodeBulkPortable decodes the common symbols: literals with short codewords,
// and short matches that do not overlap their own output.
func (d *decoder) decodeBulkPortable() {
	t, pos, out := d.tables, uint(d.in.bitPos), d.written
	posLimit := (d.in.end - bulkInputMargin) * 8
	for int(pos) <= posLimit && out <= windowLimit {
		b := binary.LittleEndian.Uint64(d.in.buf[pos>>3:]) >> (pos & 7)
		e := t.litLen[b%(1<<litLenBits)]
		if e.isLiteral() {
			// The 57 bits in b are enough for five look-ups.
			for left := 4; ; left-- {
				d.window[out] = e.value()
				out++
				pos += e.bits()
				b >>= e.bits()
				if left == 0 {
					break
				}
				e = t.litLen[b%(1<<litLenBits)]
				if !e.isLiteral() {
					break
				}
			}
			continue
		}
		if e&flagRare != 0 {
			break
		}
		b >>= e.bits()
		dist := t.dist[b%(1<<distBits)]
		length, from := int(e.value()), out-dist.distance(b)
		if from+length > out || from < d.historyStart {
			break
		}
		copyShortMatch((*[maxShortMatch]byte)(d.window[out:]), (*[maxShortMatch]byte)(d.window[from:]))
		out += length
		pos += e.bits() + dist.bits()
	}
	d.in.bitPos, d.written = int(pos), out
}

// copyShortMatch copies by the word, since assigning arrays that may overlap costs a call.
func copyShortMatch(to, from *[maxShortMatch]byte) {
	le := binary.LittleEndian
	le.PutUint64(to[0:], le.Uint64(from[0:]))
	le.PutUint64(to[8:], le.Uint64(from[8:]))
	le.PutUint64(to[16:], le.Uint64(from[16:]))
	le.PutUint64(to[24:], le.Uint64(from[24:]))
}
