package store

import (
	"context"
	"time"
)

// AddPush records a name of a check.
func (tx *Tx) AddPush(ctx context.Context, p *Push, recheck bool) error {
	_, err := tx.SQL.ExecContext(ctx, `
		INSERT INTO imgcheck_pushes VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
		ON CONFLICT (check_id, registry, repository, tag, digest) DO UPDATE
		SET sender = excluded.sender, pushed_at = excluded.pushed_at, recheck = excluded.recheck
		WHERE excluded.pushed_at > imgcheck_pushes.pushed_at`,
		p.CheckID, p.Registry, p.Repository, p.Tag, p.Digest, p.Sender, p.PushedAt.UnixMilli(), recheck)
	return err
}

// PutImage records what a name points at, unless a later push of it is known.
func (tx *Tx) PutImage(ctx context.Context, i *Image) error {
	_, err := tx.SQL.ExecContext(ctx, `
		INSERT INTO imgcheck_images VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, nullif($10, ''))
		ON CONFLICT (name) DO UPDATE
		SET digest = excluded.digest, sender = excluded.sender, pushed_at = excluded.pushed_at,
			manifests = excluded.manifests, fleet_id = excluded.fleet_id, check_id = excluded.check_id
		WHERE excluded.pushed_at >= imgcheck_images.pushed_at`,
		i.Name(), i.Registry, i.Repository, i.Tag, i.Digest, i.Sender, i.PushedAt.UnixMilli(), i.Manifests, i.FleetID, i.CheckID)
	return err
}

// RemoveUntagged forgets an image that was known only by its digest, once a tag covers it.
func (tx *Tx) RemoveUntagged(ctx context.Context, source, digest string) error {
	_, err := tx.SQL.ExecContext(ctx, `DELETE FROM imgcheck_images WHERE name = $1`, source+"@"+digest)
	return err
}

// RemoveDeleted forgets the images of a check in its source repository, which no longer has them.
// Copies in other repositories are left to be assigned again, and so to become the source.
func (tx *Tx) RemoveDeleted(ctx context.Context, c *Check) error {
	if _, err := tx.SQL.ExecContext(ctx, `DELETE FROM imgcheck_images WHERE check_id = $1 AND registry || '/' || repository = $2`, c.ID, c.Source); err != nil {
		return err
	}
	_, err := tx.SQL.ExecContext(ctx, `UPDATE imgcheck_images SET fleet_id = '' WHERE check_id = $1`, c.ID)
	return err
}

// Tagged reports whether a tag in the repository of p points at its digest, or at an index that holds it.
func (tx *Tx) Tagged(ctx context.Context, p *Push) (bool, error) {
	tags, err := collect(ctx, tx.SQL, itself[string], `
		SELECT tag FROM imgcheck_images WHERE repository = $1 AND registry = $2 AND tag <> '' AND (digest = $3 OR manifests LIKE $4) LIMIT 1`,
		p.Repository, p.Registry, p.Digest, "%"+p.Digest+"%")
	return len(tags) > 0, err
}

// staleImages is written as two ranges because neither database uses an index for <>.
const staleImages = `FROM imgcheck_images p WHERE (fleet_id < $1 OR fleet_id > $1) AND manifests <> ''`

// StaleImages returns the newest images whose check was chosen by another fleet than the given one.
func (s *Store) StaleImages(ctx context.Context, fleetID string, limit int) ([]*Image, error) {
	return collect(ctx, s.reader, (*Image).fields, `SELECT `+pushColumns+`, manifests, fleet_id `+staleImages+` ORDER BY pushed_at DESC LIMIT $2`, fleetID, limit)
}

// PublishFleet puts a fleet in force for every replica.
func (s *Store) PublishFleet(ctx context.Context, id string, document []byte) error {
	// Counting on from the last one keeps the order right whatever the replicas' clocks say.
	_, err := s.writer.ExecContext(ctx, `
		INSERT INTO imgcheck_fleets VALUES ($1, $2, coalesce((SELECT max(published_at) + 1 FROM imgcheck_fleets WHERE published_at >= $3), $3))
		ON CONFLICT (id) DO UPDATE SET published_at = excluded.published_at`, id, string(document), now())
	return err
}

// CurrentFleet returns the id of the fleet in force.
func (s *Store) CurrentFleet(ctx context.Context) (string, error) {
	id, err := first(ctx, s.reader, itself[string], `SELECT id FROM imgcheck_fleets ORDER BY published_at DESC, id LIMIT 1`)
	if err != nil {
		return "", err
	}
	return *id, nil
}

// Fleet returns the document that was published under an id.
func (s *Store) Fleet(ctx context.Context, id string) ([]byte, error) {
	document, err := first(ctx, s.reader, itself[string], `SELECT document FROM imgcheck_fleets WHERE id = $1`, id)
	if err != nil {
		return nil, err
	}
	return []byte(*document), nil
}

// Expire deletes the images last pushed before a time, and the finished checks that nothing has wanted since.
// A check that has been pushed since loses its older names, or a digest that is tagged anew each day would gather them for ever.
func (s *Store) Expire(ctx context.Context, before time.Time) error {
	// Small batches keep SQLite's writer free for the webhook.
	for _, statement := range []string{
		`DELETE FROM imgcheck_images WHERE name IN (SELECT name FROM imgcheck_images WHERE pushed_at < $1 LIMIT 200)`,
		`DELETE FROM imgcheck_checks WHERE wanted_at < $1 AND id IN (SELECT id FROM imgcheck_checks WHERE wanted_at < $1 AND NOT ` + unfinished + ` LIMIT 50)`,
		`DELETE FROM imgcheck_pushes WHERE pushed_at < $1 AND (check_id, registry, repository, tag, digest) IN (
			SELECT check_id, registry, repository, tag, digest FROM imgcheck_pushes p WHERE pushed_at < $1
			AND EXISTS (SELECT 1 FROM imgcheck_pushes WHERE check_id = p.check_id AND pushed_at >= $1) LIMIT 200)`,
		`DELETE FROM imgcheck_fleets WHERE published_at < $1 AND published_at < (SELECT max(published_at) FROM imgcheck_fleets)
			AND id NOT IN (SELECT fleet_id FROM imgcheck_checks)`,
	} {
		for more := true; more; {
			var err error
			more, err = changed(ctx, s.writer, statement, before.UnixMilli())
			if err != nil {
				return err
			}
		}
	}
	return nil
}
