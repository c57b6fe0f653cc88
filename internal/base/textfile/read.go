package textfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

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
