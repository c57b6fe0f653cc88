package queue

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/imgcheck/imgcheck/internal/server/store"
)

func (q *Queue) heartbeat(ctx context.Context) error {
	return q.noteWrite(q.store.Heartbeat(ctx, store.Replica{ID: q.client.ID(), Version: q.opts.Version, Problem: *q.profileProblem.Load()}))
}

// rescue takes jobs back from replicas that have fallen silent. River goes by a job's age alone,
// and so would wait out the longest check that is allowed: 32 minutes by default, against 30 seconds here.
func (q *Queue) rescue(ctx context.Context) error {
	// Jobs are listed first: a replica that starts in between must not look dead.
	running, err := q.client.JobList(ctx, river.NewJobListParams().States(rivertype.JobStateRunning).First(10000))
	if err != nil {
		return err
	}
	if err := q.store.ForgetSilentReplicas(ctx, q.opts.Lease); err != nil {
		return err
	}
	live, err := q.store.Replicas(ctx)
	if err != nil {
		return err
	}
	for _, job := range running.Jobs {
		if !q.abandoned(job, live) {
			continue
		}
		var released bool
		err := q.store.Update(ctx, func(tx *store.Tx) (err error) {
			released, err = tx.ReleaseJob(ctx, job.ID, job.Attempt)
			isCheck := job.Kind == checkJob{}.Kind()
			if err != nil || !released || !isCheck {
				return err
			}
			var args checkJob
			if err := json.Unmarshal(job.EncodedArgs, &args); err != nil {
				return err
			}
			_, err = tx.Postpone(ctx, args.CheckID, job.Attempt, "the service stopped during this attempt")
			return err
		})
		if err != nil {
			return err
		}
		if released {
			q.metrics.Rescued.Inc()
			q.log.Warn("took back an abandoned job", "job", job.Kind, "attempt", job.Attempt)
		}
	}
	return nil
}

func (q *Queue) abandoned(job *rivertype.JobRow, live []*store.Replica) bool {
	if len(job.AttemptedBy) == 0 || job.AttemptedAt == nil {
		return false
	}
	owner := job.AttemptedBy[len(job.AttemptedBy)-1]
	if owner != q.client.ID() {
		return !slices.ContainsFunc(live, func(r *store.Replica) bool { return r.ID == owner })
	}
	// One of our own whose end could not be recorded, because the database was away.
	_, working := q.working.Load(job.ID)
	return !working && time.Since(*job.AttemptedAt) > q.ownLease()
}

// ownLease is how long this replica may take to start a job that it has fetched, or to record a job's end.
func (q *Queue) ownLease() time.Duration { return max(q.opts.Lease, 15*time.Second) }
