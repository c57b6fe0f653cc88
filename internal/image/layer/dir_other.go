//go:build !unix

package layer

import "io/fs"

const openWithoutBlocking = 0

// describe makes every file executable, as Docker does on a system that has no such bit.
func describe(_ fs.FileInfo, e *entry) (id fileID, linked bool) {
	e.mode |= 0o111
	return fileID{}, false
}
