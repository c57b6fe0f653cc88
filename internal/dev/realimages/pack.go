//go:build linux

package main

import (
	"archive/tar"
	"bufio"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// Overlayfs and OCI spell a deletion differently.
const (
	whiteoutPrefix = ".wh."
	opaqueMarker   = ".wh..wh..opq"
	opaqueAttr     = "trusted.overlay.opaque"
)

// A blob is a packed layer.
type blob struct {
	Digest   string `json:"digest"`
	DiffID   string `json:"diff_id"`
	Size     int64  `json:"size"`
	Unpacked int64  `json:"unpacked"`
}

// pack writes an overlay's upper folder as a tar+zstd layer.
func pack(tree, name string) (blob, error) {
	file, err := os.Create(name)
	if err != nil {
		return blob{}, err
	}
	packed, plain := sha256.New(), sha256.New()
	zstd := exec.Command("zstd", "-1", "-q", "-c")
	zstd.Stdout, zstd.Stderr = io.MultiWriter(file, packed), os.Stderr
	pipe, err := zstd.StdinPipe()
	if err == nil {
		err = zstd.Start()
	}
	if err != nil {
		return blob{}, errors.Join(err, file.Close())
	}
	buffered := bufio.NewWriterSize(io.MultiWriter(pipe, plain), 1<<20)
	unpacked, err := writeTar(buffered, tree)
	if err := errors.Join(err, buffered.Flush(), pipe.Close(), zstd.Wait(), file.Close()); err != nil {
		return blob{}, err
	}
	info, err := os.Stat(name)
	if err != nil {
		return blob{}, err
	}
	return blob{fmt.Sprintf("sha256:%x", packed.Sum(nil)), fmt.Sprintf("sha256:%x", plain.Sum(nil)), info.Size(), unpacked}, nil
}

// writeTar returns the number of bytes in the tree's files.
func writeTar(w io.Writer, tree string) (int64, error) {
	archive := tar.NewWriter(w)
	firstName := map[uint64]string{}
	var total int64
	err := filepath.Walk(tree, func(file string, info fs.FileInfo, err error) error {
		if err != nil || file == tree {
			return err
		}
		name, stat := file[len(tree)+1:], info.Sys().(*syscall.Stat_t)
		if info.Mode()&fs.ModeCharDevice != 0 && stat.Rdev == 0 {
			return archive.WriteHeader(&tar.Header{Name: filepath.Join(filepath.Dir(name), whiteoutPrefix+info.Name())})
		}
		target, _ := os.Readlink(file) // empty unless it is a link
		header, err := tar.FileInfoHeader(info, target)
		if err != nil {
			return err
		}
		header.Name, header.Uname, header.Gname = name, "", ""
		switch first, linked := firstName[stat.Ino]; {
		case info.IsDir():
			header.Name += "/"
		case linked:
			header.Typeflag, header.Linkname, header.Size = tar.TypeLink, first, 0
		default:
			firstName[stat.Ino] = name
		}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if info.IsDir() && isOpaque(file) {
			return archive.WriteHeader(&tar.Header{Name: header.Name + opaqueMarker})
		}
		if header.Size == 0 {
			return nil
		}
		total += header.Size
		content, err := os.Open(file)
		if err != nil {
			return err
		}
		_, err = io.Copy(archive, content)
		return errors.Join(err, content.Close())
	})
	return total, errors.Join(err, archive.Close())
}

func isOpaque(dir string) bool {
	value := make([]byte, 1)
	n, err := syscall.Getxattr(dir, opaqueAttr, value)
	return err == nil && n == 1 && value[0] == 'y'
}

// unpack undoes pack.
func unpack(name, tree string) error {
	if output, err := exec.Command("tar", "--zstd", "--numeric-owner", "-xf", name, "-C", tree).CombinedOutput(); err != nil {
		return fmt.Errorf("unpacking %s: %w\n%s", name, err, output)
	}
	return filepath.WalkDir(tree, func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		hidden, ok := strings.CutPrefix(entry.Name(), whiteoutPrefix)
		if !ok {
			return nil
		}
		if err := os.Remove(file); err != nil {
			return err
		}
		if entry.Name() == opaqueMarker {
			return syscall.Setxattr(filepath.Dir(file), opaqueAttr, []byte("y"), 0)
		}
		return syscall.Mknod(filepath.Join(filepath.Dir(file), hidden), syscall.S_IFCHR, 0)
	})
}
