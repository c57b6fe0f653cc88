package store

import (
	"cmp"
	"context"
	"slices"
	"strings"
)

const verdictColumns = `v.check_id, v.host, v.host_key, v.verdict, v.errors, v.warnings, v.headline`

func (r *Result) verdictFields() []any {
	return []any{&r.CheckID, &r.Host, &r.Key.Host, &r.Verdict, &r.Errors, &r.Warnings, &r.Headline}
}

// Known returns the best that is known of an image on each host of keys, for [Tx.PutImage]: the result of the image's check,
// or else that of any check with the same key, or else the name's earlier verdict on this digest, or else no verdict.
func (tx *Tx) Known(ctx context.Context, image *Image, keys map[string]Key) ([]*Result, error) {
	var digests, hostKeys []any
	for _, key := range keys {
		digests, hostKeys = append(digests, key.Digest), append(hostKeys, key.Host)
	}
	var args arguments
	query := `SELECT ` + resultColumns + ` FROM imgcheck_results WHERE check_id = ` + args.add(image.CheckID) +
		` OR digest IN ` + args.list(digests...) + ` AND host_key IN ` + args.list(hostKeys...)
	results, err := collect(ctx, tx.SQL, (*Result).fields, query, args...)
	if err != nil {
		return nil, err
	}
	earlier, err := collect(ctx, tx.SQL, (*Result).verdictFields, `SELECT `+verdictColumns+`
		FROM imgcheck_verdicts v JOIN imgcheck_images i ON i.name = v.name WHERE i.name = $1 AND i.digest = $2`, image.Name(), image.Digest)
	if err != nil {
		return nil, err
	}
	sameKey := slices.DeleteFunc(slices.Clone(results), func(r *Result) bool { return r.Key != keys[r.Host] })
	own := slices.DeleteFunc(results, func(r *Result) bool { return r.CheckID != image.CheckID })
	best := map[string]*Result{}
	for _, r := range slices.Concat(earlier, sameKey, own) {
		best[r.Host] = r
	}
	var known []*Result
	for host := range keys {
		known = append(known, cmp.Or(best[host], &Result{Host: host}))
	}
	return known, nil
}

func (tx *Tx) putVerdicts(ctx context.Context, name string, verdicts []*Result) error {
	if _, err := tx.SQL.ExecContext(ctx, `DELETE FROM imgcheck_verdicts WHERE name = $1`, name); err != nil || len(verdicts) == 0 {
		return err
	}
	var args arguments
	var rows []string
	for _, r := range verdicts {
		rows = append(rows, args.list(name, r.Host, r.Key.Host, string(r.Verdict), r.Errors, r.Warnings, r.Headline, r.CheckID))
	}
	_, err := tx.SQL.ExecContext(ctx, `INSERT INTO imgcheck_verdicts VALUES `+strings.Join(rows, ", "), args...)
	return err
}

// settleVerdicts gives the results of a check to its images.
func (tx *Tx) settleVerdicts(ctx context.Context, checkID string) error {
	// Every writer of verdicts locks their image first, so that none waits for another in a circle.
	if _, err := tx.SQL.ExecContext(ctx, `UPDATE imgcheck_images SET sender = sender WHERE check_id = $1`, checkID); err != nil {
		return err
	}
	_, err := tx.SQL.ExecContext(ctx, `
		UPDATE imgcheck_verdicts SET (host_key, verdict, errors, warnings, headline, check_id) = (
			SELECT host_key, verdict, errors, warnings, headline, check_id FROM imgcheck_results r WHERE r.check_id = $1 AND r.host = imgcheck_verdicts.host)
		WHERE name IN (SELECT name FROM imgcheck_images WHERE check_id = $1)`, checkID)
	return err
}

// InForce describes the fleet against which verdicts count as present.
type InForce struct {
	FleetID  string
	HostKeys map[string]string // by the host's name
}

// Gap says why an image lacks a present verdict on some host. It is empty if the image lacks none.
type Gap string

// The gaps.
const (
	Pending    Gap = "pending"    // its check is still to come
	Incomplete Gap = "incomplete" // its check could not be completed
)

// standing writes the SQL that says how an image i with the check c stands: on one host or, if that is empty, on all.
// Every list and count goes by it.
type standing struct {
	InForce
	host string
	args *arguments
}

// assigned says that the fleet in force chose the image's check.
func (s standing) assigned() string { return `i.fleet_id = ` + s.args.add(s.FleetID) }

// settled spares most images a look at each host.
func (s standing) settled() string { return s.assigned() + ` AND c.verdict <> ''` }

func (s standing) keys() string {
	var keys []any
	for _, key := range s.HostKeys {
		keys = append(keys, key)
	}
	return s.args.list(keys...)
}

const ofImage = ` FROM imgcheck_verdicts v WHERE v.name = i.name AND `

func (s standing) onHost() string {
	return `(SELECT v.verdict` + ofImage + `v.host = ` + s.args.add(storable(s.host)) + ` AND v.host_key = ` + s.args.add(s.HostKeys[s.host]) + `)`
}

func (s standing) complete() string {
	if s.host != "" {
		return s.onHost() + ` IS NOT NULL`
	}
	return s.assigned() + ` AND (c.verdict <> '' OR NOT EXISTS (SELECT 1` + ofImage + `v.host_key NOT IN ` + s.keys() + `))`
}

// verdict is fail as soon as one host fails, pass when all pass, and otherwise empty.
func (s standing) verdict() string {
	if s.host != "" {
		return `coalesce(` + s.onHost() + `, '')`
	}
	return `CASE WHEN ` + s.settled() + ` THEN c.verdict
		WHEN EXISTS (SELECT 1` + ofImage + `v.verdict = 'fail' AND v.host_key IN ` + s.keys() + `) THEN 'fail'
		WHEN ` + s.complete() + ` THEN 'pass' ELSE '' END`
}

func (s standing) gap() string {
	return `CASE WHEN ` + s.complete() + ` THEN ''
		WHEN c.state = 'failed' AND (i.manifests = '' OR ` + s.assigned() + `) THEN 'incomplete' ELSE 'pending' END`
}

// applies says that the image is to be judged on the host, or may turn out to be.
func (s standing) applies() string {
	if s.host == "" {
		return `(i.check_id IS NOT NULL OR NOT ` + s.assigned() + `)`
	}
	if s.HostKeys[s.host] == "" {
		return `false`
	}
	return `(NOT ` + s.assigned() + ` OR EXISTS (SELECT 1` + ofImage + `v.host = ` + s.args.add(s.host) + `))`
}
