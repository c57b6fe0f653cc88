package queue

import (
	"encoding/json"
	"errors"
	"io"
	"log"
	"log/slog"
	"net/http/httptest"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/imgcheck/imgcheck/inspect"
	"github.com/imgcheck/imgcheck/internal/dev/testimage"
	"github.com/imgcheck/imgcheck/internal/host/profile"
	"github.com/imgcheck/imgcheck/internal/server/fleet"
	"github.com/imgcheck/imgcheck/internal/server/metrics"
	"github.com/imgcheck/imgcheck/internal/server/notify"
	"github.com/imgcheck/imgcheck/internal/server/registries"
	"github.com/imgcheck/imgcheck/internal/server/sender"
	"github.com/imgcheck/imgcheck/internal/server/store"
	"github.com/imgcheck/imgcheck/rules"
)

// These tests run each job by hand, so as to choose the order. The service's own tests leave that to River.

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type rig struct {
	*Queue
	t        *testing.T
	registry string
}

func newRig(t *testing.T) *rig {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	t.Cleanup(server.Close)
	address := server.Listener.Addr().String()
	r := &rig{newQueue(t, must(registries.New(inspect.Options{AllowedRegistries: []string{address}, NoCache: true}))), t, address}
	r.publish("name: first")
	return r
}

func newQueue(t *testing.T, client *registries.Client) *Queue {
	db := must(store.OpenSQLite(t.Context(), t.TempDir()))
	t.Cleanup(func() { db.Close() })
	return replicaOf(db, client, "1.0")
}

func replicaOf(db *store.Store, client *registries.Client, version string) *Queue {
	return must(New(db, client, metrics.New(), slog.New(slog.DiscardHandler), Options{Version: version, Workers: 1, MaxLength: 100, Attempts: 10, Timeout: time.Hour}))
}

func (r *rig) ok(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) publish(text string) {
	r.ok(r.Publish(r.t.Context(), must(fleet.New(must(profile.Parse("hosts", []byte(text))), nil, fleet.Policy{}))))
}

// healthy is an image for amd64. The label sets its digest apart.
func healthy(label string) v1.Image {
	return must(testimage.Parse(txtar.Parse([]byte("-- config --\nCmd: [/app]\n-- /app elf --\nstatic\nstring " + label)))).V1()
}

func (r *rig) push(repository, label string) Event { return r.put(repository, healthy(label)) }

// put tags an image or index as v1, and returns the event for it.
func (r *rig) put(repository string, content remote.Taggable) Event {
	p := sender.Push{Registry: r.registry, Repository: repository, Tag: "v1", Digest: must(partial.Digest(content)).String()}
	r.ok(remote.Push(must(name.ParseReference(p.Name())), content))
	return Event{Push: p, Sender: "distribution"}
}

func (r *rig) delete(e Event) {
	r.ok(remote.Delete(must(name.ParseReference(e.Registry + "/" + e.Repository + "@" + e.Digest))))
}

// stored returns the jobs of one kind, oldest first, each at its first attempt.
func stored[T river.JobArgs](r *rig) (jobs []*river.Job[T]) {
	var args T
	for _, row := range must(r.client.JobList(r.t.Context(), river.NewJobListParams().Kinds(args.Kind()).States(rivertype.JobStateAvailable))).Jobs {
		job := &river.Job[T]{JobRow: row}
		r.ok(json.Unmarshal(row.EncodedArgs, &job.Args))
		job.Attempt = 1
		jobs = append(jobs, job)
	}
	return jobs
}

// accept stores an event, and returns its job.
func (r *rig) accept(e Event) *river.Job[resolveJob] {
	r.ok(r.Accept(r.t.Context(), []Event{e}))
	jobs := stored[resolveJob](r)
	return jobs[len(jobs)-1]
}

func (r *rig) wantImage(digest string) *store.Row {
	r.t.Helper()
	images := must(r.store.Images(r.t.Context(), must(r.Fleet(r.t.Context())).InForce, store.Filter{}, 0, 10))
	if len(images) != 1 || images[0].Digest != digest {
		r.t.Fatalf("%d images, want one with the digest %s", len(images), digest)
	}
	return images[0]
}

func TestTheLastPushOfATagInOneRequestWins(t *testing.T) {
	r := newRig(t)
	events := []Event{r.push("app", "a"), r.push("app", "b"), r.push("app", "c")}
	r.ok(r.Accept(t.Context(), events))
	for _, job := range slices.Backward(stored[resolveJob](r)) {
		r.ok(r.workResolve(t.Context(), job))
	}
	r.wantImage(events[2].Digest)
}

func TestAPushUnderAnotherNameOutlastsARegistryThatLags(t *testing.T) {
	r := newRig(t)
	late, own := r.push("app", "late"), r.push("app", "own")
	r.ok(r.workResolve(t.Context(), r.accept(own)))
	r.delete(late)
	late.Guessed = true
	job := r.accept(late)
	if r.workResolve(t.Context(), job) == nil {
		t.Error("the push was dropped at its first attempt")
	}
	job.Attempt = shortAttempts
	r.ok(r.workResolve(t.Context(), job))
	r.wantImage(own.Digest)

	job.Attempt = 2
	r.push("app", "late")
	r.ok(r.workResolve(t.Context(), job))
	r.wantImage(late.Digest)
}

func TestAPushDoesNotWaitBehindRechecks(t *testing.T) {
	r := newRig(t)
	event := r.push("app", "a")
	r.ok(r.workResolve(t.Context(), r.accept(event)))
	r.publish("name: second")
	r.ok(r.recheck(t.Context()))
	r.ok(r.workResolve(t.Context(), r.accept(event)))

	id := r.wantImage(event.Digest).Check.ID
	jobs := slices.DeleteFunc(stored[checkJob](r), func(job *river.Job[checkJob]) bool { return job.Args.CheckID != id })
	if len(jobs) != 2 || jobs[1].Priority != pushPriority {
		t.Fatalf("the check has %d jobs", len(jobs))
	}
	r.ok(r.workCheck(t.Context(), jobs[1]))
	done := must(r.store.Check(t.Context(), id))
	r.ok(r.workCheck(t.Context(), jobs[0]))
	if again := must(r.store.Check(t.Context(), id)); done.Verdict != rules.Pass || !again.StartedAt.Equal(done.StartedAt) {
		t.Errorf("the first job left %+v, and the second %+v", done, again)
	}
}

func TestAPromotedImageIsPulledFromWhereItStillIs(t *testing.T) {
	r := newRig(t)
	staged := r.push("staging", "a")
	r.ok(r.workResolve(t.Context(), r.accept(staged)))
	r.ok(r.workResolve(t.Context(), r.accept(r.push("production", "a"))))
	r.delete(staged)
	job := stored[checkJob](r)[0]
	r.ok(r.workCheck(t.Context(), job))
	if c := must(r.store.Check(t.Context(), job.Args.CheckID)); c.Verdict != rules.Pass {
		t.Errorf("the check is %+v", c)
	}
}

func TestEachIndexThatLacksAPlatformIsToldOf(t *testing.T) {
	r := newRig(t)
	r.opts.Targets = []*notify.Target{{ID: "team"}}
	r.publish("{name: x86, arch: amd64}\n---\n{name: graviton, arch: arm64}")
	for _, label := range []string{"a", "b"} {
		only := mutate.IndexAddendum{Add: healthy(label), Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: "amd64"}}}
		r.ok(r.workResolve(t.Context(), r.accept(r.put(label, mutate.AppendManifests(empty.Index, only)))))
	}
	for _, job := range stored[checkJob](r) {
		r.ok(r.workCheck(t.Context(), job))
	}
	failing := must(r.store.Checks(t.Context(), store.Filter{Host: "graviton", Verdict: "fail"}, "", 10))
	if told := stored[notifyJob](r); len(failing) != 2 || len(told) != 2 {
		t.Errorf("%d checks fail, and %d are told of", len(failing), len(told))
	}
}

func TestAFailedAttemptWaitsForABusyDatabase(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, q := t.Context(), newQueue(t, nil)
		p := &store.Push{CheckID: store.NewID(), Registry: "r.example", Repository: "app", Tag: "v1"}
		busy := make(chan error)
		go func() {
			busy <- q.store.Update(ctx, func(tx *store.Tx) error {
				time.Sleep(time.Minute)
				return tx.AddPlaceholder(ctx, p, false)
			})
		}()
		synctest.Wait()
		if err := errors.Join(q.retryOrFail(ctx, p.CheckID, 1, final{errors.New("the cause")}), <-busy); err != nil {
			t.Fatal(err)
		}
		if c := must(q.store.Check(ctx, p.CheckID)); c.State != store.Failed || c.Error != "the cause" {
			t.Errorf("the check is %+v", c)
		}
	})
}
