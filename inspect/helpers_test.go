package inspect_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/imgcheck/imgcheck/inspect"
	"github.com/imgcheck/imgcheck/internal/dev/testimage"
	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/rules"
)

// TestMain keeps the tests away from the user's own logins and cache.
func TestMain(m *testing.M) {
	home, err := os.MkdirTemp("", "home")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(home)
	for _, key := range []string{"HOME", "USERPROFILE", "LocalAppData", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "DOCKER_CONFIG"} {
		os.Setenv(key, home)
	}
	os.Unsetenv("DOCKER_AUTH_CONFIG")
	os.Unsetenv("REGISTRY_AUTH_FILE")
	os.Unsetenv("CONTAINERS_REGISTRIES_CONF")
	m.Run()
}

// faulty has a fault that shows only if whiteouts, both kinds of link and package owners all come out right.
const faulty = `
-- base debian --
-- config --
Cmd: [/app/run]
-- layer RUN install --
-- /usr/lib/libdemo.so.1 elf --
soname libdemo.so.1
-- /usr/lib/libkept.so.1.0 elf --
soname libkept.so.1
needs libdemo.so.1
-- /usr/lib/libkept.so.1 -> libkept.so.1.0 --
-- dpkg demo 1.0 --
-- layer COPY . /app --
-- /usr/lib/libdemo.so.1 remove --
-- /usr/lib/libdemo.so.2 elf --
soname libdemo.so.2
-- /app/real elf --
program
needs libkept.so.1
-- /app/run => /app/real --
`

func must[T any](value T, err error) T {
	ok(err)
	return value
}

func ok(err error) {
	if err != nil {
		panic(err)
	}
}

func build(description string) *testimage.Image {
	return must(testimage.Parse(txtar.Parse([]byte(description))))
}

func layoutOf(t *testing.T, description string) string {
	dir := t.TempDir()
	ok(build(description).WriteLayout(dir))
	return dir
}

func blobPath(layout string, hash v1.Hash) string {
	return filepath.Join(layout, "blobs", hash.Algorithm, hash.Hex)
}

// member is a file of an archive, or a symbolic link.
type member struct {
	name, link string
	data       []byte
}

func archiveOf(members ...member) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, m := range members {
		h := &tar.Header{Name: m.name, Linkname: m.link, Size: int64(len(m.data)), Mode: 0o644}
		if m.link != "" {
			h.Typeflag = tar.TypeSymlink
		}
		ok(w.WriteHeader(h))
		must(w.Write(m.data))
	}
	ok(w.Close())
	return out.Bytes()
}

// membersOf lists a folder in the order of its names, which puts blobs before index.json.
func membersOf(dir string) []member {
	var members []member
	ok(filepath.WalkDir(dir, func(name string, d os.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			members = append(members, member{name: "./" + filepath.ToSlash(must(filepath.Rel(dir, name))), data: must(os.ReadFile(name))})
		}
		return err
	}))
	return members
}

type saved struct {
	Config           string
	RepoTags, Layers []string
}

// oldDockerSave is what Docker wrote up to version 24.
func oldDockerSave(image v1.Image) []member {
	entry := saved{Config: must(image.ConfigName()).Hex + ".json", RepoTags: []string{"app:1"}}
	members := []member{{name: entry.Config, data: must(image.RawConfigFile())}}
	first := make(map[v1.Hash]string)
	for i, layer := range must(image.Layers()) {
		m := member{name: fmt.Sprintf("%064d/layer.tar", i), link: first[must(layer.DiffID())]}
		if m.link == "" {
			m.data, first[must(layer.DiffID())] = must(io.ReadAll(must(layer.Uncompressed()))), "../"+m.name
		}
		members = append(members, member{name: fmt.Sprintf("%064d/VERSION", i), data: []byte("1.0")}, m)
		entry.Layers = append(entry.Layers, m.name)
	}
	return append(members, member{name: "manifest.json", data: must(json.Marshal([]saved{entry}))})
}

// newDockerSave is a layout with Docker's own list beside the index.
func newDockerSave(layout string, image v1.Image) []member {
	entry := saved{Config: "blobs/sha256/" + must(image.ConfigName()).Hex, RepoTags: []string{"app:1"}}
	for _, layer := range must(image.Layers()) {
		entry.Layers = append(entry.Layers, "blobs/sha256/"+must(layer.Digest()).Hex)
	}
	return append(membersOf(layout), member{name: "manifest.json", data: must(json.Marshal([]saved{entry}))})
}

func gzipped(data []byte) []byte {
	var out bytes.Buffer
	z := gzip.NewWriter(&out)
	must(z.Write(data))
	ok(z.Close())
	return out.Bytes()
}

func fileOf(t *testing.T, data []byte) string {
	name := filepath.Join(t.TempDir(), "image")
	ok(os.WriteFile(name, data, 0o644))
	return name
}

// outcome spells all that must not depend on the source: the tree, its facts and owners, and the findings.
func outcome(t *testing.T, reference string, opts inspect.Options) string {
	t.Helper()
	opened, err := inspect.Open(t.Context(), reference, opts)
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	image := (*facts.Handle)(opened).Image()
	fmt.Fprintln(&out, image.Platform)
	for f := range image.Tree.All() {
		text, _ := f.Text()
		python, _ := f.Python()
		fmt.Fprintf(&out, "%s %v %d %q %q %q %q", f.Path, f.Mode.Type(), len(text), f.Link, text, python, f.Head())
		if f.IsELF() {
			fmt.Fprintf(&out, " %x", must(f.ELF().MarshalBinary()))
		}
		if owner := image.Owner(f); owner != nil {
			fmt.Fprint(&out, " ", owner.Name)
		}
		fmt.Fprintln(&out)
	}
	// An unpacked root has no config, so the command is given.
	for _, f := range must(rules.Check(context.Background(), opened, nil, rules.Options{Command: []string{"/app/run"}}))[0].Findings {
		fmt.Fprintln(&out, "finding:", f.Severity, f.Rule, f.Path, f.Subject, f.Message, f.Chain, f.Fingerprint)
	}
	return out.String()
}

func wantError(t *testing.T, reference string, opts inspect.Options, words ...string) {
	t.Helper()
	_, err := inspect.Open(t.Context(), reference, opts)
	for _, w := range words {
		if err == nil || !strings.Contains(err.Error(), w) {
			t.Errorf("%s: got error %v, want one with %q", reference, err, w)
		}
	}
}

var uncached = inspect.Options{NoCache: true}

func piped(data []byte) inspect.Options {
	return inspect.Options{NoCache: true, Stdin: bytes.NewBuffer(data)}
}
