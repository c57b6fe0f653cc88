package elfscan

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"sort"
	"sync"
)

// A store holds the kept parts of a file, one after another: the first ones in
// memory, the rest in a temporary file.
type store struct {
	ctx   context.Context // asked at each add and read, which all long work is made of
	limit uint64          // of memory

	extents []extent
	size    uint64
	memory  *[]byte
	file    *os.File
	writer  *bufio.Writer
	scratch []byte
}

// An extent is a part of the file, and where the store has it.
type extent struct {
	span
	at uint64
}

// Most files are small, and must not each tie up a buffer of the full limit.
const smallBufferSize = 1 << 20

var smallBuffers, largeBuffers sync.Pool

func (s *store) pool() *sync.Pool {
	if s.limit <= smallBufferSize {
		return &smallBuffers
	}
	return &largeBuffers
}

func (s *store) takeMemory() {
	s.memory, _ = s.pool().Get().(*[]byte)
	if s.memory == nil || uint64(cap(*s.memory)) < s.limit {
		capacity := uint64(smallBufferSize)
		for capacity < s.limit {
			capacity *= 2
		}
		s.memory = new(make([]byte, 0, capacity))
	}
	*s.memory = (*s.memory)[:0]
}

// add keeps data, which lies at offset in the file, after all added so far.
func (s *store) add(offset uint64, data []byte) error {
	if s.ctx.Err() != nil {
		return context.Cause(s.ctx)
	}
	if s.memory == nil {
		s.takeMemory()
	}
	if n := len(s.extents); n == 0 || s.extents[n-1].end != offset {
		s.extents = append(s.extents, extent{span{offset, offset}, s.size})
	}
	s.extents[len(s.extents)-1].end += uint64(len(data))
	s.size += uint64(len(data))

	fits := min(uint64(len(data)), s.limit-uint64(len(*s.memory)))
	*s.memory = append(*s.memory, data[:fits]...)
	if fits == uint64(len(data)) {
		return nil
	}
	if s.file == nil {
		file, err := os.CreateTemp("", "elfscan-*")
		if err != nil {
			return spillError(err)
		}
		// Where an open file can be unlinked, not even a killed process leaves it behind.
		_ = os.Remove(file.Name())
		s.file, s.writer = file, bufio.NewWriterSize(file, 32<<10)
	}
	_, err := s.writer.Write(data[fits:])
	return spillError(err)
}

// flush must be called between adding and reading.
func (s *store) flush() error {
	if s.file == nil {
		return nil
	}
	return spillError(s.writer.Flush())
}

func spillError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("keeping a large ELF file in the temporary folder: %w; set TMPDIR to a writable folder with room for it", err)
}

func (s *store) close() {
	if s.memory != nil {
		s.pool().Put(s.memory)
	}
	if s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name())
	}
}

// firstExtent returns the index of the first extent that ends after offset.
func (s *store) firstExtent(offset uint64) int {
	return sort.Search(len(s.extents), func(i int) bool { return s.extents[i].end > offset })
}

// available returns how many bytes were kept, unbroken, from offset on.
func (s *store) available(offset uint64) uint64 {
	if i := s.firstExtent(offset); i < len(s.extents) && s.extents[i].contains(offset) {
		return s.extents[i].end - offset
	}
	return 0
}

// read returns the size bytes at offset, which stay valid until close. If they
// were not kept the file is damaged, and what names the part that is at fault.
func (s *store) read(what string, offset, size uint64) ([]byte, error) {
	var buffer []byte
	return s.readInto(&buffer, what, offset, size)
}

// borrow is read for bytes that are needed only until the next borrow.
func (s *store) borrow(what string, offset, size uint64) ([]byte, error) {
	return s.readInto(&s.scratch, what, offset, size)
}

func (s *store) readInto(buffer *[]byte, what string, offset, size uint64) ([]byte, error) {
	if s.ctx.Err() != nil {
		return nil, context.Cause(s.ctx)
	}
	if size == 0 {
		return nil, nil
	}
	if size > s.available(offset) {
		return nil, damaged("%s lies outside the file's segments", what)
	}
	e := s.extents[s.firstExtent(offset)]
	at, memory := e.at+offset-e.start, *s.memory
	inMemory := uint64(len(memory))
	if at+size <= inMemory {
		return memory[at : at+size : at+size], nil
	}
	if uint64(cap(*buffer)) < size {
		*buffer = make([]byte, size)
	}
	data := (*buffer)[:size]
	copied := uint64(copy(data, memory[min(at, inMemory):]))
	_, err := s.file.ReadAt(data[copied:], int64(at+copied-inMemory))
	return data, spillError(err)
}

// searchMargin is how far before and after a match a search may look.
const searchMargin = 1 << 10

// search visits what was kept of the spans, a chunk at a time. Matches that
// start in data[from:to] belong to the chunk; the rest of data is margin.
func (s *store) search(spans []span, visit func(data []byte, from, to int)) error {
	for _, whole := range spans {
		for _, e := range s.extents[s.firstExtent(whole.start):] {
			if e.start >= whole.end {
				break
			}
			part := span{max(e.start, whole.start), min(e.end, whole.end)}
			for from := part.start; from < part.end; from += windowSize {
				to := min(from+windowSize, part.end)
				start, end := from-min(from-part.start, searchMargin), min(to+searchMargin, part.end)
				data, err := s.borrow("data", start, end-start)
				if err != nil {
					return err
				}
				visit(data, int(from-start), int(to-start))
			}
		}
	}
	return nil
}
