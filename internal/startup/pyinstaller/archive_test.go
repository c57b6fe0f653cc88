package pyinstaller

import (
	"bytes"
	"io"
	"testing"

	"github.com/imgcheck/imgcheck/internal/dev/testimage"
)

func FuzzReadBundle(f *testing.F) {
	f.Add(testimage.PyInstaller("main a.b\na.b c"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if b, _ := readBundle(t.Context(), io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))); b != nil {
			b.imported()
		}
	})
}

func FuzzReadTable(f *testing.F) {
	f.Add([]byte("[\x01\x00\x00\x00)\x02\xdaa)\x03\xe9\x01\x00\x00\x00r\x01\x00\x00\x00i\x02\x00\x00\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if entries := readTable(data); len(entries) > len(data) {
			t.Errorf("%d entries in %d bytes", len(entries), len(data))
		}
	})
}
