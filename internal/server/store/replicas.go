package store

import (
	"context"
	"slices"
	"time"
)

// clock is the database's time in milliseconds. Replicas' own clocks may disagree.
func (s *Store) clock() string {
	if s.postgres {
		return `CAST(extract(epoch FROM now()) * 1000 AS BIGINT)`
	}
	return `CAST(unixepoch('subsec') * 1000 AS INTEGER)`
}

// Replica is one running service.
type Replica struct {
	ID, Version string
	Problem     string // why it cannot read its profiles
}

// Heartbeat records that a replica is alive.
func (s *Store) Heartbeat(ctx context.Context, r Replica) error {
	_, err := s.writer.ExecContext(ctx, `INSERT INTO imgcheck_replicas VALUES ($1, `+s.clock()+`, $2, $3)
		ON CONFLICT (id) DO UPDATE SET seen_at = excluded.seen_at, problem = excluded.problem`, r.ID, r.Version, storable(r.Problem))
	return err
}

// Leave records that a replica has stopped.
func (s *Store) Leave(ctx context.Context, replica string) error {
	_, err := s.writer.ExecContext(ctx, `DELETE FROM imgcheck_replicas WHERE id = $1`, replica)
	return err
}

// ForgetSilentReplicas forgets those that have been silent for longer than lease.
func (s *Store) ForgetSilentReplicas(ctx context.Context, lease time.Duration) error {
	_, err := s.writer.ExecContext(ctx, `DELETE FROM imgcheck_replicas WHERE seen_at < `+s.clock()+` - $1`, lease.Milliseconds())
	return err
}

// Replicas lists those that have not left or been forgotten.
func (s *Store) Replicas(ctx context.Context) ([]*Replica, error) {
	return collect(ctx, s.reader, func(r *Replica) []any { return []any{&r.ID, &r.Version, &r.Problem} }, `SELECT id, version, problem FROM imgcheck_replicas`)
}

// ProfileProblems says why replicas cannot read their profiles.
func (s *Store) ProfileProblems(ctx context.Context) ([]string, error) {
	replicas, err := s.Replicas(ctx)
	var problems []string
	for _, r := range replicas {
		if r.Problem != "" && !slices.Contains(problems, r.Problem) {
			problems = append(problems, r.Problem)
		}
	}
	return problems, err
}

// The two statements below reach into River's table, for what its client has no call.

// ReleaseJob offers a running job to the workers again, unless another attempt has begun.
func (tx *Tx) ReleaseJob(ctx context.Context, id int64, attempt int) (bool, error) {
	return changed(ctx, tx.SQL, `UPDATE river_job SET state = 'available' WHERE id = $1 AND attempt = $2 AND state = 'running'`, id, attempt)
}

// Backlog counts the unfinished jobs of one priority in one queue.
type Backlog struct {
	Queue          string
	Priority, Jobs int
}

// Backlogs counts unfinished jobs.
func (s *Store) Backlogs(ctx context.Context) ([]*Backlog, error) {
	return collect(ctx, s.reader, func(b *Backlog) []any { return []any{&b.Queue, &b.Priority, &b.Jobs} }, `
		SELECT queue, priority, count(*) FROM river_job WHERE state IN ('available', 'running', 'retryable', 'scheduled') GROUP BY queue, priority`)
}
