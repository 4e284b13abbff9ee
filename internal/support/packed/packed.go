// Package packed encodes the records that a process keeps in its own temporary files. Nothing else reads them,
// so they have no version, and a Reader trusts its data: it panics on a record that is too short.
package packed

import (
	"encoding/binary"
	"math"
)

// AppendInts appends each number, in 8 bytes.
func AppendInts(dst []byte, numbers ...int) []byte {
	for _, n := range numbers {
		dst = binary.LittleEndian.AppendUint64(dst, uint64(n))
	}
	return dst
}

// AppendFloats appends each number, in 8 bytes and without rounding.
func AppendFloats(dst []byte, numbers ...float64) []byte {
	for _, f := range numbers {
		dst = binary.LittleEndian.AppendUint64(dst, math.Float64bits(f))
	}
	return dst
}

// AppendText appends a text with its length.
func AppendText[T string | []byte](dst []byte, text T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}

// Reader is the unread rest of a record. Its methods take the fields in the order in which they were appended.
type Reader []byte

func (r *Reader) take(size int) []byte {
	field := (*r)[:size:size]
	*r = (*r)[size:]
	return field
}

// Int takes one number of AppendInts.
func (r *Reader) Int() int { return int(binary.LittleEndian.Uint64(r.take(8))) }

// Float takes one number of AppendFloats.
func (r *Reader) Float() float64 { return math.Float64frombits(binary.LittleEndian.Uint64(r.take(8))) }

// Bytes takes a text, which shares the record's memory.
func (r *Reader) Bytes() []byte {
	size, width := binary.Uvarint(*r)
	r.take(width)
	return r.take(int(size))
}

// Text takes a copy of a text.
func (r *Reader) Text() string { return string(r.Bytes()) }
