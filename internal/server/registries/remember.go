package registries

import (
	"bytes"
	"context"
	"io"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/imgcheck/imgcheck/internal/image/manifest"
)

// rememberingStore fetches a manifest or config once, however many platforms lead to it. Registries ration those requests.
type rememberingStore struct {
	store manifest.Store
	seen  map[v1.Hash][]byte
}

// These are above what a real index needs, and bound what a hostile one can make the store hold.
const (
	maxRememberedSize  = 256 << 10
	maxRememberedCount = 32
)

func newRememberingStore(store manifest.Store) rememberingStore {
	return rememberingStore{store, map[v1.Hash][]byte{}}
}

func (s rememberingStore) Manifest(ctx context.Context, d v1.Descriptor) (io.ReadCloser, error) {
	return s.fetch(ctx, s.store.Manifest, d)
}

func (s rememberingStore) Blob(ctx context.Context, d v1.Descriptor) (io.ReadCloser, error) {
	return s.fetch(ctx, s.store.Blob, d)
}

func (s rememberingStore) fetch(ctx context.Context, open func(context.Context, v1.Descriptor) (io.ReadCloser, error), d v1.Descriptor) (io.ReadCloser, error) {
	if d.Size > maxRememberedSize || (s.seen[d.Digest] == nil && len(s.seen) >= maxRememberedCount) {
		return open(ctx, d)
	}
	if s.seen[d.Digest] == nil {
		body, err := open(ctx, d)
		if err != nil {
			return nil, err
		}
		defer body.Close()
		data, err := io.ReadAll(io.LimitReader(body, maxRememberedSize+1))
		if err != nil {
			return nil, err
		}
		s.seen[d.Digest] = data
	}
	return io.NopCloser(bytes.NewReader(s.seen[d.Digest])), nil
}
