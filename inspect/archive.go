package inspect

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"os"
	"path"

	"github.com/opencontainers/go-digest"

	"github.com/imgcheck/imgcheck/internal/image/layer"
)

// maxMembers bounds an archive's own files. An image has three or four for each layer.
const maxMembers = 1 << 16

// members is an archive's files by name. Docker stores a repeated layer as a link.
type members[T any] struct {
	files map[string]T
	links map[string]string
}

// readMembers calls read for each regular file of a tar stream.
func readMembers[T any](ctx context.Context, stream io.Reader, read func(name string, size int64, content io.Reader) (T, error)) (members[T], error) {
	m := members[T]{make(map[string]T), make(map[string]string)}
	archive := tar.NewReader(stream)
	for count := 0; ctx.Err() == nil; count++ {
		h, err := archive.Next()
		switch {
		case err == io.EOF && count == 0: //nolint:errorlint // a wrapped EOF is a broken connection, not the end
			return m, errors.New("it is empty; check that the command which writes it succeeded")
		case err == io.EOF: //nolint:errorlint // a wrapped EOF is a broken connection, not the end
			return m, nil
		case err != nil && !errors.Is(err, tar.ErrInsecurePath):
			return m, archiveError(err, count)
		case count == maxMembers || len(h.Name)+len(h.Linkname) > 4096:
			return m, errors.New("it has too many files, or too long names, to be an image archive; an unpacked root is named as dir:ROOTFS")
		}
		name := memberName(h.Name)
		delete(m.links, name)
		switch h.Typeflag {
		case tar.TypeReg:
			m.files[name], err = read(name, h.Size, archive)
			if err != nil {
				return m, archiveError(err, count+1)
			}
		case tar.TypeSymlink:
			m.links[name] = memberName(path.Join(path.Dir(name), h.Linkname))
		case tar.TypeLink:
			m.links[name] = memberName(h.Linkname)
		}
	}
	return m, context.Cause(ctx)
}

func archiveError(err error, membersRead int) error {
	cutShort := errors.Is(err, io.ErrUnexpectedEOF)
	switch {
	case membersRead == 0 && (cutShort || errors.Is(err, tar.ErrHeader)):
		return errors.New("it is not a tar archive; write one with `docker save`, or with buildx's --output type=oci")
	case cutShort:
		return errors.New("the archive is truncated; save it again, and check for a full disk")
	case errors.Is(err, tar.ErrHeader):
		return errors.New("the archive is corrupt; save it again")
	}
	return err
}

func (m members[T]) find(name string) (file T, err error) {
	for range 8 {
		target, isLink := m.links[name]
		if !isLink {
			break
		}
		name = target
	}
	file, ok := m.files[name]
	if !ok {
		return file, missing(name)
	}
	return file, nil
}

// archive is a plain tar file, whose layers can be read in parallel, or not at all.
type archive struct {
	file *os.File
	members[span]
}

type span struct{ offset, size int64 }

// openArchive reads a file in place if it can, and else as a stream.
func (r *reader) openArchive(ctx context.Context, name, tag string) (origin, error) {
	file, err := openInterruptibly(ctx, name)
	if err != nil {
		return nil, err
	}
	head := make([]byte, 16)
	n, _ := file.ReadAt(head, 0)
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || layer.Sniff(head[:n]) != layer.Plain {
		defer file.Close()
		return r.openStream(ctx, file, tag)
	}
	whole := io.NewSectionReader(file, 0, info.Size())
	index, err := readMembers(ctx, whole, func(_ string, size int64, _ io.Reader) (span, error) {
		offset, err := whole.Seek(0, io.SeekCurrent)
		return span{offset, size}, err
	})
	if err != nil {
		file.Close()
		return nil, err
	}
	return r.openBundle(&archive{file, index}, tag)
}

// openInterruptibly gives up on a named pipe that nobody writes to when ctx ends.
func openInterruptibly(ctx context.Context, name string) (*os.File, error) {
	type result struct {
		file *os.File
		err  error
	}
	opened := make(chan result, 1)
	go func() {
		file, err := os.Open(name)
		opened <- result{file, err}
	}()
	select {
	case r := <-opened:
		return r.file, r.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (a *archive) open(name string) (io.ReadCloser, error) {
	s, err := a.find(name)
	return io.NopCloser(io.NewSectionReader(a.file, s.offset, s.size)), err
}

func (a *archive) layer(name string, want digest.Digest, unpacked bool) (*blob, error) {
	s, err := a.find(name)
	return &blob{digest: want, unpacked: unpacked, size: s.size, open: func(context.Context) (io.ReadCloser, error) { return a.open(name) }}, err
}

func (a *archive) close() error { return a.file.Close() }
