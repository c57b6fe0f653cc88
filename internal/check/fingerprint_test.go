package check

import (
	"testing"

	"github.com/imgcheck/imgcheck/internal/check/accept"
	"github.com/imgcheck/imgcheck/internal/check/analysis"
	"github.com/imgcheck/imgcheck/internal/host/profile"
	"github.com/imgcheck/imgcheck/rules"
)

func checkApp(t *testing.T, description string, baseline []rules.Result) (results []rules.Result, notices []string) {
	t.Helper()
	req := requestFor(t, build(description), must(profile.Parse("t4.yaml", []byte("gpus: [T4]\ndriver: 535")))...)
	req.Baseline = &accept.Baseline{File: "baseline.json", Results: baseline}
	r := run(t, req)
	return r.Results, r.Notices
}

func wantAccepted(t *testing.T, description string, baseline []rules.Result, want bool) {
	t.Helper()
	results, notices := checkApp(t, description, baseline)
	if len(results[0].Findings) == 0 || (results[0].Verdict == rules.Pass) != want || want && len(notices) > 0 {
		t.Errorf("with\n%s\ngot %+v and %q", description, results[0], notices)
	}
}

func baselineOf(findings ...rules.Finding) []rules.Result {
	return []rules.Result{{Host: "t4", Findings: findings}}
}

func TestTheTableOfPackagesDoesNotDecideAFingerprint(t *testing.T) {
	const program, glib, gthread = "-- /app elf --\nprogram\nneeds ", "libglib-2.0.so.0", "libgthread-2.0.so.0"
	missing := func(key, subject string, more ...string) rules.Finding {
		return rules.Finding{
			Rule: "missing-library", Severity: rules.Error, Path: "/app", Subject: subject, Subjects: more,
			Fingerprint: analysis.Fingerprint("missing-library", key),
		}
	}
	for _, name := range []string{glib, "libinnotable.so.1"} {
		if results, _ := checkApp(t, program+name, nil); results[0].Findings[0].Fingerprint != missing(name, name).Fingerprint {
			t.Errorf("%s: %+v", name, results[0].Findings)
		}
	}
	both := program + gthread + " " + glib
	// As if the table had had no row for them, and as the first release wrote it.
	wantAccepted(t, both, baselineOf(missing(glib, glib), missing(gthread, gthread)), true)
	wantAccepted(t, both, baselineOf(missing("package libglib2.0-0", gthread, glib)), true)
	wantAccepted(t, both, baselineOf(missing(glib, glib)), false)
	now, _ := checkApp(t, both, nil)
	wantAccepted(t, program+gthread, now, true)
}

func TestAFilesListOfGPUsDoesNotDecideAFingerprint(t *testing.T) {
	with := func(a, b string) string {
		return "-- /app elf --\nprogram\nneeds /opt/a.so /opt/b.so\n-- /opt/a.so elf --\nfatbin " + a + "\n-- /opt/b.so elf --\nfatbin " + b + "\n"
	}
	before, _ := checkApp(t, with("sm_80", "sm_80"), nil)
	after, _ := checkApp(t, with("sm_80 sm_90", "sm_80 sm_90"), nil)
	if a, b := before[0].Findings, after[0].Findings; len(a) != 1 || len(b) != 1 || a[0].Rule != "gpu-arch" || a[0].Fingerprint != b[0].Fingerprint {
		t.Fatalf("%+v\n%+v", a, b)
	}
	wantAccepted(t, with("sm_80", "sm_90"), before, true)
	wantAccepted(t, with("sm_75", "sm_80"), before, true)
	one, _ := checkApp(t, with("sm_80", "sm_75"), nil)
	wantAccepted(t, with("sm_80", "sm_80"), one, false)
	wantAccepted(t, with("sm_80", "sm_90"), one, false)

	released := before[0].Findings[0]
	released.Fingerprint, released.Aliases = analysis.Fingerprint("gpu-arch", "sm_80 sm_75"), nil
	wantAccepted(t, with("sm_80", "sm_80"), baselineOf(released), true)
}
