package facts

import (
	"fmt"
	"strings"
)

// CheckRoot refuses an unpacked folder that is no root file system, in which a check would find nothing wrong.
// It is apart from reading, because any folder may be read as a mount.
func (i *Image) CheckRoot() error {
	if i.Digest != "" || i.Tree.hasSystemAt("") {
		return nil
	}
	refuse := func(why string) error { return fmt.Errorf("%s is not a root file system: %s", i.Reference, why) }
	has := func(name string) bool { return i.Tree.FileAt(name) != nil }
	switch {
	case i.Tree.IsDir("/rootfs") && has("/config.json"):
		return refuse("it is a runtime bundle; name its rootfs folder")
	case has("/pyvenv.cfg") || i.Tree.IsDir("/conda-meta"):
		return refuse("it is a Python environment, without the system that it runs on; check the image that holds it, or add it to one with --mount")
	case has("/manifest.json") && (has("/repositories") || i.Tree.IsDir("/blobs")):
		return refuse(`it is an unpacked image archive; leave out "dir:"`)
	}
	hasCode := false
	for f := range i.Tree.All() {
		hasCode = hasCode || f.IsELF()
		mayBeRoot := f.IsDir() && strings.Count(f.Path, "/") == 1 && f.Path != "/usr" // which has a bin/sh of its own
		if mayBeRoot && i.Tree.hasSystemAt(f.Path) {
			return refuse(fmt.Sprintf("its folder %.200q is one; name that", f.Name()))
		}
	}
	if !hasCode { // an image built FROM scratch may hold one program and nothing else
		return refuse("it holds no program or library; check the path, and that the image was unpacked")
	}
	return nil
}

func (t *Tree) hasSystemAt(dir string) bool {
	for _, name := range []string{"/bin/sh", "/etc/os-release", "/etc/passwd"} {
		if _, err := t.Lstat(dir + name); err == nil {
			return true
		}
	}
	return false
}
