package accept

import (
	"strings"
	"testing"
	"time"

	"github.com/imgcheck/imgcheck/rules"
)

func pattern(t *testing.T, alternatives ...string) Pattern {
	t.Helper()
	p, err := NewPattern(alternatives...)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestPattern(t *testing.T) {
	for _, c := range []struct {
		pattern, text string
		want          bool
	}{
		{"/opt/*", "/opt/a/b.so", true},
		{"/opt/**/b.so", "/opt/b.so", true},
		{"/opt/**/b.so", "/opt/ab.so", false},
		{"libcudart.so.1?", "libcudart.so.12", true},
		{"libstdc++.so.6", "libstdc++.so.6", true},
		{"liba.so", "libaxso", false},
		{"liba.so", "liba.so.1", false},
		{`a\*`, `a\b`, true},
	} {
		if got := pattern(t, c.pattern).Matches(c.text); got != c.want {
			t.Errorf("%q on %q: %v", c.pattern, c.text, got)
		}
	}
}

func grouped() rules.Finding {
	return rules.Finding{Rule: "missing-library", Severity: rules.Error, Fingerprint: "f", Path: "/app/a.so", Paths: []string{"/opt/b.so"}, Subject: "libx.so"}
}

func on(host string, findings ...rules.Finding) rules.Result {
	return rules.Result{Host: host, Findings: findings}
}

func wantOutcome(t *testing.T, result rules.Result, notices []string, accepted bool, notice string) {
	t.Helper()
	if got := result.Findings[0].Accepted != nil; got != accepted {
		t.Errorf("accepted is %v", got)
	}
	if got := strings.Join(notices, "\n"); !strings.Contains(got, notice) || notice == "" && got != "" {
		t.Errorf("the notices are %q, want %q", got, notice)
	}
}

func TestIgnored(t *testing.T) {
	lastMinute := time.Date(2027, 3, 31, 23, 59, 0, 0, time.UTC)
	subject := pattern(t, "libx*")
	for name, c := range map[string]struct {
		ignores  []Ignore
		accepted bool
		notice   string
	}{
		"by subject":      {[]Ignore{{Subject: subject}}, true, ""},
		"another rule":    {[]Ignore{{Subject: subject, Rule: pattern(t, "gpu-*")}}, false, "matches no finding"},
		"another host":    {[]Ignore{{Subject: subject, Host: pattern(t, "a100")}}, false, "none of the hosts"},
		"one of its path": {[]Ignore{{Path: pattern(t, "/app/*")}}, false, "also about /opt/b.so"},
		"two together":    {[]Ignore{{Path: pattern(t, "/app/*")}, {Path: pattern(t, "/opt/*")}}, true, ""},
		"on its last day": {[]Ignore{{Subject: subject, Expires: "2027-03-31"}}, true, ""},
		"the day after":   {[]Ignore{{Subject: subject, Expires: "2027-03-30"}}, false, "expired on 2027-03-30"},
	} {
		t.Run(name, func(t *testing.T) {
			results := []rules.Result{on("t4", grouped())}
			wantOutcome(t, results[0], Ignored(results, c.ignores, lastMinute), c.accepted, c.notice)
		})
	}
}

func TestBaseline(t *testing.T) {
	edited := func(edit func(*rules.Finding)) rules.Finding {
		f := grouped()
		edit(&f)
		return f
	}
	for name, c := range map[string]struct {
		earlier  []rules.Result
		accepted bool
		notice   string
	}{
		"the same":              {[]rules.Result{on("t4", grouped())}, true, ""},
		"a file was renamed":    {[]rules.Result{on("t4", edited(func(f *rules.Finding) { f.Paths = []string{"/opt/b-1.so"} }))}, true, ""},
		"the host was renamed":  {[]rules.Result{on("old", grouped())}, true, ""},
		"only on another host":  {[]rules.Result{on("t4"), on("k80", grouped())}, false, ""},
		"it was a warning":      {[]rules.Result{on("t4", edited(func(f *rules.Finding) { f.Severity = rules.Warning }))}, false, "only a warning"},
		"it has spread":         {[]rules.Result{on("t4", edited(func(f *rules.Finding) { f.Paths = nil }))}, false, "more files"},
		"a version has changed": {[]rules.Result{on("t4", edited(func(f *rules.Finding) { f.Subject = "libx-1a2b3c4d.so.1.2" }))}, true, ""},
		"another need":          {[]rules.Result{on("t4", edited(func(f *rules.Finding) { f.Subject = "liby.so" }))}, false, "libx.so was not part of it"},
		"another finding":       {[]rules.Result{on("t4", edited(func(f *rules.Finding) { f.Fingerprint = "g" }))}, false, "1 of its findings no longer occur"},
		"an ignore accepted it": {[]rules.Result{on("t4", edited(func(f *rules.Finding) { f.Accepted = &rules.Acceptance{Source: "c.yaml:1"} }))}, false, ""},
		"a baseline did":        {[]rules.Result{on("t4", edited(func(f *rules.Finding) { f.Accepted = &rules.Acceptance{Source: baselineSource} }))}, true, ""},
	} {
		t.Run(name, func(t *testing.T) {
			results, baseline := []rules.Result{on("t4", grouped())}, Baseline{File: "baseline.json", Results: c.earlier}
			wantOutcome(t, results[0], baseline.Known(results), c.accepted, c.notice)
		})
	}
}
