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

// canRead reports whether the user may open f, which lies at name. It tests
// the folders above both name and the real file.
func (s *System) canRead(name string, f *facts.File) bool {
	const read = 0o4
	u := s.User
	if u == nil || u.UID == 0 {
		return true
	}
	return u.may(f, read) && s.canReach(name) && (f.Path == name || s.canReach(f.Path))
}

func (s *System) canReach(name string) bool {
	const enter = 0o1
	for dir := dirname(name); dir != "/"; dir = dirname(dir) {
		if f, err := s.Tree.Stat(dir); err == nil && !s.User.may(f, enter) {
			return false
		}
	}
	return true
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
