package state

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"path"
	"regexp"

	"github.com/imgcheck/imgcheck/internal/image/facts"
)

// A Summary is a [facts.Reducer] whose result is a value of type T, which must survive JSON.
type Summary[T any] struct {
	Keep facts.Keep
	tag  []byte
}

// NewSummary completes a reducer with the function that reads a file. That returns nil if there is nothing to keep.
func NewSummary[T any](r facts.Reducer, read func(context.Context, *io.SectionReader) (*T, error)) Summary[T] {
	tag := []byte(r.Name + "\n")
	r.Reduce = func(ctx context.Context, file *io.SectionReader) ([]byte, error) {
		value, err := read(ctx, file)
		if value == nil || err != nil {
			return nil, err
		}
		data, err := json.Marshal(value)
		return append(bytes.Clone(tag), data...), err
	}
	return Summary[T]{facts.Keep{Reducer: &r}, tag}
}

// NewTextSummary is [NewSummary] for files that are read whole.
func NewTextSummary[T any](r facts.Reducer, read func([]byte) *T) Summary[T] {
	return NewSummary(r, func(_ context.Context, file *io.SectionReader) (*T, error) {
		data := make([]byte, file.Size(), file.Size()+1) // a lexer may add an end mark
		_, err := io.ReadFull(file, data)
		return read(bytes.TrimPrefix(data, []byte("\xef\xbb\xbf"))), err
	})
}

// Of returns the summary of a file, or nil if there is none. The file may be nil.
func (s Summary[T]) Of(file *facts.File) *T {
	data, ours := bytes.CutPrefix(file.Reduced(), s.tag)
	value := new(T)
	if !ours || json.Unmarshal(data, value) != nil {
		return nil
	}
	return value
}

var shebang = regexp.MustCompile(`^#!\s*(?:\S*/env\s+(?:-\S+\s+)*)?(\S*[^\s\d.])`)

// Interpreter returns the name, without a version, of the program on a file's #! line, or "".
func Interpreter(head []byte) string {
	if !bytes.HasPrefix(head, []byte("#!")) {
		return ""
	}
	if match := shebang.FindSubmatch(head); match != nil {
		return path.Base(string(match[1]))
	}
	return ""
}
