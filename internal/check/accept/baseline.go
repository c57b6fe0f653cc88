package accept

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/imgcheck/imgcheck/rules"
)

// baselineSource tells a baseline's acceptances from those of an ignore, whose source is a file and a line.
const baselineSource = "baseline"

// A Baseline is the results of an earlier check.
type Baseline struct {
	File    string
	Results []rules.Result
}

// Known marks the findings that the baseline already had. It returns notices about findings that have grown
// and findings that are gone.
func (b *Baseline) Known(results []rules.Result) []string {
	var notices []string
	for _, result := range results {
		earlier := b.findingsFor(result.Host)
		for i := range result.Findings {
			finding := &result.Findings[i]
			if finding.Accepted != nil {
				continue
			}
			before := earlier[finding.Fingerprint]
			if slices.ContainsFunc(before, func(old rules.Finding) bool { return Covers(old, *finding) }) {
				finding.Accepted = &rules.Acceptance{Reason: "already in " + b.File, Source: baselineSource}
			} else if len(before) > 0 && finding.Severity != rules.Note {
				notices = append(notices, fmt.Sprintf("%s: the %s finding about %s counts as new, because %s", b.File, finding.Rule, finding.Subject, growth(before[0], *finding)))
			}
		}
	}
	slices.Sort(notices)
	notices = slices.Compact(notices)
	if gone := b.gone(results); gone > 0 {
		notices = append(notices, fmt.Sprintf("%s: %d of its findings no longer occur; write it again, so that they cannot come back unnoticed", b.File, gone))
	}
	return notices
}

// Covers reports whether a finding is no worse than an earlier one with the same fingerprint.
func Covers(earlier, now rules.Finding) bool {
	return earlier.Fingerprint == now.Fingerprint && growth(earlier, now) == ""
}

// growth says how a finding is worse than an earlier one, if it is. Files are only counted, since a rebuild may move them.
func growth(earlier, now rules.Finding) string {
	switch {
	case !earlier.Severity.AtLeast(now.Severity):
		return "it was only a " + string(earlier.Severity)
	case len(now.Paths) > len(earlier.Paths):
		return "it has spread to more files"
	case len(now.Subjects) > len(earlier.Subjects):
		return "more is missing than before"
	}
	known := map[string]bool{}
	for _, subject := range subjects(earlier) {
		known[unversioned(subject)] = true
	}
	for _, subject := range subjects(now) {
		if !known[unversioned(subject)] {
			return subject + " was not part of it"
		}
	}
	return ""
}

// changeable is what a rebuild may change in a subject: its folder, auditwheel's hash, and versions.
var changeable = regexp.MustCompile(`^.*/|-[0-9a-f]{8}\b|[0-9.]+`)

func unversioned(subject string) string { return changeable.ReplaceAllString(subject, "") }

// findingsFor returns, by fingerprint, what the baseline had on a host. A host that it does not know, perhaps
// only by a new name, gets the findings of all.
func (b *Baseline) findingsFor(host string) map[string][]rules.Finding {
	knows := slices.ContainsFunc(b.Results, func(r rules.Result) bool { return r.Host == host })
	findings := map[string][]rules.Finding{}
	for _, result := range b.Results {
		if knows && result.Host != host {
			continue
		}
		for _, f := range result.Findings {
			// What an ignore accepted is left to it, or its expiry would mean nothing.
			if f.Accepted == nil || f.Accepted.Source == baselineSource {
				findings[f.Fingerprint] = append(findings[f.Fingerprint], f)
			}
		}
	}
	return findings
}

// gone counts the baseline's errors and warnings that the hosts checked now no longer have.
func (b *Baseline) gone(results []rules.Result) int {
	hosts, present := map[string]bool{}, map[string]bool{}
	for _, result := range results {
		hosts[result.Host] = true
		for _, f := range result.Findings {
			present[f.Fingerprint] = true
		}
	}
	gone := map[string]bool{}
	for _, result := range b.Results {
		for _, f := range result.Findings {
			if hosts[result.Host] && f.Severity != rules.Note && !present[f.Fingerprint] {
				gone[f.Fingerprint] = true
			}
		}
	}
	return len(gone)
}
