package inspect_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/imgcheck/imgcheck/inspect"
)

const arm = "-- base debian --\narch arm64\n"

// push puts images in an in-process registry as app:a, app:b and so on. Later
// requests go first to intercept, which reports whether it has answered.
func push(t *testing.T, intercept func(http.ResponseWriter, *http.Request) bool, images ...v1.Image) string {
	var pushed atomic.Bool
	handler := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !pushed.Load() || !intercept(w, r) {
			handler.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	repository := server.Listener.Addr().String() + "/app"
	for i, image := range images {
		ok(remote.Write(must(name.ParseReference(repository+":"+string(rune('a'+i)))), image))
	}
	pushed.Store(true)
	return repository
}

func TestCachedLayersAreNotDownloaded(t *testing.T) {
	var blobs atomic.Int32
	repository := push(t, func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.Contains(r.URL.Path, "/blobs/") {
			blobs.Add(1)
		}
		return false
	}, build(faulty).V1(), build(faulty+"-- layer COPY x / --\n-- /x --\n").V1())

	var cached int
	opts := inspect.Options{CacheDir: t.TempDir(), Progress: func(p inspect.Progress) {
		if p.Finished && p.Cached {
			cached++
		}
	}}
	expect := func(tag string, wantDownloaded, wantCached int) string {
		t.Helper()
		blobs.Store(-1) // the config
		cached = 0
		got := outcome(t, repository+":"+tag, opts)
		if int(blobs.Load()) != wantDownloaded || cached != wantCached {
			t.Errorf("%d layers were downloaded and %d cached, want %d and %d", blobs.Load(), cached, wantDownloaded, wantCached)
		}
		return got
	}
	cold, warm := expect("a", 3, 0), expect("a", 0, 3)
	entry := must(filepath.Glob(filepath.Join(opts.CacheDir, "layers", "*")))[0]
	ok(os.Truncate(entry, 100))
	if healed := expect("a", 1, 2); cold != warm || cold != healed {
		t.Error("the cache changed the result")
	}
	expect("b", 1, 3)

	// Limits hold for cached layers too.
	opts.Limits.Files = 5
	wantError(t, repository+":a", opts, "more than 5 files", "--max-files")
}

func TestCacheIsTrimmed(t *testing.T) {
	opts := inspect.Options{CacheDir: t.TempDir(), CacheSize: 1000}
	outcome(t, layoutOf(t, faulty), opts)
	var size int64
	for _, entry := range must(os.ReadDir(filepath.Join(opts.CacheDir, "layers"))) {
		size += must(entry.Info()).Size()
	}
	if size == 0 || size > opts.CacheSize {
		t.Errorf("the cache has %d bytes", size)
	}
}

// retouched is a sound gzip stream of the same size and content, with another digest.
func retouched(layer v1.Layer) []byte {
	data := must(io.ReadAll(must(layer.Compressed())))
	data[4]++ // the time stamp
	return data
}

func TestALyingRegistryPoisonsNothing(t *testing.T) {
	image := build(faulty).V1()
	top := must(image.Layers())[2]
	var target atomic.Pointer[string]
	var lie atomic.Pointer[[]byte]
	repository := push(t, func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.HasSuffix(r.URL.Path, *target.Load()) {
			return false
		}
		_, _ = w.Write(*lie.Load())
		return true
	}, image)
	opts := inspect.Options{CacheDir: t.TempDir()}
	for _, c := range []struct {
		target string
		lie    []byte
		want   string
	}{
		{must(top.Digest()).Hex, retouched(top), "has another digest"},
		{must(top.Digest()).Hex, retouched(top), "has another digest"}, // so it was not cached
		{must(top.Digest()).Hex, []byte("short"), "does not match the manifest"},
		{must(image.ConfigName()).Hex, bytes.ReplaceAll(must(image.RawConfigFile()), []byte("/app/run"), []byte("/bin/yes")), "is corrupt"},
		{must(image.Digest()).Hex, must(build(arm).V1().RawManifest()), "is corrupt"},
	} {
		target.Store(&c.target)
		lie.Store(&c.lie)
		wantError(t, repository+"@"+must(image.Digest()).String(), opts, c.want)
	}
	target.Store(new("/manifests/a"))
	lie.Store(new([]byte("<html>Sign in to the Wi-Fi</html>")))
	wantError(t, repository+":a", opts, "not JSON")
	lie.Store(new([]byte{}))
	wantError(t, repository+":a", opts, "empty manifest")
}

func TestCancellation(t *testing.T) {
	image := build(faulty).V1()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	repository := push(t, func(_ http.ResponseWriter, r *http.Request) bool {
		stall := strings.HasSuffix(r.URL.Path, must(must(image.Layers())[0].Digest()).Hex)
		if stall {
			cancel()
			<-r.Context().Done()
		}
		return stall
	}, image)
	if _, err := inspect.Open(ctx, repository+":a", uncached); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}

	ctx, cancel = context.WithCancel(t.Context())
	defer cancel()
	in, out := io.Pipe()
	defer out.Close()
	go func() {
		_, _ = out.Write(archiveOf(oldDockerSave(image)...)[:20_000])
		cancel()
	}()
	if _, err := inspect.Open(ctx, "-", inspect.Options{NoCache: true, Stdin: in}); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func TestOneStreamServesSeveralPlatforms(t *testing.T) {
	on := func(description, arch string) mutate.IndexAddendum {
		return mutate.IndexAddendum{Add: build(description).V1(), Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: arch}}}
	}
	dir := t.TempDir()
	ok(must(layout.Write(dir, empty.Index)).AppendIndex(mutate.AppendManifests(empty.Index, on(arm, "arm64"), on(faulty, "amd64"))))
	source := must(inspect.NewSource(t.Context(), "-", piped(archiveOf(membersOf(dir)...))))
	defer source.Close()
	for _, platform := range []string{"linux/amd64", "linux/arm64"} {
		if got := must(source.Open(t.Context(), platform)).Platform(); got != platform {
			t.Errorf("got %s for %s", got, platform)
		}
	}
	if _, err := source.Open(t.Context(), "linux/s390x"); !errors.Is(err, inspect.ErrNoPlatform) {
		t.Error(err)
	}
}

func TestTags(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "with:colon")
	ok(build(faulty).AddToLayout(dir, "one"))
	ok(build(arm).AddToLayout(dir, "docker.io/library/app:two"))
	for tag, want := range map[string]string{
		"one": "linux/amd64", "two": "linux/arm64", "app:two": "linux/arm64", "@" + must(build(arm).V1().Digest()).String(): "linux/arm64",
	} {
		for _, prefix := range []string{"oci:", ""} {
			if got := must(inspect.Open(t.Context(), prefix+dir+":"+tag, uncached)).Platform(); got != want {
				t.Errorf("%s: got %s", tag, got)
			}
		}
	}
	wantError(t, "oci:"+dir, uncached, "several images", "docker.io/library/app:two, one")
	wantError(t, "oci:"+dir+":three", uncached, `tag "three" not found`, "one")

	saved := "docker-archive:" + fileOf(t, archiveOf(oldDockerSave(build(arm).V1())...))
	for _, tag := range []string{":app:1", ":docker.io/library/app:1", ":@0"} {
		must(inspect.Open(t.Context(), saved+tag, uncached))
	}
	wantError(t, saved+":app:2", uncached, "it holds app:1")
}

func TestBadReferences(t *testing.T) {
	root, dir := t.TempDir(), layoutOf(t, arm)
	for reference, want := range map[string]string{
		"":                          "is empty",
		"./absent":                  "check the path",
		"absent.tar":                "check the path",
		"oci:absent:tag":            `"absent"`,
		"dir:absent":                "check the path",
		root:                        "write dir:",
		"dir:" + dir:                "write oci:",
		"dir:inspect.go":            "not a folder",
		"inspect.go":                "not a tar archive",
		"docker-daemon:app:1":       "docker save app:1 | imgcheck -",
		"https://127.0.0.1:1/app":   "has no http",
		"127.0.0.1:1/App":           "lower case",
		"me:hunter2@127.0.0.1:1/ap": "reading ***@127.0.0.1:1/ap",
		"-":                         "nothing is piped in",
	} {
		wantError(t, reference, uncached, want)
	}
	restricted := piped(archiveOf(membersOf(dir)...))
	restricted.AllowedRegistries = []string{"127.0.0.1:1"}
	for _, reference := range []string{dir, "oci:" + dir, "dir:" + root, "-"} {
		wantError(t, reference, restricted, "reading")
	}
}

func TestAFolderNamedLikeAnImage(t *testing.T) {
	repository := push(t, func(http.ResponseWriter, *http.Request) bool { return false }, build(arm).V1())
	t.Chdir(t.TempDir())
	if err := os.MkdirAll(repository, 0o755); err != nil {
		t.Skip("this system allows no colon in a name")
	}
	must(inspect.Open(t.Context(), repository+":a", uncached))
	wantError(t, repository, uncached, "not found", "write dir:"+repository)
}

func TestDamagedArchives(t *testing.T) {
	image := build(faulty).V1()
	top := must(image.Layers())[2]
	oci := membersOf(layoutOf(t, faulty))
	change := func(members []member, suffix string, data []byte) []byte {
		members = slices.Clone(members)
		i := slices.IndexFunc(members, func(m member) bool { return strings.HasSuffix(m.name, suffix) })
		members[i].data = data
		if data == nil {
			members = slices.Delete(members, i, i+1)
		}
		return archiveOf(members...)
	}
	topName, whole := must(top.Digest()).Hex, archiveOf(oldDockerSave(image)...)
	for want, data := range map[string][]byte{
		"it is empty":                 {},
		"truncated":                   whole[:len(whole)/2+7],
		"is truncated":                gzipped(whole)[:3000],
		"docker export":               archiveOf(member{name: "etc/passwd"}),
		"index.json is damaged":       change(oci, "index.json", []byte("{")),
		"lists no image":              change(oci, "index.json", []byte("{}")),
		"layer 3 of 3: blobs/sha256/": change(oci, topName, nil),
		"not the stated":              change(oci, topName, gzipped(nil)),
		"has another digest":          change(oci, topName, retouched(top)),
		"not a sound tar":             change(oci, topName, bytes.Repeat([]byte("x"), int(must(top.Size())))),
		"layer 3 of 3 (sha256:":       change(oldDockerSave(image), "2/layer.tar", archiveOf(member{name: "other"})),
		"its digest is":               change(oldDockerSave(image), must(image.ConfigName()).Hex+".json", []byte("{}")),
	} {
		if want == "not a sound tar" && must(top.Size()) < 512 {
			want = "ends too soon"
		}
		wantError(t, fileOf(t, data), uncached, want)
		wantError(t, "-", piped(data), want)
	}
}

func TestAMissingBlobIsNoticedDespiteTheCache(t *testing.T) {
	dir, opts := layoutOf(t, arm), inspect.Options{CacheDir: t.TempDir()}
	must(inspect.Open(t.Context(), dir, opts))
	ok(os.Remove(blobPath(dir, must(must(build(arm).V1().Layers())[0].Digest()))))
	wantError(t, dir, opts, "does not exist")
}

func FuzzArchive(f *testing.F) {
	image := build("-- layer x --\n-- /a.sh --\n").V1()
	dir := f.TempDir()
	ok(must(layout.Write(dir, empty.Index)).AppendImage(image))
	f.Add(archiveOf(oldDockerSave(image)...))
	f.Add(archiveOf(newDockerSave(dir, image)...))
	f.Fuzz(func(t *testing.T, data []byte) {
		opts := piped(data)
		opts.Limits.UnpackedBytes = 1 << 22
		if got, err := inspect.Open(t.Context(), "-", opts); err == nil && got.Digest() == "" {
			t.Error("an image with no digest")
		}
	})
}
