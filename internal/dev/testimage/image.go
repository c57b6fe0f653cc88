package testimage

import (
	"archive/tar"
	"bytes"
	"io"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// Image is a built image. The same text always gives the same layers.
type Image struct {
	image    v1.Image
	platform v1.Platform
}

// V1 returns the image for go-containerregistry.
func (i *Image) V1() v1.Image { return i.image }

// WriteLayout makes dir an OCI layout that holds only this image, as "latest".
func (i *Image) WriteLayout(dir string) error {
	if _, err := layout.Write(dir, empty.Index); err != nil {
		return err
	}
	return i.AddToLayout(dir, "latest")
}

// AddToLayout adds the image under tag to the OCI layout in dir, which it makes if need be.
func (i *Image) AddToLayout(dir, tag string) error {
	p, err := layout.FromPath(dir)
	if err != nil {
		p, err = layout.Write(dir, empty.Index)
		if err != nil {
			return err
		}
	}
	return p.AppendImage(i.image, layout.WithPlatform(i.platform), layout.WithAnnotations(map[string]string{"org.opencontainers.image.ref.name": tag}))
}

func (b *builder) image() (*Image, error) {
	platform := v1.Platform{OS: "linux", Architecture: machines[b.system.machine].name}
	if b.platform != nil {
		platform = *b.platform
	}
	image := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	for _, entries := range b.layers {
		data, err := archive(entries)
		if err != nil {
			return nil, err
		}
		open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }
		layer, err := tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
		if err != nil {
			return nil, err
		}
		image, err = mutate.AppendLayers(image, layer)
		if err != nil {
			return nil, err
		}
	}
	config, err := image.ConfigFile()
	if err != nil {
		return nil, err
	}
	config.OS, config.Architecture, config.Variant = platform.OS, platform.Architecture, platform.Variant
	config.Config, config.History = b.config, b.history
	image, err = mutate.ConfigFile(image, config)
	if err != nil {
		return nil, err
	}
	return &Image{image, platform}, nil
}

func archive(entries []*entry) ([]byte, error) {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, e := range entries {
		header := &tar.Header{Typeflag: e.kind, Name: e.path[1:], Linkname: e.link, Mode: e.mode, Uid: e.uid, Gid: e.gid, ModTime: time.Unix(0, 0)}
		switch e.kind {
		case tar.TypeDir:
			header.Name += "/"
		case tar.TypeReg:
			header.Size = int64(len(e.data))
		}
		if err := w.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := w.Write(e.data[:header.Size]); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return out.Bytes(), err
}
