//go:build linux

package main

import (
	"bytes"
	"debug/elf"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

const (
	glibcLoader = "/lib64/ld-linux-x86-64.so.2"
	muslLoader  = "/lib/ld-musl-x86_64.so.1"
)

// An lddSweep is the result of ldd -r on every dynamically linked file of an image.
type lddSweep struct {
	Files   int      `json:"files"`
	Flagged []string `json:"flagged"`
}

// sweep calls the image's loader the way that the ldd script does, which spares a shell for each file.
func (b sandbox) sweep() (lddSweep, error) {
	var result lddSweep
	root := b.root()
	_, noMusl := os.Lstat(root + muslLoader)
	err := filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		file := strings.TrimPrefix(name, root)
		switch {
		case err != nil:
			return err
		case slices.Contains([]string{"/proc", "/sys", "/dev", "/run"}, file):
			return fs.SkipDir
		case !entry.Type().IsRegular() || !mayBeCode(entry) || !isDynamic(name) || b.fromDriver(file):
			return nil
		}
		cmd := exec.Command(muslLoader, "--list", file)
		cmd.Env = b.Env
		if noMusl != nil {
			cmd = exec.Command(glibcLoader, file)
			cmd.Env = slices.Concat(b.Env, []string{"LD_TRACE_LOADED_OBJECTS=1", "LD_WARN=yes", "LD_BIND_NOW=yes"})
		}
		cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Chroot: root}
		output, err := cmd.CombinedOutput()
		if cmd.ProcessState == nil {
			return err
		}
		result.Files++
		if err != nil || bytes.Contains(output, []byte("not found")) || bytes.Contains(output, []byte("undefined symbol")) {
			result.Flagged = append(result.Flagged, file)
		}
		return nil
	})
	return result, err
}

func (b sandbox) fromDriver(file string) bool {
	_, err := os.Lstat(b.Layers[len(b.Layers)-1] + file)
	return b.Driver && err == nil
}

// mayBeCode spares opening a hundred thousand sources and headers.
func mayBeCode(entry fs.DirEntry) bool {
	return !slices.Contains([]string{".py", ".pyi", ".pyc", ".h", ".hpp", ".cuh", ".inc", ".json"}, filepath.Ext(entry.Name()))
}

func isDynamic(name string) bool {
	file, err := elf.Open(name)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	needed, err := file.ImportedLibraries()
	return err == nil && len(needed) > 0
}
