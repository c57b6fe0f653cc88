package queue

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/riverqueue/river/rivertype"

	"github.com/imgcheck/imgcheck/internal/server/registries"
	"github.com/imgcheck/imgcheck/internal/server/store"
)

// retryPolicy waits 1 s after the first attempt, and three times longer after each further one, up to half an hour.
type retryPolicy struct{}

func (retryPolicy) NextRetry(job *rivertype.JobRow) time.Time {
	seconds := min(math.Pow(3, float64(job.Attempt-1)), 1800) * (0.9 + 0.2*rand.Float64())
	return time.Now().Add(time.Duration(seconds * float64(time.Second)))
}

// shortAttempts is for trouble that is unlikely to pass. A "not found" can come from a registry's replica that lags.
const shortAttempts = 3

// askedAttempts spans 40 seconds. Whoever names an image is waiting for the answer and, unlike a registry, can ask again.
const askedAttempts = 5

// handBackTime is what a job gets, once it has been ended, to record that.
const handBackTime = 10 * time.Second

// final marks a cause that another attempt would only repeat.
type final struct{ error }

// interrupted is the cause for a job that is past its attempts without having recorded why.
// Stopping here keeps an image that exhausts memory from taking the service down for ever.
func (q *Queue) interrupted() error {
	return final{fmt.Errorf("all %d attempts failed or were cut short; if the service was killed, it may need more memory or fewer --workers", q.opts.Attempts)}
}

func (q *Queue) worthRetrying(cause error, attempt int) bool {
	if _, ok := errors.AsType[final](cause); ok {
		return false
	}
	return attempt < q.opts.Attempts && (attempt < shortAttempts || registries.Passing(cause))
}

// retryOrFail records a failed attempt on a check. It returns an error if the job should run again.
func (q *Queue) retryOrFail(ctx context.Context, checkID string, attempt int, cause error) error {
	stopped := stopping(ctx)
	// A job that still has time waits its turn at a busy database. Giving up would lose the cause, and cost an attempt.
	if ctx.Err() != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), handBackTime)
		defer cancel()
	}
	text := registries.Describe(cause)
	if stopped {
		attempt, text = attempt-1, ""
	}
	if stopped || q.worthRetrying(cause, attempt) {
		err := q.store.Update(ctx, func(tx *store.Tx) error {
			_, err := tx.Postpone(ctx, checkID, attempt, text)
			return err
		})
		return errors.Join(fmt.Errorf("check %s: %s", checkID, text), err)
	}
	var failed bool
	err := q.store.Update(ctx, func(tx *store.Tx) (err error) {
		failed, err = tx.Fail(ctx, checkID, min(attempt, q.opts.Attempts), text)
		if err != nil || !failed {
			return err
		}
		c, err := tx.Check(ctx, checkID)
		if err != nil {
			return err
		}
		switch {
		case c.Verdict != "":
			return nil // it was being run again, and stands as before
		case c.Recheck && registries.Deleted(cause):
			return tx.RemoveDeleted(ctx, c)
		}
		return q.queueNotifications(ctx, tx, c)
	})
	if err == nil && failed {
		q.metrics.Checks.WithLabelValues("incomplete").Inc()
		q.log.Error("check could not be completed", "check", checkID, "error", text)
	}
	return err
}
