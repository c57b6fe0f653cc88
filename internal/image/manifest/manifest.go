// Package manifest finds one platform's image among indexes, manifests and
// configs, wherever they are stored. Start with [Resolve].
package manifest

import (
	"bytes"
	"context"
	_ "crypto/sha256" // the algorithms that go-digest may be asked for
	_ "crypto/sha512"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/opencontainers/go-digest"
)

// Errors that callers can test for.
var (
	ErrNotImage   = errors.New("not a container image")
	ErrNoPlatform = errors.New("no image for the platform")
	ErrSchema1    = errors.New("it has a Docker schema 1 manifest, which current runtimes refuse too; convert it with `skopeo copy --format v2s2`")
)

// errNotHeld is no damage: an archive that containerd wrote lists every platform, and holds only those that were pulled.
// A manifest that is there without its config is damage.
var errNotHeld = errors.New("its manifest is absent")

// MaxSize bounds a manifest, index or config. Registries stop at 4 MiB for the first two.
const MaxSize = 16 << 20

// maxObjects bounds the objects of a document, each of which takes fifty times its two bytes once decoded.
const maxObjects = 1 << 17

// Decode reads a manifest, an index or a config of at most [MaxSize] bytes.
func Decode[T any](data []byte, into *T) error {
	if bytes.Count(data, []byte("{")) > maxObjects || bytes.Count(data, []byte(",")) > 4*maxObjects {
		return errors.New("it has far more entries than any real one")
	}
	return json.Unmarshal(data, into)
}

// A Store holds what descriptors name. Nothing that it returns is trusted. A
// local one reports what it lacks with [io/fs.ErrNotExist].
type Store interface {
	Manifest(ctx context.Context, d v1.Descriptor) (io.ReadCloser, error)
	Blob(ctx context.Context, d v1.Descriptor) (io.ReadCloser, error)
}

// DigestOf returns a descriptor's digest, which is then safe in a path or URL.
func DigestOf(d v1.Descriptor) (digest.Digest, error) {
	parsed, err := digest.Parse(d.Digest.String())
	if err != nil {
		return "", fmt.Errorf("a descriptor has the digest %.80q: %w", d.Digest, err)
	}
	return parsed, nil
}

// fetch returns a small blob's verified bytes.
func (s *search) fetch(ctx context.Context, open func(context.Context, v1.Descriptor) (io.ReadCloser, error), d v1.Descriptor) ([]byte, error) {
	want, err := DigestOf(d)
	if err != nil {
		return nil, err
	}
	if d.Size > MaxSize {
		return nil, fmt.Errorf("it is said to have %d bytes, far more than any real one", d.Size)
	}
	s.bytes += max(d.Size, 0)
	if s.bytes > maxDocumentBytes {
		return nil, errTooManyDocuments
	}
	data := d.Data
	if len(data) == 0 {
		body, err := open(ctx, d)
		if err != nil {
			return nil, err
		}
		defer body.Close()
		data, err = io.ReadAll(io.LimitReader(body, MaxSize+1))
		if err != nil {
			return nil, err
		}
	}
	if got := want.Algorithm().FromBytes(data); got != want {
		return nil, fmt.Errorf("it is corrupt: its digest is %s; build or push the image again", got)
	}
	if int64(len(data)) != d.Size {
		return nil, fmt.Errorf("it is corrupt: it has %d bytes, not the stated %d; build or push the image again", len(data), d.Size)
	}
	return data, nil
}

// document is an index or a manifest. Its fields tell which, since the media type is optional.
type document struct {
	SchemaVersion int
	Manifests     []v1.Descriptor
	ArtifactType  string
	Config        *v1.Descriptor
	Layers        []v1.Descriptor
}

func (s *search) fetchDocument(ctx context.Context, d v1.Descriptor) (*document, error) {
	s.documents++
	if s.documents > maxDocuments {
		return nil, errTooManyDocuments
	}
	doc := new(document)
	data, err := s.fetch(ctx, s.store.Manifest, d)
	if err == nil {
		err = Decode(data, doc)
	}
	switch _, notJSON := errors.AsType[*json.SyntaxError](err); {
	case notJSON:
		return nil, errors.New("its manifest is not JSON; check that the address is a registry's, and that no proxy answers in its place")
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%w: %w", errNotHeld, err)
	case err != nil:
		return nil, fmt.Errorf("manifest %s: %w", d.Digest, err)
	case doc.SchemaVersion == 1:
		return nil, ErrSchema1
	case doc.Config != nil && len(doc.Manifests) > 0:
		return nil, fmt.Errorf("manifest %s is both an index and an image, so runtimes may disagree on what it holds", d.Digest)
	}
	return doc, nil
}

// checkImage tells an image from a signature, attestation, chart or other artifact.
func (doc *document) checkImage() error {
	kind := string(doc.Config.MediaType)
	switch kind {
	case "application/vnd.oci.image.config.v1+json", "application/vnd.docker.container.image.v1+json", "application/octet-stream", "":
		if len(doc.Layers) == 0 || slices.ContainsFunc(doc.Layers, isFileSystem) {
			return nil
		}
		kind = string(doc.Layers[0].MediaType)
	}
	if doc.ArtifactType != "" {
		kind = doc.ArtifactType
	}
	return fmt.Errorf("%w but an artifact of type %.100q", ErrNotImage, kind)
}

func isFileSystem(layer v1.Descriptor) bool { return isTar(layer) || isUnreadable(layer) }

func isTar(layer v1.Descriptor) bool {
	kind := string(layer.MediaType)
	return kind == "" || strings.HasPrefix(kind, "application/vnd.oci.image.layer.") || strings.HasPrefix(kind, "application/vnd.docker.image.rootfs.")
}

// isUnreadable recognises real layers that are no tar streams.
func isUnreadable(layer v1.Descriptor) bool {
	kind := string(layer.MediaType)
	return strings.HasSuffix(kind, "+encrypted") || strings.Contains(kind, "erofs") || strings.Contains(kind, "nydus") || strings.Contains(kind, "squashfs")
}

func checkLayers(layers []v1.Descriptor) error {
	for i, layer := range layers {
		if _, err := DigestOf(layer); err != nil {
			return fmt.Errorf("layer %d: %w", i+1, err)
		}
		if layer.Size < 0 {
			return fmt.Errorf("layer %d is said to have %d bytes", i+1, layer.Size)
		}
		if !isTar(layer) || isUnreadable(layer) {
			return fmt.Errorf("layer %d is of type %.100q, which cannot be read; check a copy with plain, gzip or zstd tar layers", i+1, layer.MediaType)
		}
	}
	return nil
}
