package manifest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/imgcheck/imgcheck/internal/image/layer"
)

type memory map[v1.Hash][]byte

func (m memory) Manifest(ctx context.Context, d v1.Descriptor) (io.ReadCloser, error) {
	return m.Blob(ctx, d)
}

func (m memory) Blob(_ context.Context, d v1.Descriptor) (io.ReadCloser, error) {
	if m[d.Digest] == nil {
		return nil, fs.ErrNotExist
	}
	return io.NopCloser(bytes.NewReader(m[d.Digest])), nil
}

func (m memory) put(kind types.MediaType, text string) v1.Descriptor {
	hash, size, _ := v1.SHA256(strings.NewReader(text))
	m[hash] = []byte(text)
	return v1.Descriptor{MediaType: kind, Digest: hash, Size: size}
}

func jsonOf[T any](value T) string {
	data, _ := json.Marshal(value)
	return string(data)
}

func (m memory) manifest(config v1.Descriptor, layerType types.MediaType) v1.Descriptor {
	return m.put(types.OCIManifestSchema1, jsonOf(v1.Manifest{SchemaVersion: 2, Config: config, Layers: []v1.Descriptor{m.put(layerType, "x")}}))
}

// image states its platform in the config only.
func (m memory) image(platform string) v1.Descriptor {
	p, _ := v1.ParsePlatform(platform)
	return m.manifest(m.put(types.OCIConfigJSON, jsonOf(p)), types.OCILayer)
}

// listed states it in the descriptor too.
func (m memory) listed(platform string) v1.Descriptor {
	d := m.image(platform)
	d.Platform, _ = v1.ParsePlatform(platform)
	return d
}

func (m memory) index(entries ...v1.Descriptor) v1.Descriptor {
	return m.put(types.OCIImageIndex, jsonOf(v1.IndexManifest{SchemaVersion: 2, Manifests: entries}))
}

func TestResolve(t *testing.T) {
	m := memory{}
	attestation := m.manifest(m.put(types.OCIConfigJSON, `{"os": "linux", "architecture": "amd64"}`), "application/vnd.in-toto+json")
	marked := attestation
	marked.Platform = &v1.Platform{OS: "unknown", Architecture: "unknown"}
	notPulled := m.listed("linux/s390x")
	delete(m, notPulled.Digest)
	tampered := m.image("linux/riscv64")
	m[tampered.Digest] = append(m[tampered.Digest][1:], ' ')
	wrongSize := m.image("linux/amd64")
	wrongSize.Size++
	multi := m.index(marked, m.listed("windows/amd64"), m.listed("linux/amd64/v3"), m.listed("linux/arm64/v8"), m.listed("linux/amd64"), m.listed("linux/amd64/v2"))
	wide := m.image("linux/amd64")
	for range 3 {
		wide = m.index(slices.Repeat([]v1.Descriptor{wide}, 50)...)
	}

	for _, c := range []struct {
		name           string
		root           v1.Descriptor
		platform, want string
		is             error
	}{
		{"default", multi, "", "linux/amd64", nil},
		{"no variant means the baseline", multi, "linux/arm64", "linux/arm64", nil},
		{"as uname spells it", multi, "AArch64", "linux/arm64", nil},
		{"baseline variant asked for", m.index(m.listed("linux/arm64")), "linux/arm64/v8", "linux/arm64", nil},
		{"nearest lower variant", multi, "linux/amd64/v4", "linux/amd64/v3", nil},
		{"only a higher variant", m.index(m.listed("linux/amd64/v3")), "linux/amd64", "linux/amd64/v3", nil},
		{"higher than asked for", m.index(m.listed("linux/amd64/v3")), "linux/amd64/v2", "only linux/amd64/v3", ErrNoPlatform},
		{"absent platform", m.index(marked, m.listed("linux/amd64")), "linux/arm64", "there is only linux/amd64;", ErrNoPlatform},
		{"whatever there is", m.index(m.listed("linux/arm64"), marked), "", "linux/arm64", nil},
		{"lone image", m.image("linux/arm64"), "linux/amd64", "linux/arm64", nil},
		{"nested, platforms unstated", m.index(m.index(attestation, m.image("linux/amd64")), m.image("linux/arm64")), "linux/arm64", "linux/arm64", nil},
		{"unknown entries are ignored", m.index(m.put("application/xml", "<a/>"), m.image("linux/amd64")), "", "linux/amd64", nil},
		{"listed but not pulled", m.index(notPulled, m.listed("linux/arm64")), "", "linux/arm64", nil},
		{"asked for but not pulled", m.index(notPulled), "linux/s390x", "linux/s390x", fs.ErrNotExist},
		{"too deep", m.index(m.index(m.index(m.index(m.index(m.image("linux/amd64")))))), "", "--max-index-depth", layer.ErrLimit},
		{"too wide", wide, "", "more than 256 manifests", layer.ErrLimit},
		{"too heavy", m.index(slices.Repeat([]v1.Descriptor{m.put(types.OCIImageIndex, "{}"+strings.Repeat(" ", 4<<20))}, 9)...), "", "32 MiB", layer.ErrLimit},
		{"too many entries", m.put(types.OCIImageIndex, `{"manifests": [`+strings.Repeat("{},", maxObjects)+"{}]}"), "", "far more entries", nil},
		{"too many steps", m.manifest(m.put(types.OCIConfigJSON, `{"history": [`+strings.Repeat("{},", maxObjects)+"{}]}"), types.OCILayer), "", "far more entries", nil},
		{"attestation", attestation, "", "in-toto", ErrNotImage},
		{"chart", m.manifest(m.put("application/vnd.cncf.helm.config.v1+json", "{}"), "x"), "", "helm", ErrNotImage},
		{"empty index", m.index(), "", "lists none", ErrNotImage},
		{"schema 1", m.put("", `{"schemaVersion": 1}`), "", "schema 1", ErrSchema1},
		{"windows", m.image("windows/amd64"), "", "only Linux", nil},
		{"encrypted", m.manifest(m.put(types.OCIConfigJSON, "{}"), types.OCILayer+"+encrypted"), "", "cannot be read", nil},
		{"erofs", m.manifest(m.put(types.OCIConfigJSON, "{}"), "application/vnd.erofs.layer.v1"), "", "cannot be read", nil},
		{"tampered", tampered, "", "its digest is", nil},
		{"wrong size", wrongSize, "", "not the stated", nil},
		{"bad platform", multi, "linux/", "OS/ARCH", nil},
	} {
		image, err := Resolve(t.Context(), m, []v1.Descriptor{c.root}, c.platform, 4)
		if err == nil && (image.Platform.String() != c.want || c.is != nil) {
			t.Errorf("%s: got %s, want %s", c.name, image.Platform, c.want)
		}
		if err != nil && (!strings.Contains(err.Error(), c.want) || c.is != nil && !errors.Is(err, c.is) || c.is == nil && strings.HasPrefix(c.want, "linux/")) {
			t.Errorf("%s: got %v, want %s", c.name, err, c.want)
		}
	}
}

const sampleConfig = `{"created": "yesterday", "config": {"Cmd": "serve", "Entrypoint": null, "Volumes": {"/b": {}, "/a": {}}},
	"history": [{"created_by": "ADD"}, {"created_by": "ENV", "empty_layer": true}, {"created_by": "COPY"}]}`

func TestHistoryPairsWithLayersOrNotAtAll(t *testing.T) {
	for layers, want := range map[int]string{2: "[{ ADD 0} { COPY 2}]", 1: "[{  -1}]"} {
		image, err := ParseConfig([]byte(sampleConfig), make([]v1.Descriptor, layers))
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(image.Steps, image.Config.Cmd, image.Config.Volumes); got != want+" [serve] [/a /b]" {
			t.Error(got)
		}
	}
}

func TestBuildStepsLoseTheirSecrets(t *testing.T) {
	for step, want := range map[string]string{
		"RUN |2 A=x B=two words /bin/sh -c C=1 make # buildkit":   "RUN /bin/sh -c C=1 make # buildkit",
		"|1 A=x /bin/bash -o pipefail -c make":                    "/bin/bash -o pipefail -c make",
		"RUN |1 A=x make install":                                 "RUN make install",
		"RUN pip install -i https://me:x@host/simple a":           "RUN pip install -i https://***@host/simple a",
		`RUN HF_TOKEN=x login --password "x y" -H 'Bearer x'`:     `RUN HF_TOKEN=*** login --password *** -H 'Bearer ***'`,
		"RUN pip install tokenizers==0.15 tiktoken==0.7 a@b=1 #x": "RUN pip install tokenizers==0.15 tiktoken==0.7 a@b=1 #x",
	} {
		if got := withoutSecrets(step); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func FuzzResolve(f *testing.F) {
	f.Add(`{"manifests": [MANIFEST]}`, `{"config": CONFIG, "layers": []}`, sampleConfig, "linux/arm/v7")
	f.Fuzz(func(t *testing.T, index, manifest, config, platform string) {
		m := memory{}
		manifest = strings.ReplaceAll(manifest, "CONFIG", jsonOf(m.put(types.OCIConfigJSON, config)))
		index = strings.ReplaceAll(index, "MANIFEST", jsonOf(m.put(types.OCIManifestSchema1, manifest)))
		image, err := Resolve(t.Context(), m, []v1.Descriptor{m.put("", index)}, platform, 4)
		if err == nil && len(image.Steps) != len(image.Layers) {
			t.Errorf("%d steps for %d layers", len(image.Steps), len(image.Layers))
		}
	})
}
