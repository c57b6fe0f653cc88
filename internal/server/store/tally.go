package store

import (
	"context"

	"github.com/imgcheck/imgcheck/rules"
)

// Tally counts images by how they stand. One that fails on a host and has a gap on another counts for both.
type Tally struct {
	Pass, Fail, Incomplete, Pending int
}

// HostTally counts the images that apply to one host.
type HostTally struct {
	Pass, Fail int
	Unjudged   int // pending or incomplete
}

// Tally counts the images whose names match a filter, on the filter's host or else on all.
func (s *Store) Tally(ctx context.Context, now InForce, f Filter) (Tally, error) {
	type group struct {
		verdict rules.Verdict
		gap     Gap
		images  int
	}
	var args arguments
	stands := standing{now, f.Host, &args}
	query := `SELECT ` + stands.verdict() + `, ` + stands.gap() + `, count(*)
		FROM imgcheck_images i LEFT JOIN imgcheck_checks c ON c.id = i.check_id WHERE ` + stands.applies() + f.onName("i", &args) + ` GROUP BY 1, 2`
	groups, err := collect(ctx, s.reader, func(g *group) []any { return []any{&g.verdict, &g.gap, &g.images} }, query, args...)
	verdicts, gaps := map[rules.Verdict]int{}, map[Gap]int{}
	for _, g := range groups {
		verdicts[g.verdict] += g.images
		gaps[g.gap] += g.images
	}
	return Tally{verdicts[rules.Pass], verdicts[rules.Fail], gaps[Incomplete], gaps[Pending]}, err
}

// HostTallies counts the images whose names match a filter, for each host.
func (s *Store) HostTallies(ctx context.Context, now InForce, f Filter) (map[string]HostTally, error) {
	type group struct {
		host, key string
		verdict   rules.Verdict
		images    int
	}
	var args arguments
	named, from := f.onName("i", &args), `imgcheck_verdicts v`
	if named != "" {
		// SQLite keeps to the order of a cross join, and so matches each name once and not once for each host.
		from = `imgcheck_images i CROSS JOIN imgcheck_verdicts v WHERE v.name = i.name` + named
	}
	// An image that the fleet has not seen yet is unjudged on every host, apart from those for which it has a row.
	id := args.add(now.FleetID)
	unassigned := ` WHERE (i.fleet_id < ` + id + ` OR i.fleet_id > ` + id + `)` + named
	groups, err := collect(ctx, s.reader, func(g *group) []any { return []any{&g.host, &g.key, &g.verdict, &g.images} }, `
		SELECT host, host_key, verdict, count(*) FROM `+from+` GROUP BY host, host_key, verdict
		UNION ALL SELECT '', '', '', count(*) FROM imgcheck_images i`+unassigned+`
		UNION ALL SELECT host, '', '', -count(*) FROM imgcheck_images i CROSS JOIN imgcheck_verdicts v`+unassigned+` AND v.name = i.name GROUP BY host`, args...)
	tallies := map[string]HostTally{}
	for _, g := range groups {
		tally := tallies[g.host]
		switch {
		case g.key == "" || g.key != now.HostKeys[g.host]:
			tally.Unjudged += g.images
		case g.verdict == rules.Pass:
			tally.Pass += g.images
		default:
			tally.Fail += g.images
		}
		tallies[g.host] = tally
	}
	for host := range now.HostKeys {
		tally := tallies[host]
		tally.Unjudged += tallies[""].Unjudged
		tallies[host] = tally
	}
	return tallies, err
}
