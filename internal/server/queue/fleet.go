package queue

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/imgcheck/imgcheck/internal/server/fleet"
	"github.com/imgcheck/imgcheck/internal/server/registries"
	"github.com/imgcheck/imgcheck/internal/server/store"
)

// Publish puts a fleet in force on every replica. Stored images are then checked against it,
// and those whose last recheck could not be completed get another.
func (q *Queue) Publish(ctx context.Context, f *fleet.Fleet) error {
	f, err := f.At(q.opts.Version, time.Now())
	if err != nil {
		return err
	}
	// The heartbeat comes first, so that other replicas see that this version is running.
	if err := q.heartbeat(ctx); err != nil {
		return err
	}
	if err := q.store.PublishFleet(ctx, f.ID, f.Document); err != nil {
		return fmt.Errorf("storing the profiles: %w", err)
	}
	defer q.wakeRechecks()
	return q.store.RetryFailedRechecks(ctx)
}

func (q *Queue) wakeRechecks() {
	select {
	case q.fleetMoved <- struct{}{}:
	default:
	}
}

// SetProfileProblem tells every replica's pages why this one cannot read its profiles, or with "" that it can.
func (q *Queue) SetProfileProblem(ctx context.Context, problem string) {
	q.profileProblem.Store(&problem)
	_ = q.bounded(q.heartbeat)(ctx) // the next heartbeat carries it too
}

// Fleet returns the fleet in force, whichever replica published it. It first renews one in which an ignore
// has expired, or whose version of imgcheck no replica runs any more.
func (q *Queue) Fleet(ctx context.Context) (*fleet.Fleet, error) {
	id, err := q.store.CurrentFleet(ctx)
	if err != nil {
		return nil, err
	}
	stored, err := q.fleetByID(ctx, id)
	if err != nil {
		return nil, err
	}
	version, err := q.judgingVersion(ctx, stored.Imgcheck())
	if err != nil {
		return nil, err
	}
	f, err := stored.At(version, time.Now())
	if err != nil {
		return nil, err
	}
	if f != stored {
		if err := q.store.RenewFleet(ctx, stored.ID, f.ID, f.Document); err != nil {
			return nil, err
		}
		q.wakeRechecks()
	}
	q.latestFleet.Store(f)
	return f, nil
}

// judgingVersion returns the wanted version while some replica runs it, and otherwise this replica's.
func (q *Queue) judgingVersion(ctx context.Context, wanted string) (string, error) {
	if wanted == q.opts.Version {
		return wanted, nil
	}
	replicas, err := q.store.Replicas(ctx)
	if slices.ContainsFunc(replicas, func(r *store.Replica) bool { return r.Version == wanted }) {
		return wanted, nil
	}
	return q.opts.Version, err
}

func (q *Queue) fleetByID(ctx context.Context, id string) (*fleet.Fleet, error) {
	if f := q.latestFleet.Load(); f != nil && f.ID == id {
		return f, nil
	}
	document, err := q.store.Fleet(ctx, id)
	if err != nil {
		return nil, err
	}
	return fleet.Parse(document)
}

// recheck brings every image to the fleet in force. Each image records its own progress,
// so replicas can do this together, and a crash midway loses nothing.
func (q *Queue) recheck(ctx context.Context) error {
	for {
		f, err := q.Fleet(ctx)
		if err != nil {
			return err
		}
		images, err := q.store.StaleImages(ctx, f.ID, 100)
		if err != nil {
			return err
		}
		if len(images) == 0 {
			return q.store.DropWithdrawnRechecks(ctx)
		}
		for _, image := range images {
			if err := q.store.Update(ctx, func(tx *store.Tx) error { return q.reassign(ctx, tx, f, image) }); err != nil {
				return err
			}
		}
		q.log.Info("checking stored images again", "images", len(images))
	}
}

func (q *Queue) reassign(ctx context.Context, tx *store.Tx, f *fleet.Fleet, image *store.Image) error {
	var content registries.Content
	if err := json.Unmarshal([]byte(image.Manifests), &content); err != nil {
		return fmt.Errorf("reading what is stored of %s: %w", image.Name(), err)
	}
	image.CheckID = store.NewID()
	return q.assign(ctx, tx, f, image, &content, true)
}
