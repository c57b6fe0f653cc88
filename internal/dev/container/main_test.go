package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/imgcheck/imgcheck/internal/check"
	"github.com/imgcheck/imgcheck/internal/dev/testimage"
	"github.com/imgcheck/imgcheck/internal/host"
	"github.com/imgcheck/imgcheck/rules"
)

// The image has no C library, so a build that used cgo must not pass.
func TestOnlyAStaticBinaryPasses(t *testing.T) {
	dir := t.TempDir()
	save := func(name string, content []byte) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, content, 0o644); err != nil {
			t.Fatal(err)
		}
		return path
	}
	binary := func(name, description string) string {
		file, err := testimage.ParseELF(description)
		if err != nil {
			t.Fatal(err)
		}
		return save(name, file.Bytes())
	}
	image := filepath.Join(dir, "image")
	err := write(image, save("roots.pem", nil), []string{
		binary("amd64", "static"),
		binary("arm64", "program\nmachine arm64\ninterpreter /lib/ld-linux-aarch64.so.1"),
	})
	if err != nil {
		t.Fatal(err)
	}
	request := check.Request{Reference: "oci:" + image, Hosts: []*host.Profile{{Name: "x", Arch: "amd64"}, {Name: "a", Arch: "arm64"}}}
	request.Inspect.NoCache = true
	report, err := check.Run(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	if static := report.Results[0]; len(static.Findings) > 0 || !static.Coverage.EntryFollowed {
		t.Errorf("the static build: %+v", static)
	}
	if dynamic := report.Results[1]; dynamic.Verdict != rules.Fail || dynamic.Findings[0].Rule != "missing-interpreter" {
		t.Errorf("the dynamic build: %+v", dynamic)
	}
}
