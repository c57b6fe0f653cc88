package store

import (
	"context"
	"strings"
)

// Filter narrows a listing. An empty field matches everything.
type Filter struct {
	Repository string // with or without its registry
	Tag        string
	Digest     string // of what was pushed, or of the manifest that was checked
	Search     string // any part of a name or digest
	Name       string // the whole reference; only for images
	State      string
	Gap        Gap // only for images and pushes
	Verdict    string
	Host       string // with Verdict: the verdict on this host
}

// onName returns the conditions on the push or image with the alias p, each after an AND.
func (f Filter) onName(p string, args *arguments) string {
	var where strings.Builder
	if f.Repository != "" {
		registry, repository, _ := strings.Cut(storable(f.Repository), "/")
		where.WriteString(` AND (p.repository = ` + args.add(storable(f.Repository)) +
			` OR p.repository = ` + args.add(repository) + ` AND p.registry = ` + args.add(registry) + `)`)
	}
	if f.Tag != "" {
		where.WriteString(` AND p.tag = ` + args.add(storable(f.Tag)))
	}
	if f.Digest != "" {
		digest := args.add(storable(f.Digest))
		where.WriteString(` AND (p.digest = ` + digest + ` OR p.check_id IN (SELECT id FROM imgcheck_checks WHERE digest = ` + digest + `))`)
	}
	if f.Search != "" {
		literal := strings.NewReplacer("!", "!!", "%", "!%", "_", "!_").Replace(strings.ToLower(storable(f.Search)))
		where.WriteString(` AND lower(p.registry || '/' || p.repository || ':' || p.tag || ' ' || p.registry || '/' || p.repository || '@' || p.digest) LIKE ` +
			args.add("%"+literal+"%") + ` ESCAPE '!'`)
	}
	return strings.ReplaceAll(where.String(), "p.", p+".")
}

// onCheck returns the conditions on a check c, each after an AND.
func (f Filter) onCheck(args *arguments) string {
	var where, verdict string
	if f.State != "" {
		where = ` AND c.state = ` + args.add(storable(f.State))
	}
	if f.Verdict != "" {
		verdict = ` AND verdict = ` + args.add(storable(f.Verdict))
	}
	if f.Host == "" {
		return where + verdict
	}
	return where + ` AND EXISTS (SELECT 1 FROM imgcheck_results WHERE check_id = c.id AND host = ` + args.add(storable(f.Host)) + verdict + `)`
}

// Check returns a check by its id, or by an id that was merged into it.
func (s *Store) Check(ctx context.Context, id string) (*Check, error) {
	return check(ctx, s.reader, id)
}

// Check is [Store.Check] within the transaction.
func (tx *Tx) Check(ctx context.Context, id string) (*Check, error) { return check(ctx, tx.SQL, id) }

func check(ctx context.Context, q querier, id string) (*Check, error) {
	c, err := first(ctx, q, (*Check).fields, `SELECT `+checkColumns+` FROM imgcheck_checks c
		WHERE id = coalesce((SELECT check_id FROM imgcheck_aliases WHERE id = $1), $1)`, storable(id))
	if err != nil {
		return nil, err
	}
	return c, addDetails(ctx, q, []*Check{c})
}

// Checks lists checks, newest first, starting after the one with the id before, if that is not empty.
func (s *Store) Checks(ctx context.Context, f Filter, before string, limit int) ([]*Check, error) {
	var args arguments
	query := `SELECT ` + checkColumns + ` FROM imgcheck_checks c WHERE true` + f.onCheck(&args)
	if where := f.onName("p", &args); where != "" {
		query += ` AND id IN (SELECT check_id FROM imgcheck_pushes p WHERE true` + where + `)`
	}
	if before != "" {
		query += ` AND id < ` + args.add(storable(before))
	}
	query += ` ORDER BY id DESC LIMIT ` + args.add(limit)
	checks, err := collect(ctx, s.reader, (*Check).fields, query, args...)
	if err != nil {
		return nil, err
	}
	if err := addDetails(ctx, s.reader, checks); err != nil {
		return nil, err
	}
	for _, c := range checks {
		c.Prefer(f.names)
	}
	return checks, nil
}

// names reports whether a push has the repository and tag that were asked for.
func (f Filter) names(p *Push) bool {
	inRepository := f.Repository == "" || f.Repository == p.Repository || f.Repository == p.Source()
	return inRepository && (f.Tag == "" || f.Tag == p.Tag)
}

// AddDetails fills in the names and results of checks.
func (s *Store) AddDetails(ctx context.Context, checks []*Check) error {
	return addDetails(ctx, s.reader, checks)
}

func addDetails(ctx context.Context, q querier, checks []*Check) error {
	if len(checks) == 0 {
		return nil
	}
	where, args := ofChecks(checks)
	pushes, err := collect(ctx, q, func(p *Push) []any { return append(p.fields(), &p.Current) }, `
		SELECT `+pushColumns+`, EXISTS (SELECT 1 FROM imgcheck_images WHERE name = `+pushName+` AND digest = p.digest) AS is_current
		FROM imgcheck_pushes p`+where+` ORDER BY is_current DESC, tag = '', pushed_at, repository, tag`, args...)
	if err != nil {
		return err
	}
	byCheck := map[string][]*Push{}
	for _, p := range pushes {
		byCheck[p.CheckID] = append(byCheck[p.CheckID], p)
	}
	for _, c := range checks {
		c.Pushes = byCheck[c.ID]
	}
	return addResults(ctx, q, checks)
}

func addResults(ctx context.Context, q querier, checks []*Check) error {
	where, args := ofChecks(checks)
	results, err := collect(ctx, q, (*Result).fields, `SELECT `+resultColumns+` FROM imgcheck_results`+where+` ORDER BY position`, args...)
	byCheck := map[string][]*Result{}
	for _, r := range results {
		byCheck[r.CheckID] = append(byCheck[r.CheckID], r)
	}
	for _, c := range checks {
		if c.Verdict != "" { // it may have finished since it was read
			c.Results = byCheck[c.ID]
		}
	}
	return err
}

func ofChecks(checks []*Check) (where string, args arguments) {
	ids := make([]any, len(checks))
	for i, c := range checks {
		ids[i] = c.ID
	}
	where = ` WHERE check_id IN ` + args.list(ids...)
	return where, args
}
