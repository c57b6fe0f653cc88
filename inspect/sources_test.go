package inspect_test

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/imgcheck/imgcheck/inspect"
	"github.com/imgcheck/imgcheck/internal/dev/testenv"
)

func expectedOutcome(t *testing.T, layout string) string {
	t.Helper()
	want := outcome(t, "oci:"+layout, uncached)
	if !strings.Contains(want, "finding: error soname-mismatch /usr/lib/libkept.so.1") {
		t.Fatalf("the fault was not found in:\n%s", want)
	}
	return want
}

func TestEveryArchiveGivesTheSameResult(t *testing.T) {
	layout, image := layoutOf(t, faulty), build(faulty).V1()
	want := expectedOutcome(t, layout)
	var byCrane bytes.Buffer
	ok(tarball.Write(name.MustParseReference("app:1"), image, &byCrane))
	untagged := newDockerSave(layout, image)
	untagged[slices.IndexFunc(untagged, func(m member) bool { return m.name == "./index.json" })].data = []byte(`{"manifests": null}`)

	for title, data := range map[string][]byte{
		"OCI":                     archiveOf(membersOf(layout)...),
		"old docker save":         archiveOf(oldDockerSave(image)...),
		"with a repeated layer":   archiveOf(oldDockerSave(must(mutate.AppendLayers(image, must(image.Layers())[2])))...),
		"new docker save":         archiveOf(newDockerSave(layout, image)...),
		"with an empty index":     archiveOf(untagged...),
		"gzipped layers, no OCI":  byCrane.Bytes(),
		"docker save, then gzip":  gzipped(archiveOf(oldDockerSave(image)...)),
		"with a stray other file": archiveOf(append(membersOf(layout), member{name: "junk.tar", data: []byte("\x1f\x8b\x08junk")})...),
	} {
		t.Run(title, func(t *testing.T) {
			file, cache := fileOf(t, data), t.TempDir()
			for _, got := range []string{
				outcome(t, file, uncached),
				outcome(t, "-", inspect.Options{CacheDir: cache, Stdin: bytes.NewBuffer(data)}),
				outcome(t, "-", inspect.Options{CacheDir: cache, Stdin: bytes.NewBuffer(data)}),
				outcome(t, "docker-archive:"+file, inspect.Options{CacheDir: cache}),
			} {
				if diff := cmp.Diff(want, got); diff != "" {
					t.Error(diff)
				}
			}
		})
	}
}

func run(t *testing.T, program string, args ...string) []byte {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Need(t, program), args...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, &stderr)
	}
	return out
}

// startRegistry runs the CNCF's registry on loopback, and returns its address.
func startRegistry(t *testing.T, moreConfig string) string {
	dir := t.TempDir()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	address := listener.Addr().String()
	config := filepath.Join(dir, "config.yml")
	ok(os.WriteFile(config, fmt.Appendf(nil, "version: 0.1\nstorage: {filesystem: {rootdirectory: %q}}\nhttp: {addr: %q}\n%s", dir, address, moreConfig), 0o600))
	server := exec.Command(testenv.Need(t, "docker-registry"), "serve", config)
	listener.Close()
	ok(server.Start())
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	for range 600 {
		if conn, err := net.Dial("tcp", address); err == nil {
			conn.Close()
			return address
		}
		time.Sleep(50 * time.Millisecond)
	}
	t.Fatal("the registry did not start")
	return ""
}

// Other people's tools make every copy here: skopeo the archives, and umoci the unpacked root.
func TestRealRegistryAndToolsGiveTheSameResult(t *testing.T) {
	layout, dir := layoutOf(t, faulty), t.TempDir()
	want := expectedOutcome(t, layout)
	passwords := filepath.Join(dir, "htpasswd")
	ok(os.WriteFile(passwords, run(t, "htpasswd", "-Bbn", "me", "right"), 0o600))
	open, guarded := startRegistry(t, ""), startRegistry(t, fmt.Sprintf("auth: {htpasswd: {realm: test, path: %q}}", passwords))
	copyTo := func(destination string, flags ...string) string {
		run(t, "skopeo", slices.Concat([]string{"--insecure-policy", "copy", "--dest-tls-verify=false"}, flags, []string{"oci:" + layout + ":latest", destination})...)
		return strings.TrimPrefix(destination, "docker://")
	}

	private := copyTo("docker://"+guarded+"/app:1", "--dest-creds=me:right", "--format=v2s2")
	wantError(t, private, uncached, "none were found", "docker login "+guarded)
	t.Setenv("DOCKER_AUTH_CONFIG", `{"auths": {"`+guarded+`": {"username": "me", "password": "wrong"}}}`)
	wantError(t, private, uncached, "refused the credentials")
	t.Setenv("DOCKER_AUTH_CONFIG", "")
	t.Setenv("XDG_RUNTIME_DIR", dir)
	run(t, "skopeo", "login", "--tls-verify=false", "--authfile", filepath.Join(dir, "containers", "auth.json"), "-u", "me", "-p", "right", guarded)

	public := copyTo("docker://" + open + "/app:1")
	run(t, "umoci", "raw", "unpack", "--rootless", "--image", layout+":latest", filepath.Join(dir, "root"))
	for _, reference := range []string{
		private,
		public,
		open + "/app@" + must(build(faulty).V1().Digest()).String(),
		copyTo("docker-archive:" + dir + "/docker.tar:example.com/app:1"),
		copyTo("oci-archive:" + dir + "/oci.tar:1"),
		copyTo("oci:"+dir+"/zstd:1", "--dest-compress-format=zstd"),
		copyTo("oci:"+dir+"/chunked:1", "--dest-compress-format=zstd:chunked"),
		"dir:" + dir + "/root",
	} {
		if diff := cmp.Diff(want, outcome(t, reference, uncached)); diff != "" {
			t.Errorf("%s:\n%s", reference, diff)
		}
	}
	for _, copied := range []string{"/zstd:1", "/chunked:1"} {
		if manifest := run(t, "skopeo", "inspect", "--raw", "oci:"+dir+copied); !bytes.Contains(manifest, []byte("tar+zstd")) {
			t.Errorf("skopeo did not recompress: %s", manifest)
		}
	}
	wantError(t, open+"/app:2", uncached, "tag 2 not found", "check the spelling")
	wantError(t, open+"/none:1", uncached, "not found")
}

// skopeo reads the same file, and says which copy a runtime would get.
func TestMirrorsGiveTheImageThatSkopeoGets(t *testing.T) {
	origin, mirror := startRegistry(t, ""), startRegistry(t, "")
	for destination, description := range map[string]string{origin + "/team/app:1": faulty, origin + "/team/app:2": faulty, mirror + "/copy/app:1": arm} {
		run(t, "skopeo", "--insecure-policy", "copy", "--dest-tls-verify=false", "oci:"+layoutOf(t, description)+":latest", "docker://"+destination)
	}
	for setting, fromMirror := range map[string]bool{"": true, "mirror-by-digest-only = true": false} {
		file := fileOf(t, fmt.Appendf(nil, "[[registry]]\nlocation = '%s/team'\ninsecure = true\n%s\n[[registry.mirror]]\nlocation = '%s/copy'\ninsecure = true\n", origin, setting, mirror))
		t.Setenv("CONTAINERS_REGISTRIES_CONF", file)
		for _, tag := range []string{"1", "2"} {
			reference := origin + "/team/app:" + tag
			want := hashOf(run(t, "skopeo", "--registries-conf", file, "inspect", "--raw", "docker://"+reference))
			got := must(inspect.Open(t.Context(), reference, uncached))
			if got.Digest() != want.String() || (got.Platform() == "linux/arm64") != (fromMirror && tag == "1") {
				t.Errorf("%q, tag %s: got %s for %s, skopeo %s", setting, tag, got.Digest(), got.Platform(), want)
			}
		}
	}
}
