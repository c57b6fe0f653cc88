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
			var before []rules.Finding
			for _, name := range fingerprints(*finding) {
				before = append(before, earlier[name]...)
			}
			if len(before) == 0 {
				continue
			}
			// What was several findings may now be grouped as one.
			covers := func(old rules.Finding) bool { return growth(old, *finding) == "" }
			if slices.ContainsFunc(before, covers) || covers(joined(before)) {
				finding.Accepted = &rules.Acceptance{Reason: "already in " + b.File, Source: baselineSource}
			} else if finding.Severity != rules.Note {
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

func fingerprints(f rules.Finding) []string { return append([]string{f.Fingerprint}, f.Aliases...) }

// Same reports whether two findings are of one fault: they share a fingerprint or an alias.
func Same(a, b rules.Finding) bool {
	names := fingerprints(b)
	return slices.ContainsFunc(fingerprints(a), func(name string) bool { return slices.Contains(names, name) })
}

// Covers reports whether a finding is no worse than an earlier one of the same fault.
func Covers(earlier, now rules.Finding) bool {
	return Same(earlier, now) && growth(earlier, now) == ""
}

// joined makes one finding of the first with each fingerprint. Repeats are the same finding on other hosts.
func joined(findings []rules.Finding) rules.Finding {
	all := findings[0]
	seen := map[string]bool{all.Fingerprint: true}
	for _, f := range findings[1:] {
		if seen[f.Fingerprint] {
			continue
		}
		seen[f.Fingerprint] = true
		all.Paths, all.Subjects = added(all.Paths, all.Path, paths(f)), added(all.Subjects, all.Subject, subjects(f))
		if f.Severity.AtLeast(all.Severity) {
			all.Severity = f.Severity
		}
	}
	return all
}

func added(others []string, first string, more []string) []string {
	others = slices.Compact(slices.Sorted(slices.Values(slices.Concat(others, more))))
	return slices.DeleteFunc(others, func(name string) bool { return name == first })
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
				for _, name := range fingerprints(f) {
					findings[name] = append(findings[name], f)
				}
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
			for _, name := range fingerprints(f) {
				present[name] = true
			}
		}
	}
	gone := map[string]bool{}
	for _, result := range b.Results {
		for _, f := range result.Findings {
			occurs := slices.ContainsFunc(fingerprints(f), func(name string) bool { return present[name] })
			if hosts[result.Host] && f.Severity != rules.Note && !occurs {
				gone[f.Fingerprint] = true
			}
		}
	}
	return len(gone)
}
