// Package atomicfile writes a file whole or not at all, so that a full disk or a signal never leaves half a
// report in the place of a good one.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// Write makes data the content of path. It keeps an existing file's permissions and writes through symbolic
// links. What cannot be replaced (a device, a pipe, a mounted file) is written in place, and a mounted
// file is left empty if that fails.
func Write(path string, data []byte) error {
	return describe(path, write(path, data))
}

// Check says whether [Write] can be expected to work, so that a mistake is reported before a long job.
func Check(path string) error {
	info, err := os.Stat(path)
	if err == nil {
		if info.IsDir() {
			return describe(path, errors.New("it is a folder"))
		}
		return nil
	}
	target, err := followLinks(path)
	if err != nil {
		return describe(path, err)
	}
	temp, err := createBeside(target)
	if err != nil {
		return describe(target, err)
	}
	temp.Close()
	return describe(path, os.Remove(temp.Name()))
}

func write(path string, data []byte) error {
	old, err := os.Stat(path)
	exists := err == nil
	if exists && (!old.Mode().IsRegular() || isDescriptor(path)) {
		return writeInPlace(path, data, os.O_APPEND)
	}
	path, err = followLinks(path)
	if err != nil {
		return err
	}
	err = replace(path, data, old)
	irreplaceable := errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EBUSY) || errors.Is(err, syscall.EROFS)
	if exists && irreplaceable {
		return writeInPlace(path, data, os.O_TRUNC)
	}
	return err
}

// followLinks returns the file that path leads to, which need not exist yet.
func followLinks(path string) (string, error) {
	const mostLinks = 40
	for range mostLinks {
		target, _ := os.Readlink(path) // It fails for all but a link.
		if target == "" {
			return path, nil
		}
		if !filepath.IsAbs(target) {
			dir, err := filepath.EvalSymlinks(filepath.Dir(path))
			if err != nil {
				return "", err
			}
			target = filepath.Join(dir, target)
		}
		path = target
	}
	return "", syscall.ELOOP
}

// isDescriptor reports whether path names an open file of this process, which a new file would not replace.
func isDescriptor(path string) bool {
	return path == "/dev/stdout" || path == "/dev/stderr" ||
		strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/self/fd/")
}

func replace(path string, data []byte, old fs.FileInfo) error {
	temp, err := createBeside(path)
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	if old != nil {
		_ = temp.Chmod(old.Mode().Perm()) // Some file systems have no permissions.
	}
	_, err = temp.Write(data)
	if err == nil {
		err = temp.Sync() // Network file systems report a full disk only now.
	}
	if closeErr := temp.Close(); err == nil {
		err = closeErr
	}
	if err != nil {
		return err
	}
	return os.Rename(temp.Name(), path)
}

// createBeside is os.CreateTemp with the permissions of an ordinary new file.
func createBeside(path string) (*os.File, error) {
	name := filepath.Join(filepath.Dir(path), ".imgcheck-"+rand.Text())
	return os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}

func writeInPlace(path string, data []byte, flag int) error {
	file, err := os.OpenFile(path, os.O_WRONLY|flag, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err != nil && flag == os.O_TRUNC {
		_ = file.Truncate(0) // Nobody takes an empty file for a report.
	}
	return errors.Join(err, file.Close())
}

// describe names the user's file and leaves out the temporary one.
func describe(path string, err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot write %s: the folder %s does not exist", path, filepath.Dir(path))
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	} else if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		err = linkErr.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}
