package inspect

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/opencontainers/go-digest"

	"github.com/imgcheck/imgcheck/internal/image/manifest"
)

// layout is one tag of an OCI image layout.
type layout struct {
	files      bundle
	roots      []v1.Descriptor
	indexDepth int
}

// Annotations that name an entry of index.json.
const (
	tagAnnotation      = "org.opencontainers.image.ref.name"
	fullNameAnnotation = "io.containerd.image.name"
)

// selectRoots returns the entries of index.json that make up one image, perhaps for several platforms.
func selectRoots(entries []v1.Descriptor, tag string) ([]v1.Descriptor, error) {
	var roots []v1.Descriptor
	var names []string
	for _, d := range entries {
		if manifest.IsAttachment(d) {
			continue
		}
		short, full := d.Annotations[tagAnnotation], d.Annotations[fullNameAnnotation]
		if short == "" && full == "" && d.ArtifactType != "" && !strings.Contains(d.ArtifactType, "image") {
			continue // a signature or report that refers to an image here
		}
		names = append(names, cmp.Or(full, short, "@"+d.Digest.String()))
		if tag == "" || tag == short || tag == "@"+d.Digest.String() || sameName(tag, cmp.Or(full, short)) {
			roots = append(roots, d)
		}
	}
	if len(roots) == 0 {
		return nil, noSuchTag(tag, names)
	}
	// Tools that add to a layout leave earlier builds in it, which are no other platforms.
	platforms := make(map[string]v1.Hash)
	for _, d := range roots {
		sameTag := d.Annotations[tagAnnotation] == roots[0].Annotations[tagAnnotation] && d.Annotations[fullNameAnnotation] == roots[0].Annotations[fullNameAnnotation]
		var platform string
		if d.Platform != nil {
			platform = d.Platform.String()
		}
		if other, taken := platforms[platform]; d.Digest != roots[0].Digest && (!sameTag || taken && other != d.Digest) {
			return nil, severalImages(names)
		}
		platforms[platform] = d.Digest
	}
	return slices.CompactFunc(roots, func(a, b v1.Descriptor) bool { return a.Digest == b.Digest }), nil
}

// sameName reports whether wanted names a stored image: in full, in Docker's short form, or by its tag alone.
func sameName(wanted, stored string) bool {
	s, err := name.NewTag(stored)
	if err != nil || !strings.Contains(stored, ":") {
		return false
	}
	w, err := name.NewTag(wanted)
	return wanted == s.TagStr() || err == nil && w.Name() == s.Name()
}

func noSuchTag(tag string, names []string) error {
	if len(names) == 0 {
		return fmt.Errorf("%w: its index lists none", ErrNotImage)
	}
	return fmt.Errorf("tag %q not found; it holds %s", tag, listNames(names))
}

func severalImages(names []string) error {
	return fmt.Errorf("it holds several images; add a colon and one of these to the path: %s", listNames(names))
}

func listNames(names []string) string {
	const most = 20
	slices.Sort(names)
	names = slices.Compact(names)
	list := fmt.Sprintf("%.2000s", strings.Join(names[:min(len(names), most)], ", "))
	if len(names) > most {
		list += fmt.Sprintf(" and %d more", len(names)-most)
	}
	return list
}

// Manifest implements [manifest.Store].
func (o *layout) Manifest(ctx context.Context, d v1.Descriptor) (io.ReadCloser, error) {
	return o.Blob(ctx, d)
}

// Blob implements [manifest.Store].
func (o *layout) Blob(_ context.Context, d v1.Descriptor) (io.ReadCloser, error) {
	return o.files.open(blobName(digest.Digest(d.Digest.String())))
}

func (o *layout) plan(ctx context.Context, platform string) (*plan, error) {
	image, err := manifest.Resolve(ctx, o, o.roots, platform, o.indexDepth)
	if err != nil {
		return nil, err
	}
	p := &plan{image: image}
	for i, d := range image.Layers {
		want := digest.Digest(d.Digest.String())
		b, err := o.files.layer(blobName(want), want, false)
		if err == nil && b.size != d.Size {
			err = fmt.Errorf("%s is corrupt: it has %d bytes, not the stated %d", blobName(want), b.size, d.Size)
		}
		if err != nil {
			return nil, layerError(i, len(image.Layers), err)
		}
		p.blobs = append(p.blobs, b)
	}
	return p, nil
}

func layerError(index, layers int, err error) error {
	return fmt.Errorf("layer %d of %d: %w; copy or save the image again", index+1, layers, err)
}

func (o *layout) close() error { return o.files.close() }
