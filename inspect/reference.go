package inspect

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// An origin is a registry, layout, archive or folder, narrowed to one tag.
type origin interface {
	plan(ctx context.Context, platform string) (*plan, error)
	close() error
}

// locate decides what kind of reference it was given, and opens it.
func (r *reader) locate(ctx context.Context, reference string) (origin, error) {
	if strings.TrimSpace(reference) == "" {
		return nil, errors.New("the reference is empty; name an image such as registry/repo:tag")
	}
	if remote, ok := strings.CutPrefix(reference, "docker://"); ok || len(r.AllowedRegistries) > 0 {
		return r.openRegistry(ctx, remote)
	}
	if reference == "-" {
		return r.openStdin(ctx, "")
	}

	scheme, rest, _ := strings.Cut(reference, ":")
	// oci:5000/app is on a registry named oci.
	if !startsWithPort.MatchString(rest) || exists(rest) {
		switch scheme {
		case "dir":
			return openDir(rest)
		case "oci", "oci-archive", "docker-archive":
			path, tag := splitTag(rest)
			if path == "-" {
				return r.openStdin(ctx, tag)
			}
			return r.openPath(ctx, path, tag)
		case "docker-daemon", "containers-storage":
			return nil, fmt.Errorf("a local image store cannot be read directly; use `docker save %s | imgcheck -`, or podman save", rest)
		case "http", "https":
			return nil, errors.New("a reference has no http:// or https://; write registry/repo:tag")
		}
	}

	// A folder that happens to be named like an image, such as ./nginx, does not hide that image.
	path, tag := splitTag(reference)
	info, statErr := os.Stat(path)
	isFile, isDir := statErr == nil && !info.IsDir(), statErr == nil && info.IsDir()
	if looksLikePath(path) || isLayout(path) || isFile && tag == "" {
		return r.openPath(ctx, path, tag)
	}
	if exists(filepath.Join(reference, "etc")) && exists(filepath.Join(reference, "usr")) {
		return nil, notALayout(reference)
	}
	o, err := r.openRegistry(ctx, reference)
	if err != nil && isDir {
		err = fmt.Errorf("%w. It was taken for an image's name, since %w", err, notALayout(path))
	}
	return o, err
}

var (
	startsWithPort = regexp.MustCompile(`^\d+/`)
	archiveName    = regexp.MustCompile(`\.(tar|tgz|tar\.gz|tar\.zst)$`)
	userInfo       = regexp.MustCompile(`^(\w+://)?[^/@:]+:[^/@]+@([^/:]+(:\d+)?/)`)
)

// withoutPassword covers the mistake of writing user:password@registry/repo.
func withoutPassword(reference string) string {
	return userInfo.ReplaceAllString(reference, "$1***@$2")
}

func looksLikePath(s string) bool {
	return filepath.IsAbs(s) || strings.HasPrefix(s, "/") || strings.HasPrefix(s, ".") || strings.HasPrefix(s, "~") || archiveName.MatchString(s)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// splitTag splits PATH[:TAG], where both may hold colons, at the first place that gives a path which exists.
func splitTag(s string) (path, tag string) {
	if _, err := os.Stat(s); err == nil {
		return s, ""
	}
	path = s
	for i := len(filepath.VolumeName(s)); i < len(s); i++ {
		if s[i] != ':' {
			continue
		}
		if exists(s[:i]) {
			return s[:i], s[i+1:]
		}
		if path == s {
			path, tag = s[:i], s[i+1:]
		}
	}
	return path, tag
}

func isLayout(dir string) bool {
	for _, name := range []string{"oci-layout", "repositories"} {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return true
		}
	}
	return false
}

func notALayout(dir string) error {
	return fmt.Errorf("%s is a folder, but no OCI layout: it has no %s. For an unpacked root file system, write dir:%[1]s", dir, ociIndex)
}

// openPath goes by what is there, whichever prefix named it.
func (r *reader) openPath(ctx context.Context, path, tag string) (origin, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, pathError(path, err)
	}
	if !info.IsDir() {
		return r.openArchive(ctx, path, tag)
	}
	if !exists(filepath.Join(path, ociIndex)) && !exists(filepath.Join(path, dockerIndex)) {
		return nil, notALayout(path)
	}
	return r.openBundle(folder(path), tag)
}

func pathError(path string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%q: %w; check the path", path, fs.ErrNotExist)
	}
	return err
}
