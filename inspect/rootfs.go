package inspect

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/image/layer"
	"github.com/imgcheck/imgcheck/internal/image/manifest"
)

// rootFS is an unpacked root file system: one layer, with no digest and no config.
type rootFS struct {
	dir string
}

func openDir(dir string) (origin, error) {
	info, err := os.Stat(dir)
	switch {
	case err != nil:
		return nil, pathError(dir, err)
	case !info.IsDir():
		return nil, fmt.Errorf("%s is not a folder; for an image archive, leave out dir:", dir) //nolint:staticcheck // the colon is part of the prefix
	case isLayout(dir) && exists(filepath.Join(dir, ociIndex)):
		return nil, fmt.Errorf("%s is an OCI layout, not a root file system; write oci:%[1]s", dir)
	case isSkopeoDir(dir):
		return nil, fmt.Errorf("%s is in skopeo's dir format, not a root file system; convert it with `skopeo copy dir:%[1]s oci:DIR`", dir)
	}
	return rootFS{dir}, nil
}

func isSkopeoDir(dir string) bool {
	const marker = "Directory Transport Version: 1.1\n"
	version, err := os.Lstat(filepath.Join(dir, "version"))
	return err == nil && version.Size() == int64(len(marker)) && exists(filepath.Join(dir, dockerIndex))
}

func (o rootFS) plan(context.Context, string) (*plan, error) {
	return &plan{
		image: &manifest.Image{Steps: []facts.Layer{{HistoryIndex: -1}}},
		blobs: []*blob{{scan: func(ctx context.Context, budget *layer.Budget) (*layer.Pack, error) {
			return layer.ScanDir(ctx, o.dir, budget)
		}}},
	}, nil
}

func (rootFS) close() error { return nil }
