//go:build linux

package main

import (
	"archive/tar"
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	"github.com/google/go-containerregistry/pkg/crane"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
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
	top, err := crane.Layer(map[string][]byte{"srv/settings.py": []byte("import os\n")})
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
	var repacked []v1.Layer
	for _, layer := range layers {
		parts, err := repackLayer(ctx, layer, dir, variant == "zstd")
		if err != nil {
			return nil, err
		}
		repacked = append(repacked, parts...)
	}
	config.RootFS.DiffIDs, config.History = nil, nil
	base, err := mutate.ConfigFile(mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON), config)
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, repacked...)
}

// repackLayer writes a layer's files into dir: as one zstd layer, or as gzip layers of about splitAt bytes.
func repackLayer(ctx context.Context, layer v1.Layer, dir string, asZstd bool) ([]v1.Layer, error) {
	unpacked, err := layer.Uncompressed()
	if err != nil {
		return nil, err
	}
	defer unpacked.Close()
	var parts []v1.Layer
	in := tar.NewReader(unpacked)
	header, readErr := in.Next()
	for readErr == nil && ctx.Err() == nil {
		part, err := writeLayer(dir, asZstd, func(out *tar.Writer) error {
			for size := int64(0); readErr == nil && (asZstd || size < splitAt); header, readErr = in.Next() {
				size += header.Size
				if err := out.WriteHeader(header); err != nil {
					return err
				}
				if _, err := io.Copy(out, in); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	if errors.Is(readErr, io.EOF) {
		return parts, nil
	}
	return nil, errors.Join(readErr, ctx.Err())
}

// writeLayer keeps a layer in a file, since an image does not fit in memory.
func writeLayer(dir string, asZstd bool, fill func(*tar.Writer) error) (v1.Layer, error) {
	file, err := os.CreateTemp(dir, "")
	if err != nil {
		return nil, err
	}
	buffer, mediaType := bufio.NewWriterSize(file, 1<<20), types.OCILayer
	var compressor io.WriteCloser = gzip.NewWriter(buffer)
	if asZstd {
		mediaType = types.OCILayerZStd
		compressor, _ = zstd.NewWriter(buffer) // Only options can make it fail.
	}
	archive := tar.NewWriter(compressor)
	if err := errors.Join(fill(archive), archive.Close(), compressor.Close(), buffer.Flush(), file.Close()); err != nil {
		return nil, err
	}
	return tarball.LayerFromFile(file.Name(), tarball.WithMediaType(mediaType))
}
