package queue

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/riverqueue/river"

	"github.com/imgcheck/imgcheck/internal/report"
	"github.com/imgcheck/imgcheck/internal/server/notify"
	"github.com/imgcheck/imgcheck/internal/server/registries"
	"github.com/imgcheck/imgcheck/internal/server/store"
	"github.com/imgcheck/imgcheck/rules"
)

type notifyJob struct {
	CheckID string `json:"check_id"`
	Target  string `json:"target"`
}

func (notifyJob) Kind() string                 { return "notify" }
func (notifyJob) InsertOpts() river.InsertOpts { return river.InsertOpts{Queue: deliverQueue} }

type attachJob struct {
	CheckID string `json:"check_id"`
	Source  string `json:"source"`
	Digest  string `json:"digest"`
}

func (attachJob) Kind() string                 { return "attach" }
func (attachJob) InsertOpts() river.InsertOpts { return river.InsertOpts{Queue: attachQueue} }

// deliveryAttempts spans about two hours.
const deliveryAttempts = 12

// queueDeliveries queues what follows from a check that is done.
func (q *Queue) queueDeliveries(ctx context.Context, tx *store.Tx, id string) error {
	c, err := tx.Check(ctx, id)
	if err != nil {
		return err
	}
	if err := q.queueAttachments(ctx, tx, c.Pushes...); err != nil {
		return err
	}
	// An index repeats the failures of its parts, and a new fleet those of its unchanged hosts.
	if isNew, err := tx.HasNewFailure(ctx, id); err != nil || !isNew {
		return err
	}
	return q.queueNotifications(ctx, tx, c)
}

func (q *Queue) queueNotifications(ctx context.Context, tx *store.Tx, c *store.Check) error {
	if c.Recheck && !q.opts.NotifyRechecks {
		return nil
	}
	for _, target := range q.opts.Targets {
		if err := q.insert(ctx, tx, notifyJob{CheckID: c.ID, Target: target.ID}, pushPriority); err != nil {
			return err
		}
	}
	return nil
}

func (q *Queue) queueAttachments(ctx context.Context, tx *store.Tx, pushes ...*store.Push) error {
	if !q.opts.Attach {
		return nil
	}
	queued := map[attachJob]bool{}
	for _, p := range pushes {
		job := attachJob{CheckID: p.CheckID, Source: p.Source(), Digest: p.Digest}
		if queued[job] {
			continue
		}
		queued[job] = true
		if err := q.insert(ctx, tx, job, pushPriority); err != nil {
			return err
		}
	}
	return nil
}

func (q *Queue) workNotify(ctx context.Context, job *river.Job[notifyJob]) error {
	return q.deliver(ctx, job.Kind, job.Attempt, job.Args.CheckID, func(c *store.Check) error {
		if c.State != store.Failed && c.Verdict != rules.Fail {
			return nil // it was run again meanwhile
		}
		i := slices.IndexFunc(q.opts.Targets, func(t *notify.Target) bool { return t.ID == job.Args.Target })
		if i < 0 {
			return errors.New("this replica does not have the address that the notification is for")
		}
		return q.opts.Targets[i].Send(ctx, c, q.link(c))
	})
}

func (q *Queue) link(c *store.Check) string {
	if q.opts.PublicURL == "" {
		return ""
	}
	return strings.TrimRight(q.opts.PublicURL, "/") + store.Page(c.ID, c.Reference())
}

func (q *Queue) workAttach(ctx context.Context, job *river.Job[attachJob]) error {
	return q.deliver(ctx, job.Kind, job.Attempt, job.Args.CheckID, func(c *store.Check) error {
		r, err := q.Report(ctx, c)
		if err != nil {
			return err
		}
		// The same bytes every time, so that a repeat attaches nothing new.
		r.Reference = job.Args.Source + "@" + job.Args.Digest
		var encoded bytes.Buffer
		if err := report.Write(&encoded, r, report.JSON, report.Options{}); err != nil {
			return err
		}
		return q.registries.Attach(ctx, r.Reference, registries.Attachment{Report: encoded.Bytes(), Verdict: string(c.Verdict), Created: c.FinishedAt})
	})
}

// deliver makes one attempt, and gives up after the last. A delivery that fails does not change the check.
func (q *Queue) deliver(ctx context.Context, kind string, attempt int, checkID string, send func(*store.Check) error) error {
	c, err := q.store.Check(ctx, checkID)
	if errors.Is(err, store.ErrNotFound) {
		return nil // expired
	}
	if err == nil {
		err = send(c)
	}
	switch {
	case err == nil:
		q.metrics.Deliveries.WithLabelValues(kind, "sent").Inc()
		return nil
	case attempt < deliveryAttempts || stopping(ctx):
		q.metrics.Deliveries.WithLabelValues(kind, "retried").Inc()
		return errors.New(registries.Describe(err))
	}
	q.metrics.Deliveries.WithLabelValues(kind, "abandoned").Inc()
	q.log.Error("gave up a delivery", "job", kind, "check", checkID, "error", registries.Describe(err))
	return nil
}

// Report returns the report of a check that has a verdict, under the check's best name.
func (q *Queue) Report(ctx context.Context, c *store.Check) (*report.Report, error) {
	data, err := q.store.Report(ctx, c.ID)
	if err != nil {
		return nil, err
	}
	r, err := report.Read(data)
	if err != nil {
		return nil, err
	}
	r.Reference = c.Reference()
	return r, nil
}
