package queue

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/riverqueue/river"

	"github.com/imgcheck/imgcheck/internal/server/fleet"
	"github.com/imgcheck/imgcheck/internal/server/notify"
	"github.com/imgcheck/imgcheck/internal/server/store"
)

func (r *rig) runChecks() {
	r.ok(r.recheck(r.t.Context()))
	for _, job := range stored[checkJob](r) {
		r.ok(r.workCheck(r.t.Context(), job))
	}
}

func (r *rig) wantTally(want store.Tally) {
	r.t.Helper()
	if got := must(r.store.Tally(r.t.Context(), must(r.Fleet(r.t.Context())).InForce, store.Filter{})); got != want {
		r.t.Errorf("the tally is %+v, want %+v", got, want)
	}
}

func TestAVerdictDoesNotOutliveAnUpgrade(t *testing.T) {
	ctx, old := t.Context(), newRig(t)
	event := old.push("app", "a")
	old.ok(old.workResolve(ctx, old.accept(event)))
	old.runChecks()
	old.wantTally(store.Tally{Pass: 1})

	upgraded := &rig{replicaOf(old.store, old.registries, "2.0"), t, old.registry}
	upgraded.publish("name: first")
	old.wantTally(store.Tally{Pending: 1})
	old.ok(old.recheck(ctx))
	if err := old.workCheck(ctx, stored[checkJob](old)[1]); !errors.Is(err, new(river.JobSnoozeError)) {
		t.Errorf("the old version did not leave the check to the new one: %v", err)
	}
	if c := must(upgraded.Submit(ctx, event.Push)); c.Verdict != "" {
		t.Errorf("the old version's verdict was used: %+v", c)
	}
	upgraded.runChecks()
	old.wantTally(store.Tally{Pass: 1})

	// The old replica restarts, and so publishes, just before the rollout ends it.
	old.publish("name: second")
	upgraded.ok(upgraded.store.Leave(ctx, old.client.ID()))
	upgraded.runChecks()
	upgraded.wantTally(store.Tally{Pass: 1})
	if f := must(upgraded.Fleet(ctx)); f.Imgcheck() != "2.0" || f.Hosts[0].Name != "second" {
		t.Errorf("the fleet is %s", f.Document)
	}
}

func TestAnUpgradeTellsOfNoFailureAgain(t *testing.T) {
	ctx, r := t.Context(), newRig(t)
	for _, version := range []string{"1.0", "2.0"} {
		r.Queue = replicaOf(r.store, r.registries, version)
		r.opts.Targets, r.opts.NotifyRechecks = []*notify.Target{{ID: "team"}}, true
		r.publish("{name: graviton, arch: arm64}")
		r.ok(r.workResolve(ctx, r.accept(r.push("app", "a"))))
		r.runChecks()
	}
	if failing, told := must(r.store.Checks(ctx, store.Filter{Verdict: "fail"}, "", 10)), stored[notifyJob](r); len(failing) != 2 || len(told) != 1 {
		t.Errorf("%d checks fail, and %d are told of", len(failing), len(told))
	}
}

func TestAPassDoesNotOutliveItsIgnore(t *testing.T) {
	ctx, r := t.Context(), newRig(t)
	// All this happened on the ignore's last day.
	lastDay := time.Now().UTC().AddDate(0, 0, -1)
	config := fmt.Appendf(nil, "ignores: [{rule: missing-library, reason: for now, expires: %s}]", lastDay.Format(time.DateOnly))
	f := must(must(fleet.New(nil, nil, fleet.Policy{Config: config})).At("1.0", lastDay))
	event := r.push("app", "a")
	image := &store.Image{Push: *resolveJob{Event: event, ReceivedAt: lastDay}.push(), Manifests: fmt.Sprintf(`{"digest": %q}`, event.Digest)}
	r.ok(r.store.PublishFleet(ctx, f.ID, f.Document))
	r.ok(r.store.Update(ctx, func(tx *store.Tx) error { return r.reassign(ctx, tx, f, image) }))
	passed := []*store.Result{{Host: f.Hosts[0].Name, Key: f.ResultKey(f.Hosts[0], event.Digest), Verdict: "pass"}}
	r.ok(r.store.Update(ctx, func(tx *store.Tx) error {
		_, err := tx.Finish(ctx, image.CheckID, must(store.NewOutcome("pass", passed, nil)))
		return err
	}))
	if then := must(r.store.Tally(ctx, f.InForce, store.Filter{})); then.Pass != 1 {
		t.Fatalf("on that day the tally was %+v", then)
	}

	r.wantTally(store.Tally{Pending: 1})
	if c := must(r.Submit(ctx, event.Push)); c.Verdict != "" {
		t.Errorf("yesterday's verdict was used: %+v", c)
	}
	today := must(r.Fleet(ctx))
	if lagging := must(today.At("1.0", lastDay)); lagging.ID != today.ID || must(r.store.CurrentFleet(ctx)) != today.ID {
		t.Error("replicas would disagree on the fleet")
	}
}

func TestRechecksForAWithdrawnProfileDoNotRun(t *testing.T) {
	ctx, r := t.Context(), newRig(t)
	r.ok(r.workResolve(ctx, r.accept(r.push("app", "a"))))
	r.publish("name: withdrawn")
	r.ok(r.recheck(ctx))
	r.publish("name: last")
	if err := r.workCheck(ctx, stored[checkJob](r)[1]); !errors.Is(err, new(river.JobSnoozeError)) {
		t.Errorf("the recheck did not wait for its image to be assigned again: %v", err)
	}
	r.runChecks()
	var hosts []string
	for _, c := range must(r.store.Checks(ctx, store.Filter{}, "", 10)) {
		hosts = append(hosts, c.Hosts...)
	}
	// The push's own check is run, since its id has been handed out.
	if fmt.Sprint(hosts) != "[last first]" {
		t.Errorf("there are checks on %s", hosts)
	}
	r.wantTally(store.Tally{Pass: 1})
}

func TestRechecksExpireWithTheirPush(t *testing.T) {
	ctx, r := t.Context(), newRig(t)
	job := r.accept(r.push("app", "a"))
	job.Args.ReceivedAt = time.Now().Add(-2 * time.Hour)
	r.ok(r.workResolve(ctx, job))
	r.publish("name: second")
	r.runChecks()
	for _, step := range []struct {
		retention time.Duration
		checks    int
	}{{3 * time.Hour, 2}, {time.Hour, 0}} {
		r.opts.Retention = step.retention
		r.ok(r.expire(ctx))
		if left := must(r.store.Checks(ctx, store.Filter{}, "", 10)); len(left) != step.checks {
			t.Errorf("a retention of %s leaves %d checks", step.retention, len(left))
		}
	}
}
