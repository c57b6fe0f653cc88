package discover

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"

	"github.com/imgcheck/imgcheck/elfscan"
	"github.com/imgcheck/imgcheck/internal/base/arch"
	"github.com/imgcheck/imgcheck/internal/base/textfile"
	"github.com/imgcheck/imgcheck/internal/host"
)

// machineRoot is a folder that holds a machine's file system. Links in it resolve as they would after chroot.
// Its methods give nothing for a file that cannot be read, except where they return an error.
type machineRoot string

// resolve returns a path with its links followed, as the machine itself names it.
func (r machineRoot) resolve(name string) string {
	top, _ := filepath.Abs(string(r))
	full, err := securejoin.SecureJoin(top, name)
	if err != nil {
		return ""
	}
	inside, _ := filepath.Rel(top, full)
	return "/" + filepath.ToSlash(inside)
}

func (r machineRoot) full(name string) string { return filepath.Join(string(r), r.resolve(name)) }

// open opens only regular files, since a pipe or a device could block.
func (r machineRoot) open(name string) (*os.File, int64, error) {
	full := r.full(name)
	info, err := os.Stat(full)
	if err != nil {
		return nil, 0, err
	}
	if !info.Mode().IsRegular() {
		return nil, 0, fs.ErrNotExist
	}
	file, err := os.Open(full)
	return file, info.Size(), err
}

func (r machineRoot) read(name string) []byte {
	file, _, err := r.open(name)
	if err != nil {
		return nil
	}
	defer file.Close()
	data, _ := textfile.ReadAll(file)
	return data
}

func (r machineRoot) line(name string) string { return strings.TrimSpace(string(r.read(name))) }

// find returns the first group of a pattern's first match in a file.
func (r machineRoot) find(name string, pattern *regexp.Regexp) string {
	if match := pattern.FindSubmatch(r.read(name)); match != nil {
		return string(match[1])
	}
	return ""
}

func (r machineRoot) list(folder string) []string {
	entries, _ := os.ReadDir(r.full(folder))
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}

// scan returns nil for a file that is not there.
func (r machineRoot) scan(name string) (*elfscan.Object, error) {
	file, size, err := r.open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	object, err := elfscan.Scan(context.Background(), file, size, elfscan.Options{})
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", file.Name(), err)
	}
	return object, nil
}

func (r machineRoot) archOf(name string) string {
	if object, _ := r.scan(name); object != nil {
		return hostArch(object)
	}
	return ""
}

// hostArch returns a file's architecture, or "" if no host can have it.
func hostArch(object *elfscan.Object) string {
	name, _ := host.ParseArch(arch.OfMachine(object.Machine).Name)
	return name
}
