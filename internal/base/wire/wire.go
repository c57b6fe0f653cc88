// Package wire writes and reads the numbers and strings that cached facts are made of.
package wire

import (
	"encoding/binary"
	"errors"
)

// ErrDamaged is what a [Reader] reports for data that no [Buffer] wrote.
var ErrDamaged = errors.New("the data is damaged")

// Buffer is encoded data that grows.
type Buffer []byte

// Int appends a number. Small ones, of either sign, take a byte.
func (b *Buffer) Int(v int64) { *b = binary.AppendVarint(*b, v) }

// Len appends a count or an index.
func (b *Buffer) Len(n int) { b.Int(int64(n)) }

// Bool appends a truth value.
func (b *Buffer) Bool(v bool) {
	if v {
		b.Int(1)
	} else {
		b.Int(0)
	}
}

// Bytes appends data after its length.
func (b *Buffer) Bytes(data []byte) {
	b.Len(len(data))
	*b = append(*b, data...)
}

// Text appends s after its length.
func (b *Buffer) Text(s string) {
	b.Len(len(s))
	*b = append(*b, s...)
}

// Texts appends a list of strings.
func (b *Buffer) Texts(list []string) {
	b.Len(len(list))
	for _, s := range list {
		b.Text(s)
	}
}

// Reader takes values off encoded data. After a failure it returns zero values,
// so a caller may ask for [Reader.Err] once, at the end.
type Reader struct {
	data   []byte
	text   string // a copy of data, made once, that every string is cut from
	at     int
	failed bool
}

// NewReader returns a Reader of data, which must not change afterwards.
func NewReader(data []byte) *Reader { return &Reader{data: data} }

// Err reports whether anything was wrong, or is left over.
func (r *Reader) Err() error {
	if r.failed || r.at != len(r.data) {
		return ErrDamaged
	}
	return nil
}

// Int reads what [Buffer.Int] wrote.
func (r *Reader) Int() int64 {
	v, n := binary.Varint(r.data[r.at:])
	if n <= 0 || r.failed {
		r.failed = true
		return 0
	}
	r.at += n
	return v
}

// Bool reads what [Buffer.Bool] wrote.
func (r *Reader) Bool() bool { return r.Int() != 0 }

// UpTo reads a number from 0 to limit.
func (r *Reader) UpTo(limit int) int {
	v := r.Int()
	if v < 0 || v > int64(limit) {
		r.failed = true
		return 0
	}
	return int(v)
}

// Count reads the length of a list, and makes sure that the data could hold
// that many items of at least itemSize bytes.
func (r *Reader) Count(itemSize int) int {
	n := r.UpTo(len(r.data))
	if n > (len(r.data)-r.at)/itemSize {
		r.failed = true
		return 0
	}
	return n
}

// Bytes reads what [Buffer.Bytes] wrote. The result is part of the data.
func (r *Reader) Bytes() []byte {
	n := r.Count(1)
	r.at += n
	return r.data[r.at-n : r.at : r.at]
}

// Text reads what [Buffer.Text] wrote.
func (r *Reader) Text() string {
	if r.text == "" {
		r.text = string(r.data)
	}
	n := len(r.Bytes())
	return r.text[r.at-n : r.at]
}

// Texts reads what [Buffer.Texts] wrote.
func (r *Reader) Texts() []string {
	var list []string
	for range r.Count(1) {
		list = append(list, r.Text())
	}
	return list
}
