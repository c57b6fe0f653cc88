//go:build linux

package main

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

const tagAnnotation = "org.opencontainers.image.ref.name"

func (s store) blobPath(digest string) string {
	return s.path("oci/blobs/sha256", strings.TrimPrefix(digest, "sha256:"))
}

func (s store) reference(img image) string {
	return "oci:" + s.path("oci") + ":" + img.name
}

// publish tags an image in the layout and returns its unpacked size.
func (s store) publish(img image) (int64, error) {
	config := v1.ConfigFile{
		Architecture: "amd64", OS: "linux", RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Entrypoint: img.entrypoint, Cmd: img.cmd, Env: img.environment(), WorkingDir: img.workdir},
	}
	if img.user != 0 {
		config.Config.User = strconv.Itoa(img.user)
	}
	manifest := v1.Manifest{SchemaVersion: 2, MediaType: types.OCIManifestSchema1}
	var unpacked int64
	for _, l := range img.layers {
		packed, err := s.blob(l)
		if err != nil {
			return 0, err
		}
		unpacked += packed.Unpacked
		config.RootFS.DiffIDs = append(config.RootFS.DiffIDs, hashOf(packed.DiffID))
		config.History = append(config.History, v1.History{CreatedBy: l.createdBy})
		manifest.Layers = append(manifest.Layers, v1.Descriptor{MediaType: types.OCILayerZStd, Digest: hashOf(packed.Digest), Size: packed.Size})
	}
	var err error
	manifest.Config, err = putDocument(s, types.OCIConfigJSON, config)
	if err != nil {
		return 0, err
	}
	tagged, err := putDocument(s, types.OCIManifestSchema1, manifest)
	if err != nil {
		return 0, err
	}
	tagged.Annotations = map[string]string{tagAnnotation: img.name}

	lock, err := s.lock("index")
	if err != nil {
		return 0, err
	}
	defer lock.Close()
	index := v1.IndexManifest{SchemaVersion: 2}
	if err := readJSON(s.path("oci/index.json"), &index); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	index.Manifests = slices.DeleteFunc(index.Manifests, func(d v1.Descriptor) bool { return d.Annotations[tagAnnotation] == img.name })
	index.Manifests = append(index.Manifests, tagged)
	return unpacked, errors.Join(
		writeJSON(s.path("oci/index.json"), index),
		os.WriteFile(s.path("oci/oci-layout"), []byte(`{"imageLayoutVersion":"1.0.0"}`), 0o644),
	)
}

func hashOf(digest string) v1.Hash {
	algorithm, hex, _ := strings.Cut(digest, ":")
	return v1.Hash{Algorithm: algorithm, Hex: hex}
}

func putDocument[T v1.ConfigFile | v1.Manifest](s store, kind types.MediaType, document T) (v1.Descriptor, error) {
	data, err := json.Marshal(document)
	if err != nil {
		return v1.Descriptor{}, err
	}
	digest := fmt.Sprintf("sha256:%x", sha256.Sum256(data))
	return v1.Descriptor{MediaType: kind, Digest: hashOf(digest), Size: int64(len(data))}, os.WriteFile(s.blobPath(digest), data, 0o644)
}
