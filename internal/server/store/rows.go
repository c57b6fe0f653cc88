package store

import (
	"context"
	"database/sql"
	"slices"

	"github.com/imgcheck/imgcheck/rules"
)

// Row says how a name stands. With a host in the filter, Verdict, Gap and Hosts are about that host alone.
//
// A push that is not Current has only what its check found at the time.
type Row struct {
	Push
	Check   *Check // without its names
	Verdict rules.Verdict
	Gap     Gap
	Hosts   []HostVerdict
	// Unassigned says that the fleet in force has yet to choose the image's hosts and check.
	Unassigned bool
}

// HostVerdict is how a name stands on one host.
type HostVerdict struct {
	*Result
	// Present says that the Result holds now. Otherwise it is an earlier one, or has no verdict.
	Present bool
}

// Images lists what each name points at now, newest first.
func (s *Store) Images(ctx context.Context, now InForce, f Filter, offset, limit int) ([]*Row, error) {
	var args arguments
	stands := standing{now, f.Host, &args}
	query := `SELECT i.check_id, i.registry, i.repository, i.tag, i.digest, i.sender, i.pushed_at, true, NOT ` + stands.assigned() + `, ` +
		stands.verdict() + `, ` + stands.gap() + `, ` + checkColumns + `
		FROM imgcheck_images i JOIN imgcheck_checks c ON c.id = i.check_id WHERE ` + f.onStanding(stands) + f.onName("i", &args)
	if f.Name != "" {
		query += ` AND i.name = ` + args.add(storable(f.Name))
	}
	query += ` ORDER BY i.pushed_at DESC, i.repository, i.tag, i.digest LIMIT ` + args.add(limit) + ` OFFSET ` + args.add(offset)
	return s.rows(ctx, now, f.Host, query, args)
}

// Pushes lists pushes, newest first. One whose digest was never learnt stands as its name does.
func (s *Store) Pushes(ctx context.Context, now InForce, f Filter, offset, limit int) ([]*Row, error) {
	var args arguments
	stands := standing{now, f.Host, &args}
	const checkGap = `CASE WHEN c.verdict <> '' THEN '' WHEN c.state = 'failed' THEN 'incomplete' ELSE 'pending' END`
	atTheTime := f.onCheck(&args)
	if f.Gap != "" {
		atTheTime += ` AND ` + checkGap + ` = ` + args.add(string(f.Gap))
	}
	query := `SELECT ` + pushColumns + `, i.name IS NOT NULL, i.name IS NOT NULL AND NOT ` + stands.assigned() + `,
		CASE WHEN i.name IS NULL THEN c.verdict ELSE ` + stands.verdict() + ` END,
		CASE WHEN i.name IS NULL THEN ` + checkGap + ` ELSE ` + stands.gap() + ` END, ` + checkColumns + `
		FROM imgcheck_pushes p
		LEFT JOIN imgcheck_images i ON i.name = ` + pushName + ` AND p.digest IN (i.digest, '') AND i.check_id IS NOT NULL
		JOIN imgcheck_checks c ON c.id = coalesce(i.check_id, p.check_id)
		WHERE NOT p.recheck AND CASE WHEN i.name IS NULL THEN true` + atTheTime + ` ELSE ` + f.onStanding(stands) + ` END` + f.onName("p", &args) + `
		ORDER BY p.pushed_at DESC, p.repository, p.tag, p.digest LIMIT ` + args.add(limit) + ` OFFSET ` + args.add(offset)
	return s.rows(ctx, now, f.Host, query, args)
}

// onStanding returns the conditions on an image i with the check c.
func (f Filter) onStanding(s standing) string {
	where := s.applies()
	if f.Verdict != "" {
		where += ` AND ` + s.verdict() + ` = ` + s.args.add(storable(f.Verdict))
	}
	if f.Gap != "" {
		where += ` AND ` + s.gap() + ` = ` + s.args.add(string(f.Gap))
	}
	if f.State != "" {
		where += ` AND c.state = ` + s.args.add(storable(f.State))
	}
	return where
}

func (s *Store) rows(ctx context.Context, now InForce, host, query string, args arguments) ([]*Row, error) {
	// One snapshot, so that a row never disagrees with its hosts.
	tx, err := s.reader.BeginTx(ctx, &sql.TxOptions{ReadOnly: true, Isolation: sql.LevelRepeatableRead})
	if err != nil {
		return nil, err
	}
	defer tx.Rollback() //nolint:errcheck // it has changed nothing
	rows, err := collect(ctx, tx, func(r *Row) []any {
		r.Check = new(Check)
		return slices.Concat(r.fields(), []any{&r.Current, &r.Unassigned, &r.Verdict, &r.Gap}, r.Check.fields())
	}, query, args...)
	if err != nil {
		return nil, err
	}
	if err := addPresentVerdicts(ctx, tx, now, rows); err != nil {
		return nil, err
	}
	if err := addPastVerdicts(ctx, tx, rows); err != nil || host == "" {
		return rows, err
	}
	for _, row := range rows {
		row.Hosts = slices.DeleteFunc(row.Hosts, func(h HostVerdict) bool { return h.Host != host })
		if !row.Current && len(row.Hosts) > 0 {
			row.Verdict = row.Hosts[0].Verdict
		}
	}
	return rows, nil
}

func addPresentVerdicts(ctx context.Context, q querier, now InForce, rows []*Row) error {
	var names []any
	byName := map[string][]*Row{}
	for _, row := range rows {
		if row.Current {
			names, byName[row.Name()] = append(names, row.Name()), append(byName[row.Name()], row)
		}
	}
	if names == nil {
		return nil
	}
	type named struct {
		Result
		name string
	}
	var args arguments
	query := `SELECT ` + verdictColumns + `, name FROM imgcheck_verdicts v WHERE name IN ` + args.list(names...) + ` ORDER BY name, host`
	verdicts, err := collect(ctx, q, func(v *named) []any { return append(v.verdictFields(), &v.name) }, query, args...)
	for _, v := range verdicts {
		key, inFleet := now.HostKeys[v.Host]
		if !inFleet {
			continue // withdrawn a moment ago
		}
		for _, row := range byName[v.name] {
			row.Hosts = append(row.Hosts, HostVerdict{&v.Result, v.Key.Host == key})
		}
	}
	return err
}

func addPastVerdicts(ctx context.Context, q querier, rows []*Row) error {
	var checks []*Check
	for _, row := range rows {
		if !row.Current {
			checks = append(checks, row.Check)
		}
	}
	if checks == nil {
		return nil
	}
	err := addResults(ctx, q, checks)
	for _, row := range rows {
		for _, r := range row.Check.Results {
			row.Hosts = append(row.Hosts, HostVerdict{Result: r})
		}
	}
	return err
}
