package facts

import "strings"

// IsDir reports whether name leads to a folder.
func (t *Tree) IsDir(name string) bool {
	f, err := t.Stat(name)
	return err == nil && f.IsDir()
}

// FileAt returns the file that name leads to, or nil if there is none or it is a folder.
func (t *Tree) FileAt(name string) *File {
	if f, err := t.Stat(name); err == nil && !f.IsDir() {
		return f
	}
	return nil
}

// ReadText returns the text that was kept of the file at name, or "".
func (t *Tree) ReadText(name string) string {
	f := t.FileAt(name)
	if f == nil {
		return ""
	}
	text, _ := f.Text()
	return string(text)
}

// IsWithin reports whether name is dir or lies beneath it. Both must be clean.
func IsWithin(name, dir string) bool {
	rest, ok := strings.CutPrefix(name, strings.TrimSuffix(dir, "/"))
	return ok && (rest == "" || rest[0] == '/')
}

// Exists reports whether name leads to a file or a folder.
func (t *Tree) Exists(name string) bool {
	_, err := t.Stat(name)
	return err == nil
}
