package inspect

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/opencontainers/go-digest"

	"github.com/imgcheck/imgcheck/internal/image/manifest"
)

// savedImage is an entry of the manifest.json that docker save writes.
type savedImage struct {
	Config   string
	RepoTags []string
	Layers   []string
}

// dockerSave is an image with no registry manifest. Its digest is its config's, which Docker calls its ID.
type dockerSave struct {
	files bundle
	savedImage
}

// selectSaved takes a name, or @N for the image at that place in the list, as skopeo does.
func selectSaved(files bundle, images []savedImage, tag string) (origin, error) {
	var chosen []savedImage
	var names []string
	for i, image := range images {
		position := "@" + strconv.Itoa(i)
		names = append(names, image.RepoTags...)
		if len(image.RepoTags) == 0 {
			names = append(names, position)
		}
		if tag == "" || tag == position || slices.ContainsFunc(image.RepoTags, func(stored string) bool { return sameName(tag, stored) }) {
			chosen = append(chosen, image)
		}
	}
	if len(chosen) == 0 {
		return nil, noSuchTag(tag, names)
	}
	if slices.ContainsFunc(chosen, func(other savedImage) bool { return other.Config != chosen[0].Config }) {
		return nil, severalImages(names)
	}
	return &dockerSave{files, chosen[0]}, nil
}

func (o *dockerSave) plan(context.Context, string) (*plan, error) {
	image, err := o.readConfig()
	if err != nil {
		return nil, fmt.Errorf("config %.200s: %w", o.Config, err)
	}
	p := &plan{image: image}
	for i, file := range o.Layers {
		file = memberName(file)
		want, unpacked := digestInName(file), false
		if want == "" {
			want, err = manifest.DigestOf(v1.Descriptor{Digest: image.DiffIDs[i]})
			if err != nil {
				return nil, err
			}
			unpacked = true
		}
		b, err := o.files.layer(file, want, unpacked)
		if err != nil {
			return nil, layerError(i, len(o.Layers), err)
		}
		p.blobs = append(p.blobs, b)
	}
	return p, image.CheckLinux()
}

func (o *dockerSave) readConfig() (*manifest.Image, error) {
	data, err := readSmall(o.files, memberName(o.Config))
	if err != nil {
		return nil, err
	}
	id := digest.FromBytes(data)
	stated := strings.TrimPrefix(strings.TrimSuffix(path.Base(o.Config), ".json"), "sha256:")
	if digest.SHA256.Validate(stated) == nil && stated != id.Encoded() {
		return nil, fmt.Errorf("it is corrupt: its digest is %s; save the image again", id)
	}
	image, err := manifest.ParseConfig(data, make([]v1.Descriptor, len(o.Layers)))
	if err != nil {
		return nil, err
	}
	if len(image.DiffIDs) != len(o.Layers) {
		return nil, errors.New("it states no digests for the layers, so they cannot be verified; save the image again")
	}
	image.Digest = id.String()
	return image, nil
}

func (o *dockerSave) close() error { return o.files.close() }
