//go:build unix

package layer

import (
	"io/fs"
	"syscall"
)

const openWithoutBlocking = syscall.O_NONBLOCK

// describe fills in the owner, and tells whether the file has other names.
func describe(info fs.FileInfo, e *entry) (id fileID, linked bool) {
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok {
		return fileID{}, false
	}
	e.uid, e.gid = stat.Uid, stat.Gid
	return fileID{uint64(stat.Dev), stat.Ino}, stat.Nlink > 1 //nolint:unconvert // Dev is narrower on macOS
}
