package inspect

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/opencontainers/go-digest"

	"github.com/imgcheck/imgcheck/internal/image/layer"
	"github.com/imgcheck/imgcheck/internal/image/manifest"
)

// The files that list a bundle's images. Docker 25 and later write both.
const (
	ociIndex    = "index.json"
	dockerIndex = "manifest.json"
)

// A bundle is the files of an OCI layout or of docker save: in a folder, in an
// archive, or gone by in a stream. Names are clean and relative. An absent one
// gives [fs.ErrNotExist].
type bundle interface {
	open(name string) (io.ReadCloser, error)
	// layer returns the blob of a file that should have the given digest.
	layer(name string, want digest.Digest, unpacked bool) (*blob, error)
	close() error
}

func missing(name string) error { return fmt.Errorf("%.200s: %w", name, fs.ErrNotExist) }

// openBundle takes over files, even if it fails.
func (r *reader) openBundle(files bundle, tag string) (o origin, err error) {
	defer func() {
		if err != nil {
			files.close()
		}
	}()
	var index struct{ Manifests []v1.Descriptor }
	ociErr := readJSON(files, ociIndex, &index)
	if ociErr != nil && !errors.Is(ociErr, fs.ErrNotExist) {
		return nil, ociErr
	}
	var saved []savedImage
	err = readJSON(files, dockerIndex, &saved)
	var noSuchTag error
	if len(index.Manifests) > 0 {
		var roots []v1.Descriptor
		roots, noSuchTag = selectRoots(index.Manifests, tag)
		// Of the images that are saved by digest or ID, Docker puts only the first in index.json.
		leavesSomeOut := tag == "" && len(saved) > len(roots)
		switch {
		case noSuchTag == nil && leavesSomeOut:
			return selectSaved(files, saved, tag)
		case noSuchTag == nil:
			return &layout{files, roots, r.Limits.IndexDepth}, nil
		}
	}
	askDockersList := noSuchTag == nil || tag != ""
	if err == nil && len(saved) > 0 && askDockersList {
		return selectSaved(files, saved, tag)
	}
	switch {
	case noSuchTag != nil:
		return nil, noSuchTag
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, err
	case err == nil || ociErr == nil:
		return nil, errors.New("it lists no image; build or save it again")
	}
	return nil, fmt.Errorf("it has neither %s nor %s, so it is no image archive. Write one with `docker save`; "+
		"what `docker export` writes must be unpacked, and named as dir:ROOTFS", ociIndex, dockerIndex)
}

func readSmall(files bundle, name string) ([]byte, error) {
	file, err := files.open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, manifest.MaxSize+1))
	if len(data) > manifest.MaxSize {
		return nil, fmt.Errorf("%.200s is larger than %s, far more than any real one", name, layer.FormatSize(manifest.MaxSize))
	}
	return data, err
}

func readJSON[T any](files bundle, name string, into *T) error {
	data, err := readSmall(files, name)
	if err != nil {
		return err
	}
	if err := manifest.Decode(data, into); err != nil {
		return fmt.Errorf("%s is damaged (%w); build or save the image again", name, err)
	}
	return nil
}

// memberName makes a name relative, so that it cannot leave its bundle.
func memberName(name string) string { return path.Clean("/" + name)[1:] }

func blobName(d digest.Digest) string { return path.Join("blobs", d.Algorithm().String(), d.Encoded()) }

// digestInName returns the digest that a name of the form blobs/ALGORITHM/HEX states, or "".
func digestInName(name string) digest.Digest {
	rest, ok := strings.CutPrefix(name, "blobs/")
	if d, err := digest.Parse(strings.Replace(rest, "/", ":", 1)); ok && err == nil {
		return d
	}
	return ""
}

// folder is a bundle on disk. Its blobs may be links to a shared store.
type folder string

func (f folder) stat(name string) (file string, size int64, err error) {
	local, err := filepath.Localize(name)
	if err != nil {
		return "", 0, missing(name)
	}
	file = filepath.Join(string(f), local)
	info, err := os.Stat(file)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", 0, missing(name)
	case err != nil:
		return "", 0, err
	case !info.Mode().IsRegular(): // opening a pipe would block
		return "", 0, fmt.Errorf("%s is not a regular file", file)
	}
	return file, info.Size(), nil
}

func (f folder) open(name string) (io.ReadCloser, error) {
	file, _, err := f.stat(name)
	if err != nil {
		return nil, err
	}
	return os.Open(file)
}

func (f folder) layer(name string, want digest.Digest, unpacked bool) (*blob, error) {
	_, size, err := f.stat(name)
	return &blob{digest: want, unpacked: unpacked, size: size, open: func(context.Context) (io.ReadCloser, error) { return f.open(name) }}, err
}

func (folder) close() error { return nil }
