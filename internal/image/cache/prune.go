package cache

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	tempPrefix = ".partial-"
	// abandonedAfter is when a temporary file must be that of a killed process.
	abandonedAfter = 10 * time.Minute
)

// ownName matches the only files that are ever counted or deleted, since the folder is the user's choice.
var ownName = regexp.MustCompile(`^(sha\d+-[0-9a-f]+\.v[0-9a-f.]+|` + regexp.QuoteMeta(tempPrefix) + `\d+)$`)

// Usage is a number of entries and their size.
type Usage struct {
	Layers int   `json:"layers"`
	Bytes  int64 `json:"bytes"`
}

func (u *Usage) add(file fs.FileInfo) {
	u.Layers++
	u.Bytes += file.Size()
}

// list returns the cache's files, the most recently used first.
func (c Cache) list() ([]fs.FileInfo, error) {
	entries, err := os.ReadDir(c.layersDir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var files []fs.FileInfo
	for _, entry := range entries {
		if !ownName.MatchString(entry.Name()) {
			continue
		}
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() { // else another process just removed it
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	return files, nil
}

func (c Cache) isCurrent(file fs.FileInfo) bool { return strings.HasSuffix(file.Name(), "."+c.Version) }

// Info returns the entries that this version of imgcheck can use, and those that it cannot.
func (c Cache) Info() (current, other Usage, err error) {
	files, err := c.list()
	for _, file := range files {
		if c.isCurrent(file) {
			current.add(file)
		} else {
			other.add(file)
		}
	}
	return current, other, err
}

// Policy says what [Cache.Prune] keeps. The zero Policy keeps nothing.
type Policy struct {
	Bytes         int64     // the most recently used entries, up to this size
	UsedSince     time.Time // and only those used since then
	OtherVersions bool      // also entries that other versions of imgcheck wrote
}

// Prune deletes what the policy does not keep.
func (c Cache) Prune(keep Policy) (removed, kept Usage, err error) {
	files, err := c.list()
	for _, file := range files {
		wanted := (c.isCurrent(file) || keep.OtherVersions) && !file.ModTime().Before(keep.UsedSince)
		fits := keep.Bytes > 0 && kept.Bytes+file.Size() <= keep.Bytes
		if strings.HasPrefix(file.Name(), tempPrefix) {
			if time.Since(file.ModTime()) < abandonedAfter {
				continue
			}
		} else if wanted && fits {
			kept.add(file)
			continue
		}
		switch failure := os.Remove(filepath.Join(c.layersDir(), file.Name())); {
		case failure == nil:
			removed.add(file)
		case !errors.Is(failure, fs.ErrNotExist):
			err = failure
		}
	}
	return removed, kept, err
}
