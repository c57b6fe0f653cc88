package server

import (
	"context"
	"time"

	"github.com/imgcheck/imgcheck/internal/server/fleet"
	"github.com/imgcheck/imgcheck/internal/server/metrics"
	"github.com/imgcheck/imgcheck/internal/server/queue"
)

// watchFleet publishes this replica's profiles whenever its own files change. It never answers
// another replica's change, so two with different files do not fight.
func (c *Config) watchFleet(ctx context.Context, q *queue.Queue, m *metrics.Metrics, published *fleet.Fleet) {
	m.FleetValid.Set(1)
	seen, lastProblem := published.ID, ""
	for {
		asked := false
		select {
		case <-ctx.Done():
			return
		case <-c.Reload:
			asked = true
		case <-time.After(c.ReloadInterval):
		}
		f, err := c.LoadFleet()
		// A file that is being written can be valid and yet incomplete, so a change must be seen twice.
		changed := err == nil && f.ID == seen && f.ID != published.ID
		if changed || (asked && err == nil) {
			err = q.Publish(ctx, f)
			if err == nil {
				published = f
				c.Log.Info("the profiles were read again", "hosts", len(f.Hosts))
			}
		}
		problem := ""
		if err == nil {
			seen = f.ID
			m.FleetValid.Set(1)
		} else {
			problem = err.Error()
			m.FleetValid.Set(0)
		}
		if problem != lastProblem && ctx.Err() == nil {
			lastProblem = problem
			q.SetProfileProblem(ctx, problem)
			if err != nil {
				c.Log.Error("keeping the old profiles", "error", err)
			}
		}
	}
}
