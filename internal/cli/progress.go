package cli

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/imgcheck/imgcheck/inspect"
	"github.com/imgcheck/imgcheck/internal/base/safetext"
)

const (
	redrawEvery = 100 * time.Millisecond
	mostBars    = 8
	barWidth    = 24
)

// progressBars draws a bar for each layer that is being read, and erases them all when the last is done.
type progressBars struct {
	out   io.Writer
	width int
	now   func() time.Time

	mu       sync.Mutex
	active   map[int]inspect.Progress
	finished int
	rows     int // on the screen
	drawn    time.Time
}

// showProgress sets opts to draw on standard error if that is a terminal. The caller defers what it returns.
func (a *app) showProgress(opts *inspect.Options) (erase func()) {
	width := a.terminalWidth(a.env.Stderr)
	if width == 0 {
		return func() {}
	}
	bars := &progressBars{out: a.env.Stderr, width: width, now: a.env.Now, active: map[int]inspect.Progress{}}
	opts.Progress = bars.update
	return bars.erase
}

func (b *progressBars) update(p inspect.Progress) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if p.Finished {
		delete(b.active, p.Index)
		b.finished++
	} else if p.Done > 0 {
		b.active[p.Index] = p
	}
	switch now := b.now(); {
	case p.Finished && b.finished == p.Layers:
		b.finished = 0 // Another platform or image may follow.
		b.draw(nil)
	case len(b.active) > 0 && now.Sub(b.drawn) >= redrawEvery:
		b.drawn = now
		rows := []string{fmt.Sprintf("Reading layers: %d of %d done", b.finished, p.Layers)}
		if p.Layers == 0 { // A stream tells how many only at its end.
			rows[0] = fmt.Sprintf("Reading layers: %d done", b.finished)
		}
		for _, index := range slices.Sorted(maps.Keys(b.active)) {
			rows = append(rows, bar(b.active[index]))
		}
		b.draw(rows[:min(len(rows), mostBars+1)])
	}
}

func (b *progressBars) erase() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.draw(nil)
}

func (b *progressBars) draw(rows []string) {
	var out strings.Builder
	if b.rows > 0 {
		fmt.Fprintf(&out, "\r\x1b[%dA\x1b[J", b.rows) // up to the first row, and clear from there
	}
	for _, row := range rows {
		// A row that wrapped would not be counted when the cursor goes up.
		out.WriteString(safetext.Shorten(safetext.Line(row), b.width-1) + "\n")
	}
	b.rows = len(rows)
	_, _ = io.WriteString(b.out, out.String()) // Progress is not worth failing for.
}

func bar(p inspect.Progress) string {
	const megabyte = 1e6
	digest := p.Layer[strings.IndexByte(p.Layer, ':')+1:]
	if p.Total <= 0 {
		return fmt.Sprintf("%4d  %-12.12s  %.0f MB", p.Index+1, digest, float64(p.Done)/megabyte)
	}
	filled := int(barWidth * min(max(float64(p.Done)/float64(p.Total), 0), 1))
	return fmt.Sprintf("%4d  %-12.12s  [%-*s]  %.0f of %.0f MB", p.Index+1, digest, barWidth, strings.Repeat("=", filled),
		float64(p.Done)/megabyte, float64(p.Total)/megabyte)
}
