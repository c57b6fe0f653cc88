package layer

import (
	"bytes"
	"context"
	"io"
	"os"
	"path"
	"strings"

	"github.com/imgcheck/imgcheck/internal/image/facts"
)

// providedFor returns the provider's reducer that takes a file, or nil.
func (k *Keeper) providedFor(e *entry, head []byte, isProgram bool) *facts.Reducer {
	for _, r := range k.reducers {
		if r.Programs == isProgram && e.size <= r.Limit && r.Takes(e.path, head) {
			return r
		}
	}
	return nil
}

// readProgramOrELF lets the providers see the start of a program, which may have an archive attached.
func (b *builder) readProgramOrELF(e *entry, content io.Reader) error {
	if e.mode&0o111 == 0 || strings.Contains(path.Base(e.path), ".so") {
		return b.readELF(e, content)
	}
	head := b.programHead[:min(e.size, facts.ProgramHeadSize)]
	if _, err := io.ReadFull(content, head); err != nil {
		return err
	}
	content = io.MultiReader(bytes.NewReader(head), content)
	provided := b.budget.keeper.providedFor(e, head, true)
	if provided == nil {
		return b.readELF(e, content)
	}
	return spooled(content, e.size, func(file *io.SectionReader) error {
		object, err := b.scanELF(e, io.NewSectionReader(file, 0, e.size))
		if err != nil {
			return err
		}
		return b.reduce(b.reserve(e), provided, file, &facts.Content{ELF: object})
	})
}

// readProvided gives a file to a provider's reducer, and to our own if that wants it too.
func (b *builder) readProvided(e *entry, content io.Reader, provided *facts.Reducer, own reducer, c *facts.Content) error {
	index := b.reserve(e)
	if e.size > elfMemory {
		return spooled(content, e.size, func(file *io.SectionReader) error { return b.reduce(index, provided, file, c) })
	}
	size := e.size
	return b.submit(size, func() (func() error, error) {
		buffer := getBuffer(int(size))
		data := (*buffer)[:size]
		_, err := io.ReadFull(content, data)
		return func() error {
			defer putBuffer(buffer)
			if size <= own.limit {
				if err := own.reduce(data, c); err != nil {
					return b.store(index, &facts.Content{Head: c.Head}, err.Error())
				}
			}
			return b.reduce(index, provided, io.NewSectionReader(bytes.NewReader(data), 0, size), c)
		}, err
	})
}

func (b *builder) reduce(index int, provided *facts.Reducer, file *io.SectionReader, c *facts.Content) error {
	reduced, err := provided.Reduce(b.ctx, file)
	switch {
	case b.ctx.Err() != nil:
		return context.Cause(b.ctx)
	case err != nil:
		return b.store(index, c, err.Error())
	}
	c.Reduced = reduced
	return b.store(index, c, "")
}

// spooled copies what is too large for memory, and must be read out of order, to a temporary file.
func spooled(content io.Reader, size int64, use func(*io.SectionReader) error) error {
	file, err := os.CreateTemp("", "imgcheck-*")
	if err != nil {
		return err
	}
	if os.Remove(file.Name()) != nil { // where an open file can be unlinked, not even a killed process leaves it behind
		defer os.Remove(file.Name())
	}
	defer file.Close()
	if _, err := io.CopyN(file, content, size); err != nil {
		return err
	}
	return use(io.NewSectionReader(file, 0, size))
}
