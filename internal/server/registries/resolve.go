package registries

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/imgcheck/imgcheck/inspect"
	"github.com/imgcheck/imgcheck/internal/image/manifest"
	"github.com/imgcheck/imgcheck/internal/server/sender"
)

// Content is what a registry holds under a digest. It is stored, so that another fleet can be planned without asking again.
type Content struct {
	Digest string `json:"digest"`
	// Manifests has the digest that each platform would run. The platform "" is that of a host that names none.
	Manifests map[string]string `json:"manifests"`
	// Part says that this may be one platform of an index yet to come, and so owes nothing to other platforms.
	Part bool `json:"part,omitempty"`
}

// For returns the digest to judge on a platform, and whether the platform has a claim on the image at all.
func (c *Content) For(platform string) (digest string, applies bool) {
	digest, ok := c.Manifests[platform]
	return cmp.Or(digest, c.Digest), ok || !c.Part
}

// Digests returns the digest itself and those beneath it.
func (c *Content) Digests() []string {
	return slices.Compact(slices.Sorted(slices.Values(append(slices.Collect(maps.Values(c.Manifests)), c.Digest))))
}

// indexPlatforms are looked up in every index. A host of any other is judged all the same, through the index's own digest.
var indexPlatforms = []string{"linux/amd64", "linux/arm64"}

// Resolve finds out what was pushed, and returns it with its true tag. It gives [ErrNotImage] for a signature or other artifact.
func (c *Client) Resolve(ctx context.Context, push sender.Push, mayBePart bool) (*Content, string, error) {
	ref, err := c.access.Parse(push.Name())
	if err != nil {
		return nil, "", err
	}
	client, err := c.access.Connect(ctx, ref.Context())
	if err != nil {
		return nil, "", err
	}
	defer client.Close()
	root, err := client.Root(ctx, cmp.Or(push.Digest, push.Tag))
	if Absent(err) && push.TagLowered {
		if tag := c.trueTag(ctx, ref.Context(), push.Tag); tag != "" {
			push.Tag = tag
			root, err = client.Root(ctx, tag)
		}
	}
	if err != nil {
		return nil, "", err
	}
	// The choice among platforms is the one that the check will make. An image that comes back
	// with an error is one that cannot be checked, which is for the check to say.
	store := newRememberingStore(client)
	choose := func(platform string) (*manifest.Image, error) {
		return manifest.Resolve(ctx, store, []v1.Descriptor{root}, platform, cmp.Or(c.inspect.Limits.IndexDepth, inspect.DefaultLimits().IndexDepth))
	}
	image, err := choose("")
	if image == nil {
		return nil, "", err
	}
	content := &Content{Digest: root.Digest.String(), Manifests: map[string]string{}}
	if image.Digest == content.Digest {
		content.Part = mayBePart
		if image.Platform.OS == "linux" {
			content.Manifests[""], content.Manifests["linux/"+image.Platform.Arch] = image.Digest, image.Digest
		}
		return content, push.Tag, nil
	}
	content.Manifests[""] = image.Digest
	for _, platform := range indexPlatforms {
		if image, err := choose(platform); image != nil {
			content.Manifests[platform] = image.Digest
		} else if Passing(err) || errors.Is(err, context.Canceled) {
			return nil, "", err
		}
	}
	// Which variant runs, if any, depends on the host's processor. Only a check of the index itself can choose.
	best, err := choose("linux/amd64/v4")
	if best == nil && (Passing(err) || errors.Is(err, context.Canceled)) {
		return nil, "", err
	}
	hasVariants := best != nil && (best.Platform.Variant != "" || best.Digest != content.Manifests["linux/amd64"])
	if hasVariants {
		delete(content.Manifests, "")
		delete(content.Manifests, "linux/amd64")
	}
	return content, push.Tag, nil
}

// trueTag returns the tag that differs from lowered only in letter case, or "" if it finds none.
func (c *Client) trueTag(ctx context.Context, repository name.Repository, lowered string) string {
	options, err := c.access.Remote(ctx, repository)
	if err != nil {
		return ""
	}
	tags, _ := remote.List(repository, options...) // the caller reports the tag as not found
	if i := slices.IndexFunc(tags, func(tag string) bool { return strings.ToLower(tag) == lowered }); i >= 0 {
		return tags[i]
	}
	return ""
}
