package report

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/rules"
)

// A Cause is a finding together with every host on which it reads the same.
type Cause struct {
	rules.Finding
	Hosts []string
	// ID is the fingerprint, made unique where one fault is worded differently on different hosts.
	ID string
}

// Causes merges the findings of all hosts: first those that are open, gravest first, then those accepted.
func (r *Report) Causes() []Cause {
	type wording struct {
		fingerprint, path, message, fix string
		severity                        rules.Severity
		accepted                        bool
	}
	var causes []Cause
	index, taken := map[wording]int{}, map[string]bool{}
	for _, result := range r.Results {
		for _, f := range result.Findings {
			key := wording{f.Fingerprint, f.Path, f.Message, f.Fix, f.Severity, f.Accepted != nil}
			if i, seen := index[key]; seen {
				if !slices.Contains(causes[i].Hosts, result.Host) {
					causes[i].Hosts = append(causes[i].Hosts, result.Host)
				}
				continue
			}
			id := f.Fingerprint
			for taken[id] {
				id = fmt.Sprintf("%s-%.4x", f.Fingerprint, sha256.Sum256([]byte(id+result.Host)))
			}
			index[key], taken[id] = len(causes), true
			causes = append(causes, Cause{Finding: f, Hosts: []string{result.Host}, ID: id})
		}
	}
	slices.SortStableFunc(causes, func(a, b Cause) int { return cmp.Compare(urgency(b.Finding), urgency(a.Finding)) })
	return causes
}

// rank orders severities: a graver one has a higher rank.
func rank(severity rules.Severity) int {
	return slices.Index([]rules.Severity{rules.Note, rules.Warning, rules.Error}, severity)
}

func urgency(f rules.Finding) int {
	if f.Accepted != nil {
		return rank(f.Severity) - 10
	}
	return rank(f.Severity)
}

// listed returns the causes that a format shows one by one.
func (r *Report) listed(opts Options) []Cause {
	return slices.DeleteFunc(r.Causes(), func(c Cause) bool { return c.Severity == rules.Note && !opts.All })
}

func splitAccepted(causes []Cause) (open, accepted []Cause) {
	i := slices.IndexFunc(causes, func(c Cause) bool { return c.Accepted != nil })
	if i < 0 {
		return causes, nil
	}
	return causes[:i], causes[i:]
}

// A tally counts findings. An accepted error or warning counts only as accepted.
type tally struct{ Errors, Warnings, Notes, Accepted int }

func (t *tally) add(f rules.Finding) {
	switch {
	case f.Severity == rules.Note:
		t.Notes++
	case f.Accepted != nil:
		t.Accepted++
	case f.Severity == rules.Error:
		t.Errors++
	default:
		t.Warnings++
	}
}

func tallyOf(result rules.Result) tally {
	var t tally
	for _, f := range result.Findings {
		t.add(f)
	}
	return t
}

func (r *Report) tally() tally {
	var t tally
	for _, c := range r.Causes() {
		t.add(c.Finding)
	}
	return t
}

func (t tally) String() string {
	var parts []string
	if t.Errors > 0 {
		parts = append(parts, Count(t.Errors, "error"))
	}
	if t.Warnings > 0 {
		parts = append(parts, Count(t.Warnings, "warning"))
	}
	if t.Accepted > 0 {
		parts = append(parts, fmt.Sprintf("%d accepted", t.Accepted))
	}
	return cmp.Or(strings.Join(parts, ", "), "no errors or warnings")
}

// gaps returns what was not checked, each thing once, with the hosts unless that is all of them.
func (r *Report) gaps() []string {
	var gaps []string
	hosts := map[string][]string{}
	for _, result := range r.Results {
		for _, text := range result.NotChecked {
			if hosts[text] == nil {
				gaps = append(gaps, text)
			}
			hosts[text] = append(hosts[text], result.Host)
		}
	}
	for i, text := range gaps {
		if len(hosts[text]) < len(r.Results) {
			gaps[i] += " (on " + Some(hosts[text]) + ")"
		}
	}
	return gaps
}
