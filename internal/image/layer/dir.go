package layer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

// ScanDir reads an unpacked root file system as if it were a layer. It follows
// no link, and opens nothing but regular files and folders.
func ScanDir(ctx context.Context, dir string, budget *Budget) (*Pack, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	w := dirWalker{builder: newBuilder(ctx, budget), firstPath: make(map[fileID]string)}
	return w.finish(w.walk(root, "/"))
}

type dirWalker struct {
	*builder
	firstPath map[fileID]string // of files with several names
}

type fileID struct{ device, inode uint64 }

// mountPoints are covered by every runtime. In a live system they are endless.
var mountPoints = set("/proc", "/sys", "/dev")

func (w *dirWalker) walk(dir *os.Root, at string) error {
	listing, err := dir.Open(".")
	if err != nil {
		return err
	}
	names, err := listing.Readdirnames(-1)
	listing.Close()
	if err != nil {
		return err
	}
	slices.Sort(names)
	for _, name := range names {
		if err := w.visit(dir, name, path.Join(at, name)); err != nil {
			return err
		}
	}
	return nil
}

func (w *dirWalker) visit(dir *os.Root, name, full string) error {
	info, err := dir.Lstat(name)
	if err != nil {
		return fmt.Errorf("%s: %w", full, err)
	}
	e := entry{path: full, mode: info.Mode()}
	id, linked := describe(info, &e)
	switch {
	case info.IsDir() && !mountPoints[full]:
		sub, err := dir.OpenRoot(name)
		if err != nil {
			return w.unreadable(e, err)
		}
		defer sub.Close()
		if err := w.add(e, nil); err != nil {
			return err
		}
		return w.walk(sub, full)
	case info.Mode()&fs.ModeSymlink != 0:
		e.link, err = dir.Readlink(name)
		if err != nil {
			return fmt.Errorf("%s: %w", full, err)
		}
		e.size = int64(len(e.link))
	case info.Mode().IsRegular() && info.Size() > 0:
		if first, ok := w.firstPath[id]; ok && linked {
			e.action, e.link = hardLink, first
			break
		}
		if linked {
			w.firstPath[id] = full
		}
		e.size = info.Size()
		return w.readFile(dir, name, e)
	}
	return w.add(e, nil)
}

func (w *dirWalker) readFile(dir *os.Root, name string, e entry) error {
	// The flag matters if a pipe has taken the file's place since it was listed.
	file, err := dir.OpenFile(name, os.O_RDONLY|openWithoutBlocking, 0)
	if err != nil {
		return w.unreadable(e, err)
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return fmt.Errorf("%s changed while it was being read", e.path)
	}
	w.budget.Expect(e.size)
	return w.add(e, counted(tallied(file, &w.received), func(int64) error { return context.Cause(w.ctx) }))
}

// privateToRoot are the folders in which every distribution keeps something from other users.
var privateToRoot = set("etc", "var", "run", "tmp", "root", "lost+found")

// unreadable lets the check go on, with a note, past the likes of /etc/shadow,
// but not past what is likely to be code.
func (w *dirWalker) unreadable(e entry, err error) error {
	if !errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%s: %w", e.path, err)
	}
	top, _, _ := strings.Cut(e.path[1:], "/")
	expected := privateToRoot[top] || strings.HasPrefix(e.path, "/usr/share/")
	mayBeCode := e.mode&0o111 != 0 || strings.Contains(path.Base(e.path), ".so") || path.Ext(e.path) == ".py"
	if !expected || e.mode.IsRegular() && mayBeCode {
		return fmt.Errorf("%s: %w; run imgcheck as a user who can read it", e.path, fs.ErrPermission)
	}
	w.place(w.reserve(&e), item{problem: fs.ErrPermission.Error()}, nil)
	return w.add(e, nil)
}

func set(members ...string) map[string]bool {
	s := make(map[string]bool, len(members))
	for _, m := range members {
		s[m] = true
	}
	return s
}
