package atomicfile

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantFolder(t *testing.T, path, content string, entries int) {
	t.Helper()
	if got, _ := os.ReadFile(path); string(got) != content {
		t.Errorf("the file holds %q, want %q", got, content)
	}
	if got, _ := os.ReadDir(filepath.Dir(path)); len(got) != entries {
		t.Errorf("the folder holds %v, want %d entries", got, entries)
	}
}

func TestWriteKeepsLinkAndPermissions(t *testing.T) {
	dir := t.TempDir()
	file, link := filepath.Join(dir, "report"), filepath.Join(dir, "latest")
	must(t, os.WriteFile(file, []byte("the old report"), 0o600))
	must(t, os.Symlink("report", link))
	must(t, Write(link, []byte("new")))
	wantFolder(t, file, "new", 2)
	if info, _ := os.Stat(file); info.Mode() != 0o600 {
		t.Errorf("mode is %v", info.Mode())
	}
}

func TestWriteThroughALinkToNoFileYet(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Symlink("report", filepath.Join(dir, "latest")))
	must(t, Write(filepath.Join(dir, "latest"), []byte("new")))
	wantFolder(t, filepath.Join(dir, "report"), "new", 2)
}

// withoutRoom hands write more bytes than a file may hold.
func withoutRoom(t *testing.T, write func([]byte) error) error {
	var limit syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: limit.Max}))
	defer func() { must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit)) }()
	return write(make([]byte, 2<<20))
}

func TestFailedWriteInPlaceLeavesNoHalf(t *testing.T) {
	file := filepath.Join(t.TempDir(), "report")
	must(t, Write(file, []byte("old")))
	err := withoutRoom(t, func(data []byte) error { return writeInPlace(file, data, os.O_TRUNC) })
	if info, _ := os.Stat(file); !errors.Is(err, syscall.EFBIG) || info.Size() != 0 {
		t.Errorf("got %v and %d bytes", err, info.Size())
	}
}

func TestFailedWriteKeepsTheOldFile(t *testing.T) {
	file := filepath.Join(t.TempDir(), "report")
	must(t, Write(file, []byte("old")))
	err := withoutRoom(t, func(data []byte) error { return Write(file, data) })
	if !errors.Is(err, syscall.EFBIG) || strings.Contains(err.Error(), ".imgcheck-") {
		t.Errorf("got %v, want a refusal that names only the report", err)
	}
	wantFolder(t, file, "old", 1)
}

func TestDeviceIsWrittenInPlace(t *testing.T) {
	if err := Write("/dev/full", []byte("x")); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("got %v, want no space left", err)
	}
}

func TestCheck(t *testing.T) {
	dir := t.TempDir()
	must(t, Check(filepath.Join(dir, "report")))
	wantFolder(t, filepath.Join(dir, "report"), "", 0)
	for path, want := range map[string]string{dir: "it is a folder", filepath.Join(dir, "absent", "report"): "does not exist"} {
		if err := Check(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Check(%s) = %v, want %q", path, err, want)
		}
	}
}
