package ldso

import (
	"io/fs"
	"slices"

	"github.com/imgcheck/imgcheck/internal/image/facts"
)

// User is who a process runs as.
type User struct {
	UID    int
	Groups []int
}

func (s *System) canRead(name string, f *facts.File) bool { return s.Unreadable(name, f) == nil }

// Unreadable returns what keeps the user from opening f, which lies at name: a folder, f itself, or nil.
func (s *System) Unreadable(name string, f *facts.File) *facts.File {
	const read = 0o4
	folder := s.Unsearchable(name, f)
	if folder == nil && s.User != nil && s.User.UID != 0 && !s.User.may(f, read) {
		return f
	}
	return folder
}

// Unsearchable returns a folder above name, or above the real file, that the user may not search, or nil.
func (s *System) Unsearchable(name string, f *facts.File) *facts.File {
	const search = 0o1
	if s.User == nil || s.User.UID == 0 {
		return nil
	}
	for _, way := range slices.Compact([]string{name, f.Path}) {
		for dir := dirname(way); len(dir) > 1; dir = dirname(dir) {
			if folder, err := s.Tree.Stat(dir); err == nil && !s.User.may(folder, search) {
				return folder
			}
		}
	}
	return nil
}

func (u *User) may(f *facts.File, bit fs.FileMode) bool {
	switch {
	case f.Layer < 0:
		return true // put there at run time, with an owner that we do not know
	case f.UID == u.UID:
		bit <<= 6
	case slices.Contains(u.Groups, f.GID):
		bit <<= 3
	}
	return f.Mode&bit != 0
}
