package layer

import (
	"archive/tar"
	"compress/flate"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// Stream is a layer's bytes, compressed or not.
type Stream struct {
	// Body is read to its end. Its Read must return once Scan's context ends or Interrupt is called.
	Body      io.Reader
	Interrupt func() // may be nil
	Size      int64
	// Raw and Unpacked, where set, are written the bytes before and after
	// decompression, for digests.
	Raw, Unpacked io.Writer
}

// How far each stage may run ahead of the next, in chunks. The last is deep so
// that inflating goes on while a large library's symbols are sorted.
const (
	rawDepth      = 8
	unpackedDepth = 48
)

// ErrCorrupt is wrapped by the error for bytes that are not a sound layer.
var ErrCorrupt = errors.New("it is corrupt")

// Scan reads a layer. Reading, hashing, decompressing, scanning the tar stream and
// reducing small files each run in goroutines of their own, which end before it returns.
func Scan(ctx context.Context, s Stream, budget *Budget) (*Pack, error) {
	if s.Size > budget.limits.UnpackedBytes { // else endless padding could be sent, which unpacks to nothing
		return nil, budget.unpackedError()
	}
	ctx, cancel := context.WithCancel(ctx)
	var stages sync.WaitGroup
	defer func() {
		cancel()
		if s.Interrupt != nil {
			s.Interrupt()
		}
		stages.Wait()
	}()
	observe := func(from *pipe, observer io.Writer) *pipe {
		if observer == nil {
			return from
		}
		to := newPipe(ctx, rawDepth)
		stages.Go(func() { to.relay(from, observer) })
		return to
	}

	source := newPipe(ctx, rawDepth)
	stages.Go(func() { source.fill(s.Body) })
	raw := observe(source, s.Raw)

	unpacked := newPipe(ctx, unpackedDepth)
	b := newBuilder(ctx, budget)
	stored := tallied(raw, &b.received) // here, behind all that reads ahead
	stages.Go(func() {
		head, err := raw.peek()
		if err != nil {
			unpacked.end(err) // at io.EOF too: no bytes make an empty layer
			return
		}
		unpacked.decompress(Sniff(head), stored)
	})
	return b.finish(b.readTar(observe(unpacked, s.Unpacked)))
}

// decompress fills p from raw. A failure of raw itself passes through unchanged.
func (p *pipe) decompress(c Compression, raw io.Reader) {
	source := &watchedReader{r: raw}
	z, err := c.open(source)
	if err != nil {
		p.end(source.blame(err))
		return
	}
	defer z.Close()
	p.fill(source.blaming(z))
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// watchedReader tells a failure to get bytes from a fault in them.
type watchedReader struct {
	r   io.Reader
	mu  sync.Mutex // zstd reads ahead in a goroutine
	err error
}

func (w *watchedReader) Read(p []byte) (int, error) {
	n, err := w.r.Read(p)
	if err != nil && err != io.EOF {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.err = err
	}
	return n, err
}

// blaming passes the failures of a decoder that reads from w through blame.
func (w *watchedReader) blaming(decoder io.Reader) io.Reader {
	return readerFunc(func(p []byte) (int, error) {
		n, err := decoder.Read(p)
		if err != nil && err != io.EOF { //nolint:errorlint // a wrapped EOF is a broken connection, not the end
			err = w.blame(err)
		}
		return n, err
	})
}

// blame returns the source's failure if it had one, and else err as damage.
func (w *watchedReader) blame(err error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err != nil {
		return w.err
	}
	_, badDeflate := errors.AsType[flate.CorruptInputError](err)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("%w: it ends too soon", ErrCorrupt)
	case errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return fmt.Errorf("its zstd stream needs a window of more than %s; compress it with --long=27 at most", FormatSize(maxZstdWindow))
	case errors.Is(err, errUnsupported):
		return err
	case errors.Is(err, tar.ErrHeader):
		return fmt.Errorf("%w: it is not a sound tar archive", ErrCorrupt)
	case badDeflate || errors.Is(err, gzip.ErrChecksum) || errors.Is(err, gzip.ErrHeader):
		return fmt.Errorf("%w: its gzip stream is damaged (%w)", ErrCorrupt, err)
	}
	return fmt.Errorf("%w: %w", ErrCorrupt, err)
}

// readTar reads stream to its very end, since checksums and digests are settled only there.
func (b *builder) readTar(stream io.Reader) error {
	// Files are charged by their stated size before they are read. This charges
	// what else there is: headers, and any bytes after the archive's end.
	var seen int64
	source := &watchedReader{r: counted(stream, func(n int64) error {
		seen += n
		if seen > b.pack.unpacked {
			return b.grow(seen - b.pack.unpacked)
		}
		return nil
	})}
	archive := tar.NewReader(source)
	content := source.blaming(archive)
	for {
		header, err := archive.Next()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a broken connection, not the end
			_, err = io.Copy(io.Discard, source)
			return err
		}
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) { // no path leaves the root here
			return source.blame(err)
		}
		if err := b.addMember(header, content); err != nil {
			return err
		}
	}
}

const (
	whiteoutPrefix = ".wh."
	opaqueMarker   = ".wh..wh..opq"
)

func (b *builder) addMember(h *tar.Header, content io.Reader) error {
	if h.Typeflag == tar.TypeXGlobalHeader {
		return nil
	}
	e := entry{path: path.Clean("/" + h.Name), uid: uint32(h.Uid), gid: uint32(h.Gid)}
	dir, base := path.Split(e.path)
	if base == opaqueMarker {
		return b.add(entry{path: path.Clean(dir), action: opaque}, nil)
	}
	if hidden, ok := strings.CutPrefix(base, whiteoutPrefix); ok {
		if hidden == "" || hidden == "." || hidden == ".." {
			return fmt.Errorf("%w: the whiteout %.200q names no file", ErrCorrupt, h.Name)
		}
		return b.add(entry{path: dir + hidden, action: whiteout}, nil)
	}

	// The type comes from the flag alone: stray type bits in the mode mean nothing to a runtime.
	e.mode = (&tar.Header{Typeflag: h.Typeflag, Mode: h.Mode & 0o7777}).FileInfo().Mode()
	switch h.Typeflag {
	case tar.TypeReg, tar.TypeCont, tar.TypeGNUSparse:
		e.size = h.Size
		return b.add(e, content)
	case tar.TypeLink:
		e.action, e.link = hardLink, path.Clean("/"+h.Linkname)
	case tar.TypeSymlink:
		e.link = strings.Clone(h.Linkname) // not a part of a large PAX header
		e.size = int64(len(e.link))
	case tar.TypeDir, tar.TypeChar, tar.TypeBlock, tar.TypeFifo:
	default:
		return fmt.Errorf("%w: %.200q is of the unknown tar type %q", ErrCorrupt, h.Name, h.Typeflag)
	}
	return b.add(e, nil)
}
