//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/imgcheck/imgcheck/internal/base/atomicfile"
)

// A store is the folder that holds everything this tool makes:
//
//	oci/     one OCI layout with every image
//	truth/   what each image did when it was run
//	layers/  the digests of each packed layer
//	trees/   unpacked layers, needed only while images are built and run
type store struct{ dir string }

func (s store) path(parts ...string) string {
	return filepath.Join(append([]string{s.dir}, parts...)...)
}

func (s store) create() error {
	for _, dir := range []string{"oci/blobs/sha256", "truth", "layers", "trees", "scratch", "pycache"} {
		if err := os.MkdirAll(s.path(dir), 0o755); err != nil {
			return err
		}
	}
	// Some images run as a user other than root.
	return os.Chmod(s.path("pycache"), 0o777)
}

// lock lets several builds with --keep share the store. Closing the file ends the lock.
func (s store) lock(name string) (*os.File, error) {
	file, err := os.Create(s.path("scratch", name+".lock"))
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// trees returns the folders of a stack's layers, unpacking or building those that are absent.
func (s store) trees(stack []*layer) ([]string, error) {
	var dirs []string
	for _, l := range stack {
		dir := s.path("trees", l.key())
		if err := s.makeTree(l, dir); err != nil {
			return nil, fmt.Errorf("layer %s: %w", l.name, err)
		}
		dirs = append(dirs, dir)
	}
	return dirs, nil
}

func (s store) makeTree(l *layer, dir string) error {
	lock, err := s.lock(l.key())
	if err != nil {
		return err
	}
	defer lock.Close()
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	scratch, err := os.MkdirTemp(s.path("scratch"), l.name)
	if err != nil {
		return err
	}
	defer discard(scratch)
	box := sandbox{Scratch: scratch, Network: true, Outside: l.outside, Argv: []string{"/bin/sh", "-euc", l.script}, Env: buildEnv()}
	if err := os.Mkdir(box.upper(), 0o755); err != nil {
		return err
	}

	var packed blob
	switch err := readJSON(s.path("layers", l.key()+".json"), &packed); {
	case err == nil:
		if err := unpack(s.blobPath(packed.Digest), box.upper()); err != nil {
			return err
		}
		return os.Rename(box.upper(), dir)
	case !errors.Is(err, fs.ErrNotExist):
		return err
	}

	box.Layers, err = s.trees(l.on)
	if err != nil {
		return err
	}
	box.Stage, err = s.trees(l.from)
	if err != nil {
		return err
	}
	start := time.Now()
	if output, err := box.start("step"); err != nil {
		return fmt.Errorf("%w\n%s", err, tail(output, 3000))
	}
	log.Printf("  built layer %s in %s", l.name, time.Since(start).Round(time.Second))
	return os.Rename(box.upper(), dir)
}

// blob returns a layer's digests, packing it into the layout on first use.
func (s store) blob(l *layer) (blob, error) {
	lock, err := s.lock(l.key() + "-blob")
	if err != nil {
		return blob{}, err
	}
	defer lock.Close()
	record := s.path("layers", l.key()+".json")
	var packed blob
	if err := readJSON(record, &packed); !errors.Is(err, fs.ErrNotExist) {
		return packed, err
	}
	dirs, err := s.trees([]*layer{l})
	if err != nil {
		return blob{}, err
	}
	partial := s.path("scratch", l.key()+".zst")
	defer discard(partial)
	packed, err = pack(dirs[0], partial)
	if err != nil {
		return blob{}, fmt.Errorf("packing layer %s: %w", l.name, err)
	}
	if err := os.Rename(partial, s.blobPath(packed.Digest)); err != nil {
		return blob{}, err
	}
	return packed, writeJSON(record, packed)
}

// dropTrees deletes the unpacked layers of one image that no later image uses.
func (s store) dropTrees(done image, later []image) {
	wanted := map[string]bool{}
	for _, img := range later {
		visit(img.allLayers(), func(l *layer) { wanted[l.key()] = true })
	}
	visit(done.allLayers(), func(l *layer) {
		if !wanted[l.key()] {
			discard(s.path("trees", l.key()))
		}
	})
}

// visit calls f for each layer of a stack and each layer that they are built from.
func visit(stack []*layer, f func(*layer)) {
	seen := map[*layer]bool{}
	var walk func([]*layer)
	walk = func(stack []*layer) {
		for _, l := range stack {
			if !seen[l] {
				seen[l] = true
				f(l)
				walk(l.on)
				walk(l.from)
			}
		}
	}
	walk(stack)
}

func discard(name string) {
	if err := os.RemoveAll(name); err != nil {
		log.Printf("cleaning up: %v", err)
	}
}

func tail(text string, n int) string {
	return text[max(0, len(text)-n):]
}

func readJSON[T any](name string, into *T) error {
	data, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// writeJSON replaces a file in one step, so that a score can run beside a build.
func writeJSON[T any](name string, value T) error {
	data, err := json.MarshalIndent(value, "", " ")
	if err != nil {
		return err
	}
	return atomicfile.Write(name, data)
}
