package manifest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/imgcheck/imgcheck/internal/image/layer"
)

// These bound the manifests and configs that are fetched to list an image's platforms.
const (
	maxDocuments     = 256
	maxDocumentBytes = 2 * MaxSize
)

var errTooManyDocuments = fmt.Errorf("%w: its indexes lead to more than %d manifests, or %s of them; name one image by its digest",
	layer.ErrLimit, maxDocuments, layer.FormatSize(maxDocumentBytes))

// Resolve returns the image for a platform among roots and the indexes beneath
// them, to a depth of maxNesting. With no platform it prefers linux/amd64.
//
// A lone image is returned whatever its platform, as runtimes do: it is pulled,
// and then fails to start. An index without the platform gives [ErrNoPlatform].
// An image that was found but cannot be checked is returned together with the error.
func Resolve(ctx context.Context, store Store, roots []v1.Descriptor, platform string, maxNesting int) (*Image, error) {
	want, err := ParsePlatform(cmp.Or(platform, "linux/amd64"))
	if err != nil {
		return nil, err
	}
	s := search{store: store, maxNesting: maxNesting}
	if err := s.collect(ctx, roots, 0); err != nil {
		return nil, err
	}
	if len(s.found) == 0 {
		return nil, cmp.Or(s.passedOver, fmt.Errorf("%w: its index lists none", ErrNotImage))
	}

	anyWillDo := platform == "" || len(s.found) == 1 && !s.found[0].inIndex
	slices.SortStableFunc(s.found, func(a, b candidate) int { return cmp.Compare(distance(a.platform, want), distance(b.platform, want)) })
	var absent error
	notHeld := s.notHeld
	for _, c := range s.found {
		if !anyWillDo && distance(c.platform, want) >= otherArchitecture {
			break
		}
		image, err := c.image, error(nil)
		if image == nil {
			image, err = s.fetchImage(ctx, c.descriptor)
		}
		if errors.Is(err, errNotHeld) {
			notHeld = append(notHeld, c.platform.String())
		}
		if errors.Is(err, errNotHeld) || errors.Is(err, ErrNotImage) {
			absent = cmp.Or(absent, fmt.Errorf("the image for %s: %w", c.platform, err))
			continue
		}
		if err != nil {
			return nil, err
		}
		if err := errors.Join(image.CheckLinux(), checkLayers(image.Layers)); err != nil {
			return image, err
		}
		if len(notHeld) > 0 && distance(c.platform, want) > 0 {
			image.NotChecked = []string{fmt.Sprintf("the image for %.200s, which the index lists but does not hold; the one for %s was checked",
				strings.Join(notHeld, ", "), c.platform)}
		}
		if c.inIndex || len(s.found) > 1 {
			// Runtimes go by the index. Builders often leave the variant out of the config.
			image.Platform, image.Variants = c.platform, s.variantsOf(c.platform)
		}
		return image, image.CheckLinux()
	}
	if absent != nil {
		return nil, absent
	}
	var there []string
	for _, c := range s.found {
		there = append(there, c.platform.String())
	}
	slices.Sort(there)
	return nil, fmt.Errorf("%w %s: there is only %.500s; build it for that platform, or pick one of these with --platform",
		ErrNoPlatform, want, strings.Join(slices.Compact(there), ", "))
}

// variantsOf lists the platforms found that have p's system and architecture, the lowest variant first.
func (s *search) variantsOf(p Platform) []string {
	var platforms []Platform
	for _, c := range s.found {
		if c.platform.OS == p.OS && c.platform.Arch == p.Arch {
			platforms = append(platforms, c.platform)
		}
	}
	slices.SortFunc(platforms, func(a, b Platform) int { return cmp.Compare(a.level(), b.level()) })
	var names []string
	for _, platform := range slices.Compact(platforms) {
		names = append(names, platform.String())
	}
	return names
}

type candidate struct {
	descriptor v1.Descriptor
	platform   Platform
	inIndex    bool
	image      *Image // if it had to be fetched to learn the platform
}

type search struct {
	store      Store
	maxNesting int
	documents  int
	bytes      int64
	found      []candidate
	notHeld    []string // entries that state no platform
	passedOver error    // why the first entry that is no candidate is none
}

func (s *search) collect(ctx context.Context, entries []v1.Descriptor, depth int) error {
	for _, d := range entries {
		if IsAttachment(d) {
			continue
		}
		if p := d.Platform; p != nil && p.Architecture != "" && d.MediaType.IsImage() {
			s.found = append(s.found, candidate{descriptor: d, platform: normalize(p.OS, p.Architecture, p.Variant), inIndex: depth > 0})
			continue
		}
		unknownType := d.MediaType != "" && !d.MediaType.IsImage() && !d.MediaType.IsIndex()
		if depth > 0 && unknownType {
			continue // the specification says to ignore unknown types
		}
		err := s.open(ctx, d, depth)
		if errors.Is(err, errNotHeld) {
			s.notHeld = append(s.notHeld, d.Digest.String())
		}
		if errors.Is(err, errNotHeld) || errors.Is(err, ErrNotImage) {
			s.passedOver = cmp.Or(s.passedOver, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// open looks into an entry that is an index, or states no platform.
func (s *search) open(ctx context.Context, d v1.Descriptor, depth int) error {
	doc, err := s.fetchDocument(ctx, d)
	if err != nil {
		return err
	}
	if doc.Config == nil {
		if depth >= s.maxNesting {
			return layer.LimitError("max-index-depth", "indexes are nested more than %d deep", s.maxNesting)
		}
		return s.collect(ctx, doc.Manifests, depth+1)
	}
	image, err := s.imageOf(ctx, d, doc)
	if err == nil {
		s.found = append(s.found, candidate{descriptor: d, platform: image.Platform, inIndex: depth > 0, image: image})
	}
	return err
}

func (s *search) fetchImage(ctx context.Context, d v1.Descriptor) (*Image, error) {
	doc, err := s.fetchDocument(ctx, d)
	if err != nil {
		return nil, err
	}
	if doc.Config == nil {
		return nil, fmt.Errorf("manifest %s is listed as an image, but has no config", d.Digest)
	}
	return s.imageOf(ctx, d, doc)
}

func (s *search) imageOf(ctx context.Context, d v1.Descriptor, doc *document) (*Image, error) {
	if err := doc.checkImage(); err != nil {
		return nil, err
	}
	data, err := s.fetch(ctx, s.store.Blob, *doc.Config)
	if err != nil {
		return nil, fmt.Errorf("config %s: %w", doc.Config.Digest, err)
	}
	image, err := ParseConfig(data, doc.Layers)
	if err != nil {
		return nil, fmt.Errorf("config %s: %w", doc.Config.Digest, err)
	}
	image.Digest = d.Digest.String()
	return image, nil
}

// IsAttachment reports whether an index's entry is an attestation, a signature or the like.
func IsAttachment(d v1.Descriptor) bool {
	return d.Annotations["vnd.docker.reference.type"] != "" || d.Annotations["io.containerd.manifest.subject"] != "" ||
		d.Platform != nil && d.Platform.OS == "unknown"
}
