package store

import "context"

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

const imageColumns = pushColumns + `, manifests, fleet_id`

// Image returns what a name points at.
func (tx *Tx) Image(ctx context.Context, name string) (*Image, error) {
	return first(ctx, tx.SQL, (*Image).fields, `SELECT `+imageColumns+` FROM imgcheck_images p WHERE name = $1`, name)
}

// PutImage records what a name points at, with what is known of it on each host that applies, unless a later push of it is known.
func (tx *Tx) PutImage(ctx context.Context, i *Image, verdicts []*Result) error {
	put, err := changed(ctx, tx.SQL, `
		INSERT INTO imgcheck_images VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, nullif($10, ''))
		ON CONFLICT (name) DO UPDATE
		SET digest = excluded.digest, sender = excluded.sender, pushed_at = excluded.pushed_at,
			manifests = excluded.manifests, fleet_id = excluded.fleet_id, check_id = excluded.check_id
		WHERE excluded.pushed_at >= imgcheck_images.pushed_at`,
		i.Name(), i.Registry, i.Repository, i.Tag, i.Digest, i.Sender, i.PushedAt.UnixMilli(), i.Manifests, i.FleetID, i.CheckID)
	if err != nil || !put {
		return err
	}
	return tx.putVerdicts(ctx, i.Name(), verdicts)
}

// Remove forgets a name until it is pushed again, with the checks that never learnt what it points at. Its other checks stay.
func (s *Store) Remove(ctx context.Context, name string) error {
	return s.Update(ctx, func(tx *Tx) error {
		hadChecks, err := changed(ctx, tx.SQL, `DELETE FROM imgcheck_checks WHERE work_key IS NULL AND state = 'failed'
			AND id IN (SELECT check_id FROM imgcheck_pushes p WHERE `+pushName+` = $1)`, storable(name))
		if err != nil {
			return err
		}
		hadImage, err := changed(ctx, tx.SQL, `DELETE FROM imgcheck_images WHERE name = $1`, storable(name))
		if err == nil && !hadChecks && !hadImage {
			return ErrNotFound
		}
		return err
	})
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
	return collect(ctx, s.reader, (*Image).fields, `SELECT `+imageColumns+` `+staleImages+` ORDER BY pushed_at DESC LIMIT $2`, fleetID, limit)
}

// RetryFailedRechecks leaves the images whose recheck could not be completed to be assigned again.
func (s *Store) RetryFailedRechecks(ctx context.Context) error {
	_, err := s.writer.ExecContext(ctx, `UPDATE imgcheck_images SET fleet_id = '' WHERE check_id IN (SELECT id FROM imgcheck_checks WHERE state = 'failed' AND recheck)`)
	return err
}
