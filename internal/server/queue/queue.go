// Package queue does the service's work in the background, on River.
//
// A push passes through up to three kinds of job. Resolving asks the registry what was pushed and finds
// or makes the one check for it. Checking pulls and judges the image. Delivering sends a notification
// or attaches the report. Each step commits its result together with the jobs that follow from it,
// and any job may run twice.
package queue

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/riverqueue/river"

	"github.com/imgcheck/imgcheck/internal/server/fleet"
	"github.com/imgcheck/imgcheck/internal/server/metrics"
	"github.com/imgcheck/imgcheck/internal/server/notify"
	"github.com/imgcheck/imgcheck/internal/server/registries"
	"github.com/imgcheck/imgcheck/internal/server/store"
)

// Options are the queue's settings.
type Options struct {
	Version   string        // of this imgcheck
	Workers   int           // checks at a time on this replica
	MaxLength int           // pushes and checks that may wait
	Attempts  int           // of a check whose trouble may pass
	Timeout   time.Duration // of one attempt
	Lease     time.Duration // of silence, after which a replica counts as dead
	Grace     time.Duration // that running checks get to finish at shutdown
	Retention time.Duration // zero keeps everything

	Targets        []*notify.Target
	NotifyRechecks bool
	PublicURL      string
	Attach         bool
}

// Queue is one replica's share of the work.
type Queue struct {
	opts       Options
	store      *store.Store
	registries *registries.Client
	metrics    *metrics.Metrics
	log        *slog.Logger
	client     *river.Client[*sql.Tx]

	batcher     batcher
	repeats     repeats
	length      atomic.Int64  // an estimate, so that an event need not count rows
	measuring   chan struct{} // a lock for which a request can stop waiting
	latestFleet atomic.Pointer[fleet.Fleet]
	working     sync.Map // the ids of the jobs that this replica is running, or has just run
	fleetMoved  chan struct{}

	profileProblem atomic.Pointer[string]
	writeFailed    atomic.Bool // since the last probe
}

// Each kind of work has its own queue, so that a slow pull holds up neither of the others.
const (
	resolveQueue = "resolve"
	checkQueue   = "check"
	deliverQueue = "deliver"
	attachQueue  = "attach"
)

// A fresh push goes before the rechecks that a change of fleet brings.
const (
	pushPriority    = 1
	recheckPriority = 2
)

// New prepares a queue. It takes pushes at once, and works on them during [Queue.Run].
func New(db *store.Store, client *registries.Client, m *metrics.Metrics, log *slog.Logger, opts Options) (*Queue, error) {
	q := &Queue{opts: opts, store: db, registries: client, metrics: m, log: log, measuring: make(chan struct{}, 1), fleetMoved: make(chan struct{}, 1)}
	q.profileProblem.Store(new(""))
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(context.Context, *river.Job[probeJob]) error { return nil }))
	addWorker(q, workers, q.workResolve)
	addWorker(q, workers, q.workCheck)
	addWorker(q, workers, q.workNotify)
	addWorker(q, workers, q.workAttach)
	var err error
	q.client, err = river.NewClient(db.Driver(), &river.Config{
		Workers: workers,
		Queues: map[string]river.QueueConfig{
			resolveQueue: {MaxWorkers: 8},
			checkQueue:   {MaxWorkers: opts.Workers},
			deliverQueue: {MaxWorkers: 2},
			attachQueue:  {MaxWorkers: 1}, // two writers of one referrers tag would lose an entry
		},
		// Polling works on SQLite, and on PostgreSQL behind any connection pooler.
		PollOnly:          true,
		FetchPollInterval: 500 * time.Millisecond,
		FetchCooldown:     10 * time.Millisecond,
		// Workers keep their own time and count their own attempts, so that they can record why they gave up.
		// River must not drop a job before that record is made.
		JobTimeout:                  opts.Timeout + time.Minute,
		RescueStuckJobsAfter:        opts.Timeout + 2*time.Minute,
		MaxAttempts:                 math.MaxInt16,
		RetryPolicy:                 retryPolicy{},
		SoftStopTimeout:             opts.Grace,
		CompletedJobRetentionPeriod: time.Hour,
		Logger:                      slog.New(warningsOnly{log.Handler()}),
	})
	return q, err
}

// Run works until ctx ends, and returns when every running job has finished or been handed back.
func (q *Queue) Run(ctx context.Context) error {
	if err := q.heartbeat(ctx); err != nil {
		return err
	}
	if err := q.client.Start(ctx); err != nil {
		return err
	}
	// The heartbeat outlasts ctx, or other replicas would take the jobs that are still finishing.
	alive, stop := context.WithCancel(context.WithoutCancel(ctx))
	var periodicTasks sync.WaitGroup
	beat := q.opts.Lease / 6
	periodicTasks.Go(func() { q.repeat(alive, beat, nil, "recording the heartbeat", q.bounded(q.heartbeat)) })
	periodicTasks.Go(func() { q.repeat(ctx, beat, nil, "looking for abandoned jobs", q.bounded(q.rescue)) })
	periodicTasks.Go(func() { q.repeat(ctx, beat, nil, "measuring the queue", q.bounded(q.Measure)) })
	periodicTasks.Go(func() { q.repeat(ctx, beat, q.fleetMoved, "queuing rechecks", q.recheck) })
	periodicTasks.Go(func() { q.repeat(ctx, 10*time.Minute, nil, "deleting old checks", q.expire) })
	<-ctx.Done()
	// A check that is past its last pull cannot be interrupted. If one outstays the grace, it is rescued later.
	select {
	case <-q.client.Stopped():
	case <-time.After(q.opts.Grace + handBackTime):
	}
	stop()
	periodicTasks.Wait()
	leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	if err := q.store.Leave(leaving, q.client.ID()); err != nil {
		q.log.Warn("other replicas will notice this one's end only after --lease", "error", err)
	}
	return nil
}

// repeat runs a task now, then at each interval and whenever it is woken.
func (q *Queue) repeat(ctx context.Context, interval time.Duration, wake <-chan struct{}, what string, task func(context.Context) error) {
	for {
		if err := task(ctx); err != nil && ctx.Err() == nil {
			q.log.Error(what, "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-wake:
		case <-time.After(interval):
		}
	}
}

// bounded keeps a short task from waiting on a connection that has gone silent, as one does after a failover.
func (q *Queue) bounded(task func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, max(q.opts.Lease/2, 15*time.Second))
		defer cancel()
		return task(ctx)
	}
}

func (q *Queue) expire(ctx context.Context) error {
	if q.opts.Retention == 0 {
		return nil
	}
	return q.store.Expire(ctx, time.Now().Add(-q.opts.Retention))
}

// addWorker registers work, with what every kind of job needs around it.
func addWorker[T river.JobArgs](q *Queue, workers *river.Workers, work func(context.Context, *river.Job[T]) error) {
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[T]) error {
		q.working.Store(job.ID, job)
		// River records the end a little later, and until then the job must not look abandoned.
		defer func() { time.AfterFunc(q.ownLease(), func() { q.working.CompareAndDelete(job.ID, job) }) }()
		err := work(ctx, job)
		if err != nil && stopping(ctx) {
			return river.JobSnooze(0) // not the job's fault, so it costs no attempt
		}
		if err != nil && !errors.Is(err, new(river.JobSnoozeError)) {
			q.log.Warn("will try again", "job", job.Kind, "attempt", job.Attempt, "error", err)
		}
		return err
	}))
}

// stopping reports whether a job's context was ended by shutdown.
func stopping(ctx context.Context) bool { return errors.Is(ctx.Err(), context.Canceled) }

// warningsOnly keeps River's routine messages out of the log.
type warningsOnly struct{ slog.Handler }

func (h warningsOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, level)
}
