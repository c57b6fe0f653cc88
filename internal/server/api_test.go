package server_test

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/imgcheck/imgcheck/internal/dev/testimage"
	"github.com/imgcheck/imgcheck/internal/server/store"
	"github.com/imgcheck/imgcheck/rules"
)

func TestListing(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, database ...string) {
		m := startMemoryRegistry(t)
		s := newService(t, append(database, "--registry", m.host)...).start()
		var ids, digests []string
		for i, image := range []*testimage.Image{healthy("0"), broken("1"), needsDriver("2")} {
			repository := []string{"ml/a_b", "ml/a_b", "ml/axb"}[i]
			digests = append(digests, push(t, m.host, repository, fmt.Sprint("v", i), image.V1()))
			ids = append(ids, s.submit(fmt.Sprint(m.host, "/", repository, ":v", i)).ID)
		}
		for _, id := range ids {
			s.result(id)
		}
		for query, want := range map[string]string{
			"": "210", "limit=1": "210", "repository=&tag=&digest=&verdict=": "210",
			"repository=ml/a_b": "10", "repository=" + m.host + "/ml/axb": "2", "repository=ml": "", "repository=ml/axb&tag=v0": "",
			"tag=v1": "1", "digest=" + digests[0]: "0", "verdict=fail&limit=1": "21", "verdict=pass": "0", "state=failed": "",
			"host=t4&verdict=fail": "1", "host=cpu&verdict=fail": "21", "host=other": "",
			"search=A_B": "10", "search=" + digests[2][7:19]: "2", "search=%25": "", "tag=%00%ff": "", "tag=" + url.QueryEscape("' OR true --"): "",
		} {
			got := ""
			for _, c := range s.checks(query) {
				got += fmt.Sprint(slices.Index(ids, c.ID))
			}
			if got != want {
				t.Errorf("%s lists %q, want %q", query, got, want)
			}
		}
		page := decode[struct{ Next string }](s.get("/api/v1/images?limit=2"))
		wantContains(t, s.get(page.Next), `"reference":"`+m.host+`/ml/a_b:v0"`, `"next":null`)
		for _, path := range []string{"/", "/grid", "/grid?verdict=fail&host=t4&search=ml", "/checks/" + ids[1]} {
			wantContains(t, s.get(path), "ml/a_b:v1", "libabsent.so.1")
		}

		if again := s.submit(m.host + "/ml/a_b@" + digests[0]); again.ID != ids[0] || again.State != store.Done {
			t.Errorf("asking again gives %+v", again)
		}
		before := s.check(ids[1])
		s.expect(http.StatusAccepted, http.MethodPost, "/api/v1/checks/"+ids[1]+"/rerun", "")
		if after := s.result(ids[1]); !after.FinishedAt.After(before.FinishedAt) || after.Verdict != rules.Fail || len(after.Results) != 2 {
			t.Errorf("running it again gives %+v", after)
		}
		wantContains(t, s.expect(http.StatusBadRequest, http.MethodGet, "/api/v1/checks?repositry=ml", ""), "repository")
		for _, path := range []string{
			"checks?verdict=failed", "checks?state=fail", "checks?limit=0", "images?offset=-1", "checks/" + ids[0] + "/report?format=pdf",
			"checks?tag=v1;v2", "images?tag=100%", "images?tag=v0&tag=v1",
		} {
			s.expect(http.StatusBadRequest, http.MethodGet, "/api/v1/"+path, "")
		}
		for _, path := range []string{"/api/v1/checks/absent", "/api/v1/checks/%00/report", "/checks/absent"} {
			s.expect(http.StatusNotFound, http.MethodGet, path, "")
		}
	})
}

func TestEventsThatArriveTogetherAreAllKept(t *testing.T) {
	t.Parallel()
	m := startMemoryRegistry(t)
	s := newService(t, "--registry", m.host).start()
	digest := push(t, m.host, "app", "", healthy("app").V1())
	const tags = 40
	var senders sync.WaitGroup
	for i := range tags {
		senders.Go(func() { s.notify(event(m.host, "app", fmt.Sprint("v", i), digest)) })
	}
	senders.Wait()
	s.drain()
	if len(s.finished("").References) != tags {
		t.Errorf("the check is %+v", s.finished(""))
	}
	// Each of the tags lists only a few of the others.
	for _, image := range s.images("") {
		if names := image.Check.References; len(names) > 10 || image.Check.Reference != image.Reference || !slices.Contains(names, image.Reference) {
			t.Fatalf("%s has the check %+v", image.Reference, image.Check)
		}
	}
}

func TestARepeatedEventIsStoredOnce(t *testing.T) {
	t.Parallel()
	m := startMemoryRegistry(t)
	m.answerAll(hang)
	s := newService(t, "--registry", m.host).start()
	for _, id := range []string{"1", "1", "2", "1", "", ""} {
		s.notify(strings.Replace(event(m.host, "app", "v1", ""), `"action"`, `"id": "`+id+`", "action"`, 1))
	}
	wantContains(t, s.get("/metrics"), `imgcheck_queue_jobs{queue="resolve"} 4`+"\n")
}

// foreign is a layer that is left out of a push.
type foreign struct{ v1.Layer }

func (foreign) MediaType() (types.MediaType, error) { return types.DockerForeignLayer, nil }

func TestOnlyAllowedRegistriesAreContacted(t *testing.T) {
	t.Parallel()
	allowed, other := startMemoryRegistry(t), startMemoryRegistry(t)
	s := newService(t, "--registry", allowed.host)
	if err := healthy("on disk").WriteLayout(s.home + "/layout"); err != nil {
		t.Fatal(err)
	}
	s.start()
	elsewhere := push(t, other.host, "app", "v1", healthy("elsewhere").V1())
	other.requests.Store(0)

	wantContains(t, s.expect(http.StatusForbidden, http.MethodPost, "/api/v1/checks", `{"image": "`+other.host+`/app:v1"}`), "--registry")
	for _, image := range []string{"oci:layout", "dir:" + s.home, "./layout", "layout", "-", "", allowed.host + "@" + other.host + "/app"} {
		if status, _ := s.send(http.MethodPost, "/api/v1/checks", fmt.Sprintf(`{"image": %q}`, image), http.Header{"Authorization": {token}}); status/100 != 4 {
			t.Errorf("%q: status %d", image, status)
		}
	}
	wantContains(t, s.expect(http.StatusOK, http.MethodPost, "/webhook", event(other.host, "app", "v1", "")), `"queued":0`, "?registry=")
	wantContains(t, s.expect(http.StatusOK, http.MethodPost, "/webhook?registry="+other.host, event(allowed.host, "app", "v1", elsewhere)), `"queued":0`)
	s.notify(event(other.host, "app", "v1", elsewhere))
	s.awaitLog("ignored a push to a registry")
	if all := s.checks(""); len(all) != 0 {
		t.Errorf("there are checks: %+v", all)
	}

	// The same registry under the name that its pushers use.
	s.notify(event(other.host, "app", "alias", push(t, allowed.host, "app", "alias", healthy("alias").V1())))
	if c := s.finished("tag=alias"); c.Verdict != rules.Pass || !strings.HasPrefix(c.Reference, allowed.host) {
		t.Errorf("the check is %+v", c)
	}

	layer := must(healthy("foreign").V1().Layers())[1]
	s.announce(allowed, "app", "foreign", must(mutate.Append(healthy("base").V1(), mutate.Addendum{
		Layer: foreign{layer}, URLs: []string{"http://" + other.host + "/v2/app/blobs/" + must(layer.Digest()).String()},
	})))
	if c := s.finished("tag=foreign"); c.State != store.Failed || c.Verdict != "" {
		t.Errorf("an image with a layer elsewhere has the check %+v", c)
	}
	if n := other.requests.Load(); n != 0 {
		t.Errorf("the other registry got %d requests", n)
	}
}

func TestLimits(t *testing.T) {
	t.Parallel()
	m := startMemoryRegistry(t)
	s := newService(t, "--registry", m.host, "--max-queue", "1", "--max-body", "1000", "--lease", "2s").start()
	s.expect(http.StatusRequestEntityTooLarge, http.MethodPost, "/webhook", strings.Repeat(" ", 1001))
	s.expect(http.StatusRequestEntityTooLarge, http.MethodPost, "/api/v1/checks", strings.Repeat(" ", 1001))
	wantContains(t, s.expect(http.StatusOK, http.MethodPost, "/webhook", "not JSON"), "not a JSON object")

	slow := healthy("slow").V1()
	again := event(m.host, "app", "slow", push(t, m.host, "app", "slow", slow))
	m.onLayers(slow, hang)
	id := s.submit(m.host + "/app:slow").ID
	s.expect(http.StatusServiceUnavailable, http.MethodPost, "/webhook", again)
	wantContains(t, s.expect(http.StatusConflict, http.MethodGet, "/api/v1/checks/"+id+"/report", ""), "still")
	restart := func(timeout string) {
		s.Kill()
		s.args = append(s.args, "--timeout", timeout)
		s.start()
	}
	s.awaitCheck(id, "the check to start", isRunning)
	restart("1s")
	if c := s.result(id); c.State != store.Failed || c.Verdict != "" || !strings.Contains(c.Error, "--timeout") {
		t.Errorf("the check is %+v", c)
	}
	wantContains(t, s.expect(http.StatusConflict, http.MethodGet, "/api/v1/checks/"+id+"/report", ""), "--timeout")

	// A new push gives a failed check another chance.
	m.intercept.Store(nil)
	s.drain()
	restart("30m")
	s.notify(again)
	s.finished("verdict=pass")
}
