package inspect

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/opencontainers/go-digest"

	"github.com/imgcheck/imgcheck/internal/image/manifest"
	"github.com/imgcheck/imgcheck/internal/image/registry"
)

// remote is a tag or digest in a registry.
type remote struct {
	reader *reader
	pull   *registry.Pull
}

func (r *reader) openRegistry(ctx context.Context, reference string) (origin, error) {
	options := registry.Options{Insecure: r.Insecure, CAFile: r.CAFile, Allowed: r.AllowedRegistries, NoMirrors: r.NoMirrors, Stall: r.StallTimeout}
	ref, err := options.Parse(reference)
	if _, malformed := errors.AsType[*name.ErrBadName](err); malformed {
		return nil, errors.New("it is neither a file nor a valid reference; write registry/repo:tag, with the repository in lower case, or oci:DIR, docker-archive:FILE or dir:ROOTFS")
	}
	if err != nil {
		return nil, err
	}
	pull, err := options.Open(ctx, ref)
	if err != nil {
		return nil, hintLocalImage(ref, reference, err)
	}
	return &remote{r, pull}, nil
}

// hintLocalImage guesses that a bare name is that of an image which was built and not pushed.
func hintLocalImage(ref name.Reference, reference string, err error) error {
	if ref.Context().RegistryStr() != name.DefaultRegistry {
		return err
	}
	return fmt.Errorf("%w. If the image is only in Docker's local store, use `docker save %s | imgcheck -`", err, reference)
}

func (o *remote) plan(ctx context.Context, platform string) (*plan, error) {
	image, err := manifest.Resolve(ctx, o.pull, []v1.Descriptor{o.pull.Root}, platform, o.reader.Limits.IndexDepth)
	if err != nil {
		return nil, err
	}
	p := &plan{image: image}
	for _, d := range image.Layers {
		p.blobs = append(p.blobs, &blob{
			digest: digest.Digest(d.Digest.String()), size: d.Size,
			open: func(ctx context.Context) (io.ReadCloser, error) { return o.pull.Blob(ctx, d) },
		})
	}
	return p, nil
}

func (o *remote) close() error {
	o.pull.Close()
	return nil
}
