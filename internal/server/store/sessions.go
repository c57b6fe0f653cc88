package store

import (
	"context"
	"time"
)

// EndSession records that a browser has signed out, until its cookie would have expired.
func (s *Store) EndSession(ctx context.Context, session string, expires time.Time) error {
	if _, err := s.writer.ExecContext(ctx, `DELETE FROM imgcheck_sign_outs WHERE expires_at < $1`, now()); err != nil {
		return err
	}
	_, err := s.writer.ExecContext(ctx, `INSERT INTO imgcheck_sign_outs VALUES ($1, $2) ON CONFLICT DO NOTHING`, session, expires.UnixMilli())
	return err
}

// SessionEnded reports whether a browser has signed out.
func (s *Store) SessionEnded(ctx context.Context, session string) (bool, error) {
	found, err := collect(ctx, s.reader, itself[string], `SELECT session FROM imgcheck_sign_outs WHERE session = $1`, session)
	return len(found) > 0, err
}
