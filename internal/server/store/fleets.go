package store

import "context"

// PublishFleet puts a fleet in force for every replica.
func (s *Store) PublishFleet(ctx context.Context, id string, document []byte) error {
	// Counting on from the last one keeps the order right whatever the replicas' clocks say.
	_, err := s.writer.ExecContext(ctx, `
		INSERT INTO imgcheck_fleets VALUES ($1, $2, coalesce((SELECT max(published_at) + 1 FROM imgcheck_fleets WHERE published_at >= $3), $3))
		ON CONFLICT (id) DO UPDATE SET published_at = excluded.published_at`, id, string(document), now())
	return err
}

// RenewFleet puts a fleet directly after an older one, so that it never displaces one that was published meanwhile.
func (s *Store) RenewFleet(ctx context.Context, olderID, id string, document []byte) error {
	_, err := s.writer.ExecContext(ctx, `
		INSERT INTO imgcheck_fleets VALUES ($1, $2, (SELECT published_at + 1 FROM imgcheck_fleets WHERE id = $3))
		ON CONFLICT (id) DO UPDATE SET published_at = excluded.published_at WHERE excluded.published_at > imgcheck_fleets.published_at`,
		id, string(document), olderID)
	return err
}

const currentFleet = `SELECT id FROM imgcheck_fleets ORDER BY published_at DESC, id LIMIT 1`

// CurrentFleet returns the id of the fleet in force.
func (s *Store) CurrentFleet(ctx context.Context) (string, error) {
	id, err := first(ctx, s.reader, itself[string], currentFleet)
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
