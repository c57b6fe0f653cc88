package inspect_test

import (
	"bytes"
	"encoding/json"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/klauspost/compress/zstd"

	"github.com/imgcheck/imgcheck/inspect"
	"github.com/imgcheck/imgcheck/rules"
)

// handMade writes a layout as a script would, with whatever diff_ids it is given.
func handMade(t *testing.T, diffIDs []v1.Hash, layers ...[]byte) string {
	dir := layout.Path(t.TempDir())
	put := func(kind types.MediaType, data []byte) v1.Descriptor {
		ok(dir.WriteBlob(hashOf(data), io.NopCloser(bytes.NewReader(data))))
		return v1.Descriptor{MediaType: kind, Digest: hashOf(data), Size: int64(len(data))}
	}
	config := v1.ConfigFile{OS: "linux", Architecture: "amd64", RootFS: v1.RootFS{Type: "layers", DiffIDs: diffIDs}}
	manifest := v1.Manifest{SchemaVersion: 2, Config: put(types.OCIConfigJSON, must(json.Marshal(config)))}
	for _, data := range layers {
		manifest.Layers = append(manifest.Layers, put(types.OCILayer, data))
	}
	ok(must(layout.Write(string(dir), empty.Index)).AppendDescriptor(put(types.OCIManifestSchema1, must(json.Marshal(manifest)))))
	return string(dir)
}

func hashOf(data []byte) v1.Hash { return must(static.NewLayer(data, "").Digest()) }

func zstdOf(data []byte) []byte {
	return must(zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest))).EncodeAll(data, nil)
}

func noise(size int) []byte {
	data := make([]byte, size)
	must(rand.NewChaCha8([32]byte{}).Read(data))
	return data
}

func TestDiffIDsAreCompared(t *testing.T) {
	a, b := archiveOf(member{name: "a"}), archiveOf(member{name: "b"})
	for _, c := range []struct {
		want    string
		diffIDs []v1.Hash
	}{
		{"layer 1 of 2 unpacks to " + hashOf(a).String(), []v1.Hash{hashOf(b), hashOf(a)}},
		{"layer 2 of 2 unpacks to " + hashOf(b).String(), []v1.Hash{hashOf(a), hashOf(a)}},
		{"digest of the compressed layer", []v1.Hash{hashOf(gzipped(a)), hashOf(b)}},
		{"no rootfs.diff_ids", nil},
	} {
		dir, cached := handMade(t, c.diffIDs, gzipped(a), b), inspect.Options{CacheDir: t.TempDir()}
		wantError(t, dir, cached, c.want)
		wantError(t, dir, cached, c.want)
		wantError(t, "-", piped(archiveOf(membersOf(dir)...)), c.want)
	}
	must(inspect.Open(t.Context(), handMade(t, []v1.Hash{hashOf(a), hashOf(b)}, gzipped(a), b), uncached))
}

func TestALargeLayerIsHashedTwiceOnRequest(t *testing.T) {
	large := zstdOf(archiveOf(member{name: "data", data: noise(65 << 20)}))
	dir, opts := handMade(t, []v1.Hash{hashOf(nil)}, large), inspect.Options{CacheDir: t.TempDir()}
	must(inspect.Open(t.Context(), dir, opts))
	wantError(t, handMade(t, []v1.Hash{hashOf(large)}, large), opts, "digest of the compressed layer")
	opts.VerifyLayers = true
	wantError(t, dir, opts, "unpacks to")
}

func TestTheCacheDoesNotDecideWhatIsPastALimit(t *testing.T) {
	base := archiveOf(member{name: "base", data: noise(1 << 20)})
	imageWith := func(tops ...[]byte) string {
		diffIDs, layers := []v1.Hash{hashOf(base)}, [][]byte{base}
		for _, top := range tops {
			diffIDs, layers = append(diffIDs, hashOf(top)), append(layers, zstdOf(top))
		}
		return handMade(t, diffIDs, layers...)
	}
	// Files that are parsed, of 20 MiB each. An image may hold 32 MiB beyond its share by the ratio.
	file := func(name string) member {
		return member{name: "conda-meta/" + name + ".json", data: bytes.Repeat([]byte("x"), 20<<20)}
	}
	a, b := archiveOf(file("a")), archiveOf(file("b"))
	spread, atOnce := imageWith(a, b), imageWith(archiveOf(file("a"), file("b")))
	for _, c := range []struct {
		image, cachedFirst string
		ratio              int
		refused            bool
	}{
		{spread, imageWith(), 200, false},
		{spread, spread, 2, true},
		{atOnce, atOnce, 200, true},
	} {
		cache := t.TempDir()
		must(inspect.Open(t.Context(), c.cachedFirst, inspect.Options{CacheDir: cache, Limits: inspect.Limits{CompressionRatio: 1 << 30}}))
		_, _ = inspect.Open(t.Context(), c.cachedFirst, inspect.Options{CacheDir: cache})
		for _, opts := range []inspect.Options{uncached, {CacheDir: cache}} {
			opts.Limits.CompressionRatio = c.ratio
			_, err := inspect.Open(t.Context(), c.image, opts)
			if refused := err != nil && strings.Contains(err.Error(), "--max-ratio"); refused != c.refused || err != nil && !refused {
				t.Errorf("ratio %d, cached %t: %v", c.ratio, !opts.NoCache, err)
			}
		}
	}

	dir, opts := layoutOf(t, faulty), inspect.Options{CacheDir: t.TempDir()}
	must(inspect.Open(t.Context(), dir, opts))
	opts.Limits.Symbols = 1
	wantError(t, dir, opts, "--max-symbols")
}

func TestAPlatformThatLostItsConfigIsDamage(t *testing.T) {
	amd := build(faulty).V1()
	for _, platform := range []*v1.Platform{{OS: "linux", Architecture: "amd64"}, nil} {
		dir := t.TempDir()
		index := mutate.AppendManifests(empty.Index,
			mutate.IndexAddendum{Add: amd, Descriptor: v1.Descriptor{Platform: platform}}, mutate.IndexAddendum{Add: build(arm).V1()})
		ok(must(layout.Write(dir, empty.Index)).AppendIndex(index))
		ok(os.Remove(blobPath(dir, must(amd.ConfigName()))))
		wantError(t, dir, uncached, "config "+must(amd.ConfigName()).String())

		// Without its manifest too, it looks as a platform that was not pulled does.
		ok(os.Remove(blobPath(dir, must(amd.Digest()))))
		result := must(rules.Check(t.Context(), must(inspect.Open(t.Context(), dir, uncached)), nil, rules.Options{}))[0]
		if gaps := strings.Join(result.NotChecked, "\n"); !strings.Contains(gaps, "does not hold; the one for linux/arm64 was checked") {
			t.Error(gaps)
		}
	}
}

func TestImagesSavedByDigestAreAllSeen(t *testing.T) {
	first, second := layoutOf(t, arm), layoutOf(t, faulty)
	var list []saved
	for _, members := range [][]member{newDockerSave(first, build(arm).V1()), newDockerSave(second, build(faulty).V1())} {
		var entries []saved
		ok(json.Unmarshal(members[len(members)-1].data, &entries))
		list = append(list, saved{Config: entries[0].Config, Layers: entries[0].Layers})
	}
	// Of two members with one name the last counts, so index.json lists only the first image.
	file := fileOf(t, archiveOf(slices.Concat(membersOf(second), membersOf(first), []member{{name: "manifest.json", data: must(json.Marshal(list))}})...))
	wantError(t, file, uncached, "several images", "@0, @1")
	if got := must(inspect.Open(t.Context(), "docker-archive:"+file+":@1", uncached)).Platform(); got != "linux/amd64" {
		t.Error(got)
	}
}

func TestOnlyARootFileSystemIsJudged(t *testing.T) {
	const elf = "\x7fELF"
	for files, want := range map[string]string{
		"":                                       "no program or library",
		"README.md app.py":                       "no program or library",
		"config.json rootfs/app.so":              "runtime bundle",
		"pyvenv.cfg lib/a.so":                    "Python environment",
		"conda-meta/history etc/x lib/a.so":      "Python environment",
		"manifest.json repositories a/layer.tar": "unpacked image archive",
		"unpacked/etc/passwd unpacked/a.so":      `its folder "unpacked" is one`,
		"app.so":                                 "",
		"etc/os-release pyvenv.cfg":              "",
	} {
		dir := t.TempDir()
		for name := range strings.FieldsSeq(files) {
			var data []byte
			if strings.HasSuffix(name, ".so") {
				data = []byte(elf)
			}
			ok(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
			ok(os.WriteFile(filepath.Join(dir, name), data, 0o644))
		}
		_, err := rules.Check(t.Context(), must(inspect.Open(t.Context(), "dir:"+dir, uncached)), nil, rules.Options{})
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", files, err, want)
		}
	}
}
