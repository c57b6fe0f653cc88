package layer

import (
	"context"
	"io"
	"sync"
)

const chunkSize = 256 << 10

type chunk struct {
	buffer *[chunkSize]byte
	size   int
}

var chunkBuffers = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// A pipe carries a stream from one stage's goroutine to the next, in reused chunks.
type pipe struct {
	ctx    context.Context
	chunks chan chunk
	err    error // what ended the stream; set before chunks is closed

	current chunk // the reader's
	offset  int
}

func newPipe(ctx context.Context, depth int) *pipe {
	return &pipe{ctx: ctx, chunks: make(chan chunk, depth)}
}

// fill moves all of r into the pipe.
func (p *pipe) fill(r io.Reader) {
	var err error
	for err == nil {
		c := chunk{buffer: chunkBuffers.Get().(*[chunkSize]byte)}
		for c.size < chunkSize && err == nil {
			var n int
			n, err = r.Read(c.buffer[c.size:])
			c.size += n
		}
		if !p.send(c) {
			err = context.Cause(p.ctx)
		}
	}
	p.end(err)
}

// relay moves all of from into the pipe without copying, and shows each chunk to observer.
func (p *pipe) relay(from *pipe, observer io.Writer) {
	for {
		c, err := from.receive()
		if err == nil {
			_, err = observer.Write(c.buffer[:c.size])
		}
		if err == nil && !p.send(c) {
			err = context.Cause(p.ctx)
		}
		if err != nil {
			p.end(err)
			return
		}
	}
}

func (p *pipe) send(c chunk) bool {
	select {
	case p.chunks <- c:
		return p.ctx.Err() == nil
	case <-p.ctx.Done():
		return false
	}
}

func (p *pipe) end(err error) {
	p.err = err
	close(p.chunks)
}

func (p *pipe) receive() (chunk, error) {
	select {
	case c, ok := <-p.chunks:
		if !ok {
			return chunk{}, p.err
		}
		return c, nil
	case <-p.ctx.Done():
		return chunk{}, context.Cause(p.ctx)
	}
}

// peek returns the next bytes without taking them. At the start, it is a whole chunk or all there is.
func (p *pipe) peek() ([]byte, error) {
	for p.offset == p.current.size {
		if p.current.buffer != nil {
			chunkBuffers.Put(p.current.buffer)
		}
		var err error
		p.offset = 0
		p.current, err = p.receive()
		if err != nil {
			return nil, err
		}
	}
	return p.current.buffer[p.offset:p.current.size], nil
}

func (p *pipe) Read(into []byte) (int, error) {
	data, err := p.peek()
	n := copy(into, data)
	p.offset += n
	return n, err
}
