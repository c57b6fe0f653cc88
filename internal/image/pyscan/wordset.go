package pyscan

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// A wordSet finds which of a few words, of five bytes or more, a file holds. It takes one pass, where
// searching for each word would cost as much as all the rest of Scan.
type wordSet struct {
	words [][]byte
	// candidates maps the hash of four bytes to a bit for each word that has them at offset 0 or 1,
	// so that it is enough to look at every second offset of the text.
	candidates [1 << hashBits]uint32
}

const hashBits = 12

func hashOf(text []byte) uint32 {
	return binary.LittleEndian.Uint32(text) * 0x9E3779B1 >> (32 - hashBits)
}

func newWordSet(words [][]byte) *wordSet {
	set := &wordSet{words: words}
	for i, word := range words {
		set.candidates[hashOf(word)] |= 1 << i
		set.candidates[hashOf(word[1:])] |= 1 << i
	}
	return set
}

// presentIn returns the words that occur in text, in the set's order.
func (s *wordSet) presentIn(text []byte) [][]byte {
	var found uint32
	for at := 0; at+4 <= len(text); at += 2 {
		for i, bits := 0, s.candidates[hashOf(text[at:])]&^found; bits != 0; i, bits = i+1, bits>>1 {
			if bits&1 != 0 && (bytes.HasPrefix(text[at:], s.words[i]) || at > 0 && bytes.HasPrefix(text[at-1:], s.words[i])) {
				found |= 1 << i
			}
		}
	}
	var present [][]byte
	for i, word := range s.words {
		if found&(1<<i) != 0 {
			present = append(present, word)
		}
	}
	return present
}

func words(texts ...string) [][]byte {
	list := make([][]byte, len(texts))
	for i, text := range texts {
		list[i] = []byte(text)
	}
	return list
}

func containsAny(text []byte, list [][]byte) bool {
	return slices.ContainsFunc(list, func(word []byte) bool { return bytes.Contains(text, word) })
}
