package queue

import (
	"context"
	"errors"

	"github.com/riverqueue/river"
)

// probeJob does nothing. Storing it needs what storing a push needs.
type probeJob struct{}

func (probeJob) Kind() string                 { return "probe" }
func (probeJob) InsertOpts() river.InsertOpts { return river.InsertOpts{Queue: deliverQueue} }

// Ready says why the queue cannot take pushes. A database on a full disk still answers, so after any
// push or heartbeat that could not be stored, only a write that succeeds will do.
func (q *Queue) Ready(ctx context.Context) error {
	if q.store.Ping(ctx) != nil {
		return errors.New("the database does not answer")
	}
	if q.writeFailed.Load() {
		if _, err := q.client.Insert(ctx, probeJob{}, nil); err != nil {
			return errors.New("the database takes no writes; its disk may be full")
		}
		q.writeFailed.Store(false)
	}
	return nil
}

// noteWrite passes on the outcome of a write, and remembers a failure for [Queue.Ready].
func (q *Queue) noteWrite(err error) error {
	if err != nil {
		q.writeFailed.Store(true)
	}
	return err
}
