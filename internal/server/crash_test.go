package server_test

import (
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/imgcheck/imgcheck/internal/dev/servertest"
	"github.com/imgcheck/imgcheck/internal/server/store"
	"github.com/imgcheck/imgcheck/rules"
)

var fullTrial = flag.Bool("full-trial", false, "make TestNoPushIsLost push 2,000 images and kill 20 times, with the default lease")

// TestNoPushIsLost pushes to a real registry, and kills the service with SIGKILL along the way.
func TestNoPushIsLost(t *testing.T) {
	pushes, kills, lease := 12, 3, "2s"
	if *fullTrial {
		pushes, kills, lease = 2000, 20, "30s"
	}
	onBothDatabases(t, func(t *testing.T, database ...string) {
		host := servertest.FreeAddress(t)
		want, ownLayers := map[string]rules.Verdict{}, map[string]bool{}
		var images []v1.Image
		for i := range pushes {
			image, verdict := healthy(fmt.Sprint(i)).V1(), rules.Pass
			if i%3 == 0 {
				image, verdict = broken(fmt.Sprint(i)).V1(), rules.Fail
			}
			want[must(image.Digest()).String()] = verdict
			ownLayers[must(image.Manifest()).Layers[1].Digest.String()] = true
			images = append(images, image)
		}

		// The service pulls through a proxy that slows layers down, so that each kill finds checks running.
		var pulling atomic.Int64
		toRegistry := proxy(func() string { return "http://" + host })
		slow := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if ownLayers[path.Base(r.URL.Path)] {
				pulling.Add(1)
				defer pulling.Add(-1)
				time.Sleep(100 * time.Millisecond)
			}
			toRegistry.ServeHTTP(w, r)
		}))
		t.Cleanup(slow.Close)
		source := slow.Listener.Addr().String()

		replicas := []*service{newService(t, append(database, "--registry", source, "--lease", lease)...).start()}
		if database != nil {
			replicas = append(replicas, newService(t, append(database, "--registry", source, "--lease", lease)...).start())
		}
		var turn atomic.Int64
		balancer := httptest.NewServer(proxy(func() string { return replicas[int(turn.Add(1))%len(replicas)].url }))
		t.Cleanup(balancer.Close)
		servertest.Registry{Address: host, Webhooks: []string{balancer.URL + "/webhook?registry=" + source}, Token: token}.Start(t)

		var pushed atomic.Int64
		go func() {
			pusher := must(remote.NewPusher())
			for i, image := range images {
				err := pusher.Push(t.Context(), must(name.ParseReference(fmt.Sprintf("%s/ml/app%d:v%d", host, i%7, i))), image)
				if t.Context().Err() != nil {
					return
				}
				if err != nil {
					t.Error(err)
				}
				pushed.Add(1)
				time.Sleep(150 * time.Millisecond) // so that pushes go on while a replica is down
			}
		}()
		awaitPushes := func(n int) {
			for i := range n {
				servertest.Eventually(t, "the next push", func() bool { return pushed.Load() > int64(i) })
			}
		}

		var logs strings.Builder
		var lastKill time.Time
		for kill := range kills {
			awaitPushes((kill + 1) * pushes / (kills + 1))
			for pulling.Load() == 0 && pushed.Load() < int64(pushes) {
				time.Sleep(time.Millisecond)
			}
			victim := replicas[kill%len(replicas)]
			victim.Kill()
			lastKill = time.Now()
			logs.WriteString(victim.Output())
			victim.start()
		}
		awaitPushes(pushes)

		s := replicas[0]
		for done := 0; done < pushes; {
			before := done
			s.Await(t, "more checks to be done", func() bool {
				tally := decode[struct{ Pass, Fail int }](s.get("/api/v1/fleet"))
				done = tally.Pass + tally.Fail
				return done > before
			})
		}
		settled := time.Since(lastKill)
		s.drain()
		repeated := 0
		for _, c := range s.checks("") {
			if verdict, wanted := want[c.Digest]; !wanted || c.State != store.Done || c.Verdict != verdict {
				t.Errorf("a second check of its digest, or a wrong one: %+v", c)
			}
			delete(want, c.Digest)
			replicas[len(replicas)-1].get("/api/v1/checks/" + c.ID + "/report")
			repeated += min(c.Attempts-1, 1)
		}
		failing := (pushes + 2) / 3
		wantContains(t, s.get("/api/v1/fleet"), fmt.Sprintf(`"pass":%d,"fail":%d,"incomplete":0,"pending":0,"hosts":[{"name":"t4","pass":%[1]d,"fail":%[2]d},`, pushes-failing, failing))
		if len(want) > 0 {
			t.Errorf("lost: %v", want)
		}
		for _, replica := range replicas {
			logs.WriteString(replica.Output())
		}
		rescued := strings.Count(logs.String(), "took back an abandoned job")
		if *fullTrial && rescued == 0 {
			t.Error("no kill interrupted a job, so the trial shows nothing")
		}
		t.Logf("%d pushes, %d kills, %d replicas: %d jobs taken back, %d checks needed another attempt, all done %.0f s after the last kill",
			pushes, kills, len(replicas), rescued, repeated, settled.Seconds())
	})
}

func proxy(target func() string) http.Handler {
	return &httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.SetURL(must(url.Parse(target()))) },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	}
}
