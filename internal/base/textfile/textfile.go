// Package textfile reads files as people save them.
//
// [Decode] turns bytes into text. [Documents] reads YAML or JSON strictly, so that a mistake is an [Error]
// with its file, its line and a suggestion, while harmless differences of spelling are accepted.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns data as UTF-8 with no byte order mark and with line feeds as line ends.
// UTF-16 is recognised by its mark. Bytes that are not UTF-8 become U+FFFD.
func Decode(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if err != nil {
		return nil, fmt.Errorf("decoding text: %w", err)
	}
	if bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New("it holds NUL bytes, so it is binary or UTF-16 without a byte order mark; save it as UTF-8")
	}
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	// Files that were joined keep their marks.
	return bytes.ReplaceAll(text, []byte("\n\ufeff"), []byte("\n")), nil
}

// Error is a fault at a place in a file.
type Error struct {
	File    string
	Line    int // 0 when the whole file is at fault
	Message string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.File + ": " + e.Message
	}
	return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message)
}

// largestFile is far above a report on hundreds of hosts and the node list of a large cluster, and stops an image
// that is given in their place.
const largestFile = 256 << 20

// ReadFile reads a file that the user named. role is what errors call it, such as "baseline".
func ReadFile(role, path string) ([]byte, error) {
	var data []byte
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		data, err = ReadAll(file)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the %s %s: %w", role, path, err)
	}
	return data, nil
}

// ReadAll is [io.ReadAll] with a limit.
func ReadAll(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, largestFile+1))
	if len(data) > largestFile {
		return nil, fmt.Errorf("it is over %d MiB", largestFile>>20)
	}
	return data, err
}
