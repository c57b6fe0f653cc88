package queue

import (
	"context"
	"errors"
	"sync"

	"github.com/riverqueue/river"
)

// batcher lets the events that arrive during one commit share the next. Waiting for the disk is most of an answer's time:
// with a commit each, a burst from 16 senders on a busy machine outlasts the 500 ms that GitLab's example allows.
type batcher struct {
	committing sync.Mutex
	gathering  sync.Mutex
	open       *batch
}

type batch struct {
	jobs []river.InsertManyParams
	done chan struct{}
	err  error
}

// errNotStored is what the others learn if the first caller panics.
var errNotStored = errors.New("the events were not stored")

// insertBatched returns when the jobs are committed. The first caller of a batch commits for all, under its own ctx.
func (q *Queue) insertBatched(ctx context.Context, jobs []river.InsertManyParams) error {
	b := &q.batcher
	b.gathering.Lock()
	first := b.open == nil
	if first {
		b.open = &batch{done: make(chan struct{}), err: errNotStored}
	}
	mine := b.open
	mine.jobs = append(mine.jobs, jobs...)
	b.gathering.Unlock()

	if first {
		b.committing.Lock()
		defer b.committing.Unlock()
		defer close(mine.done)
		b.gathering.Lock()
		b.open = nil
		b.gathering.Unlock()
		_, mine.err = q.client.InsertMany(ctx, mine.jobs)
	} else {
		<-mine.done
	}
	return mine.err
}
