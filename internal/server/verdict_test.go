package server_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/imgcheck/imgcheck/internal/dev/testimage"
	"github.com/imgcheck/imgcheck/internal/server/store"
	"github.com/imgcheck/imgcheck/internal/server/view"
	"github.com/imgcheck/imgcheck/rules"
)

type image struct {
	Reference, Status string
	Hosts             []struct{ Host, Status, Earlier string }
	Check             view.Check
}

func (s *service) images(query string) []image {
	s.tb.Helper()
	return decode[struct{ Images []image }](s.get("/api/v1/images?" + query)).Images
}

// awaitStanding waits for the one image of a query to stand as in "fail: cpu fail, t4 pending was pass".
func (s *service) awaitStanding(query, want string) (found image) {
	s.tb.Helper()
	s.Await(s.tb, query+" to stand as "+want, func() bool {
		images := s.images(query)
		if len(images) != 1 {
			return false
		}
		found = images[0]
		var hosts []string
		for _, h := range found.Hosts {
			hosts = append(hosts, strings.TrimSuffix(h.Host+" "+h.Status+" was "+h.Earlier, " was "))
		}
		return found.Status+": "+strings.Join(hosts, ", ") == want
	})
	return found
}

var badge = regexp.MustCompile(`class="badge[^>]*>([^<]*)<`)

func (s *service) wantBadges(path, want string) {
	s.tb.Helper()
	var words []string
	for _, match := range badge.FindAllStringSubmatch(s.get(path), -1) {
		words = append(words, match[1])
	}
	if got := strings.Join(words, ", "); got != want {
		s.tb.Errorf("%s shows %q, want %q", path, got, want)
	}
}

func (s *service) rerun(id string) view.Check {
	s.tb.Helper()
	return decode[view.Check](s.expect(http.StatusAccepted, http.MethodPost, "/api/v1/checks/"+id+"/rerun", ""))
}

func unavailable(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }

func TestAChangedProfileChangesTheVerdictEverywhere(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, database ...string) {
		m := startMemoryRegistry(t)
		s := newService(t, append(database, "--registry", m.host)...)
		s.write("hosts/fleet.yaml", "{name: node, gpus: [T4], driver: 535}")
		s.start().announce(m, "app", "latest", needsDriver("replaced").V1())
		replaced := s.finished("")
		s.announce(m, "app", "latest", needsDriver("current").V1())
		s.drain()
		old := s.awaitStanding("", "pass: node pass").Check

		s.write("hosts/fleet.yaml", "{name: node, runtime: none}")
		now := s.awaitStanding("", "fail: node fail").Check
		s.wantBadges("/", "fail, was pass")
		s.wantBadges("/?verdict=fail&host=node", "fail")
		s.wantBadges("/?verdict=pass", "was pass")
		s.wantBadges("/checks/"+old.ID, "was pass, fail, was pass")
		wantContains(t, s.get("/checks/"+replaced.ID), "The tag has moved")
		wantContains(t, s.get("/api/v1/checks/"+old.ID+"/report?format=html"), "not the latest check")
		wantLacks(t, s.get("/api/v1/checks/"+now.ID+"/report?format=html"), "not the latest check")
		if !s.check(old.ID).Superseded || now.Superseded {
			t.Error("the wrong check is marked as superseded")
		}

		for _, c := range []view.Check{old, replaced} {
			if again := s.result(s.rerun(c.ID).ID); again.Verdict != rules.Fail || again.Digest != c.Digest {
				t.Errorf("running a check of the old hosts again gives %+v", again)
			}
		}
	})
}

func TestAReportIsHeadedByANameThatItIsTrueOf(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, database ...string) {
		m := startMemoryRegistry(t)
		s := newService(t, append(database, "--registry", m.host)...).start()
		for _, repository := range []string{"app/web", "prod/web", "test/web"} {
			s.announce(m, repository, "v1", broken("a").V1())
		}
		s.awaitFleet(`"fail":3`)
		s.announce(m, "app/web", "v1", healthy("b").V1())
		s.awaitFleet(`"pass":1,"fail":2`)
		id := s.finished("verdict=fail").ID
		wantContains(t, s.get("/api/v1/checks/"+id+"/report?format=text"), "FAIL  "+m.host+"/prod/web:v1")
		link := regexp.MustCompile(`/checks/[^"]*`).FindString(s.get("/grid?search=test/web"))
		wantContains(t, s.get(link), `fail</span> `+m.host+"/test/web:v1</h1>")
		wantContains(t, s.get("/api/v1"+strings.Replace(link, "?", "/report?format=text&", 1)), "FAIL  "+m.host+"/test/web:v1")
		wantContains(t, s.get(store.Page(id, m.host+"/app/web:v1")), "was fail</span> "+m.host+"/app/web:v1</h1>", "The tag has moved")
	})
}

func TestAnOutageLosesNoVerdict(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, database ...string) {
		m := startMemoryRegistry(t)
		s := newService(t, append(database, "--registry", m.host, "--attempts", "1")...).start()
		digest := s.announce(m, "app", "v1", needsDriver("a").V1())
		const known = "fail: cpu fail, t4 pass"
		c := s.awaitStanding("", known).Check
		report := s.get("/api/v1/checks/" + c.ID + "/report")

		for _, answer := range []http.HandlerFunc{unavailable, func(w http.ResponseWriter, _ *http.Request) { manifestUnknown(w) }} {
			m.answerAll(answer)
			if queued := s.rerun(c.ID); queued.Verdict != rules.Fail {
				t.Errorf("while it runs again, the check is %+v", queued)
			}
			if again := s.result(c.ID); again.State != store.Done || again.Error == "" || !again.FinishedAt.Equal(c.FinishedAt) {
				t.Errorf("after it could not run again, the check is %+v", again)
			}
			if s.get("/api/v1/checks/"+c.ID+"/report") != report {
				t.Error("the report has changed")
			}
		}

		m.answerAll(unavailable)
		asked := s.result(s.submit(m.host + "/app:v1").ID)
		s.notify(event(m.host, "app", "v1", digest))
		s.drain()
		s.awaitStanding("", known)
		s.wantBadges("/", "fail, fail, fail")
		s.wantBadges("/checks/"+asked.ID, "incomplete, fail")

		// A push of what may be another image is another matter.
		s.notify(event(m.host, "app", "v1", ""))
		s.awaitStanding("", "incomplete: ")
	})
}

func TestOnlyANewOrChangedHostIsPending(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, database ...string) {
		m := startMemoryRegistry(t)
		s := newService(t, append(database, "--registry", m.host, "--attempts", "1")...).start()
		s.announce(m, "gpu", "v1", needsDriver("a").V1())
		s.announce(m, "web", "v1", healthy("b").V1())
		s.awaitFleet(`"pass":1,"fail":1,"incomplete":0,"pending":0`)

		// A proxy has lost its route to the registry: first it is silent, then it answers with a bare 404.
		lost := make(chan struct{})
		m.answerAll(func(w http.ResponseWriter, r *http.Request) {
			select {
			case <-lost:
				http.NotFound(w, r)
			case <-r.Context().Done():
			}
		})
		s.write("hosts/fleet.yaml", strings.Replace(twoHosts, "535", "580", 1)+"---\n{name: l4, gpus: [L4], driver: 580}")
		s.awaitStanding("repository=gpu", "fail: cpu fail, l4 pending, t4 pending was pass")
		s.awaitStanding("repository=web", "pending: cpu pass, l4 pending, t4 pending was pass")
		s.awaitStanding("host=cpu&verdict=pass", "pass: cpu pass")
		s.awaitFleet(`"pass":0,"fail":1,"incomplete":0,"pending":2,"hosts":[{"name":"t4","pass":0,"fail":0,"unjudged":2},{"name":"cpu","pass":1,"fail":1}`)
		s.wantBadges("/grid?search=gpu", "pending, fail, pending")
		s.wantBadges("/grid?host=l4", "pending, pending")
		wantLacks(t, s.get("/grid"), "none fail")
		if passing := s.images("host=t4&verdict=pass"); len(passing) > 0 {
			t.Errorf("an earlier verdict counts: %+v", passing)
		}

		close(lost)
		s.awaitFleet(`"pass":0,"fail":1,"incomplete":2,"pending":0`)
		s.awaitStanding("repository=web", "incomplete: cpu pass, l4 incomplete, t4 incomplete was pass")

		// What is known of each host is enough, without the registry.
		s.write("hosts/fleet.yaml", "{name: t4, arch: amd64, gpus: [T4], driver: 535}")
		s.awaitFleet(`"pass":2,"fail":0,"incomplete":0,"pending":0`)

		s.write("hosts/fleet.yaml", "{name: l4, gpus: [L4], driver: 580}")
		s.awaitFleet(`"incomplete":2`)
		m.intercept.Store(nil)
		if err := s.Cmd.Process.Signal(syscall.SIGHUP); err != nil {
			t.Fatal(err)
		}
		s.awaitFleet(`"pass":2,"fail":0,"incomplete":0,"pending":0`)
	})
}

func TestRemovingAnImage(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, database ...string) {
		m := startMemoryRegistry(t)
		s := newService(t, append(database, "--registry", m.host, "--attempts", "1")...).start()
		s.announce(m, "ml/app", "v1", healthy("a").V1())
		kept := s.finished("")
		s.result(s.submit(m.host + "/ml/apq:v1").ID)
		for _, status := range []int{http.StatusNoContent, http.StatusNotFound} {
			for _, name := range []string{"app", "apq"} {
				s.expect(status, http.MethodDelete, fmt.Sprintf("/api/v1/images/%s/ml/%s:v1", m.host, name), "")
			}
		}
		s.awaitFleet(`"pass":0,"fail":0,"incomplete":0,"pending":0,"hosts":[{"name":"t4","pass":0,"fail":0}`)
		s.wantBadges("/", "was pass")
		s.get("/api/v1/checks/" + kept.ID + "/report")
	})
}

func TestAPassOnNothingShowsAsOne(t *testing.T) {
	t.Parallel()
	m := startMemoryRegistry(t)
	s := newService(t, "--registry", m.host).start()
	s.announce(m, "data", "v1", must(testimage.Parse(txtar.Parse([]byte("-- /data/words --\n")))).V1())
	id := s.finished("verdict=pass").ID
	s.wantBadges("/grid", "warn, warn")
	for _, path := range []string{"/", "/checks/" + id, "/api/v1/images"} {
		wantContains(t, s.get(path), "nothing was judged")
	}
}
