//go:build linux

package main

import (
	"archive/tar"
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"log"
	"os"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/imgcheck/imgcheck/internal/image/inflate"
)

// splitAt is the unpacked size at which the many-layer copy starts a new layer.
const splitAt = 64 << 20

// A subject is an image in the registry, with a rebuild of it that has one more small layer.
type subject struct {
	variant            string
	reference, rebuilt string
	layers             []v1.Descriptor
}

func (b *bench) prepare(ctx context.Context, source, variant string) (*subject, error) {
	original, err := fromLayout(source)
	if err != nil {
		return nil, err
	}
	id, err := original.Digest()
	if err != nil {
		return nil, err
	}
	ref, err := name.NewTag(fmt.Sprintf("%s/bench:%s-%.12s", b.registry.address, variant, id.Hex))
	if err != nil {
		return nil, err
	}
	if _, err := remote.Head(ref, remote.WithContext(ctx)); err != nil {
		log.Printf("making the %s image", variant)
		made := original
		if variant != "gzip" {
			made, err = b.repack(ctx, original, variant)
			if err != nil {
				return nil, err
			}
		}
		if err := remote.Write(ref, made, remote.WithContext(ctx)); err != nil {
			return nil, err
		}
	}

	image, err := remote.Image(ref, remote.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	manifest, err := image.Manifest()
	if err != nil {
		return nil, err
	}
	top, err := layerOf(map[string][]byte{"srv/settings.py": []byte("import os\n")})
	if err != nil {
		return nil, err
	}
	image, err = mutate.AppendLayers(image, top)
	if err != nil {
		return nil, err
	}
	rebuilt := ref.Tag(ref.TagStr() + "-rebuilt")
	return &subject{variant, ref.String(), rebuilt.String(), manifest.Layers}, remote.Write(rebuilt, image, remote.WithContext(ctx))
}

func fromLayout(source string) (v1.Image, error) {
	dir, tag, _ := strings.Cut(strings.TrimPrefix(source, "oci:"), ":")
	index, err := layout.ImageIndexFromPath(dir)
	if err != nil {
		return nil, err
	}
	images, err := partial.FindImages(index, func(d v1.Descriptor) bool {
		return tag == "" || d.Annotations["org.opencontainers.image.ref.name"] == tag
	})
	if err != nil || len(images) != 1 {
		return nil, errors.Join(err, fmt.Errorf("%s names %d images, not one", source, len(images)))
	}
	return images[0], nil
}

// repack writes the same files as zstd layers, or as many gzip layers.
func (b *bench) repack(ctx context.Context, original v1.Image, variant string) (v1.Image, error) {
	layers, err := original.Layers()
	if err != nil {
		return nil, err
	}
	config, err := original.ConfigFile()
	if err != nil {
		return nil, err
	}
	dir, err := b.emptyDir("layers")
	if err != nil {
		return nil, err
	}
	r := repacker{dir: dir, zstd: variant == "zstd"}
	for _, layer := range layers {
		if err := r.copy(ctx, layer); err != nil {
			return nil, err
		}
	}
	config.RootFS.DiffIDs, config.History = nil, nil
	base, err := mutate.ConfigFile(mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON), config)
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, r.done...)
}

type repacker struct {
	dir  string
	zstd bool
	done []v1.Layer
}

func (r *repacker) copy(ctx context.Context, layer v1.Layer) error {
	compressed, err := layer.Compressed()
	if err != nil {
		return err
	}
	defer compressed.Close()
	unpacked, err := inflate.NewReader(compressed)
	if err != nil {
		return err
	}
	in := tar.NewReader(unpacked)
	header, err := in.Next()
	for err == nil && ctx.Err() == nil {
		var out *layerFile
		out, err = r.create()
		if err != nil {
			return err
		}
		for size := int64(0); err == nil && (r.zstd || size < splitAt); header, err = in.Next() {
			size += header.Size
			if err := out.tar.WriteHeader(header); err != nil {
				return err
			}
			if _, err := io.Copy(out.tar, in); err != nil {
				return err
			}
		}
		finished, finishErr := out.finish()
		if finishErr != nil {
			return finishErr
		}
		r.done = append(r.done, finished)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return errors.Join(err, ctx.Err())
}

// layerFile is a layer that is written to disk, and hashed on the way.
type layerFile struct {
	file           *os.File
	buffer         *bufio.Writer
	compressor     io.WriteCloser
	tar            *tar.Writer
	digest, diffID hash.Hash
	mediaType      types.MediaType
}

func (r *repacker) create() (*layerFile, error) {
	file, err := os.CreateTemp(r.dir, "")
	if err != nil {
		return nil, err
	}
	l := &layerFile{file: file, digest: sha256.New(), diffID: sha256.New(), mediaType: types.OCILayer}
	l.buffer = bufio.NewWriterSize(io.MultiWriter(file, l.digest), 1<<20)
	l.compressor = gzip.NewWriter(l.buffer)
	if r.zstd {
		l.mediaType = types.OCILayerZStd
		l.compressor, err = zstd.NewWriter(l.buffer)
	}
	l.tar = tar.NewWriter(io.MultiWriter(l.compressor, l.diffID))
	return l, err
}

func (l *layerFile) finish() (v1.Layer, error) {
	if err := errors.Join(l.tar.Close(), l.compressor.Close(), l.buffer.Flush(), l.file.Close()); err != nil {
		return nil, err
	}
	l.tar, l.compressor, l.buffer = nil, nil, nil
	return partial.CompressedToLayer(l)
}

func hashOf(h hash.Hash) v1.Hash {
	return v1.Hash{Algorithm: "sha256", Hex: fmt.Sprintf("%x", h.Sum(nil))}
}

func (l *layerFile) Digest() (v1.Hash, error)            { return hashOf(l.digest), nil }
func (l *layerFile) DiffID() (v1.Hash, error)            { return hashOf(l.diffID), nil } //nolint:unparam // partial.WithDiffID
func (l *layerFile) MediaType() (types.MediaType, error) { return l.mediaType, nil }
func (l *layerFile) Compressed() (io.ReadCloser, error)  { return os.Open(l.file.Name()) }

func (l *layerFile) Size() (int64, error) {
	info, err := os.Stat(l.file.Name())
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}
