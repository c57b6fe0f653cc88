package server_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/imgcheck/imgcheck/rules"
)

func (s *service) awaitFleet(want string) {
	s.tb.Helper()
	s.Await(s.tb, "a fleet with "+want, func() bool { return strings.Contains(s.get("/api/v1/fleet"), want) })
}

func TestChangedProfilesAreCheckedFromTheCache(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, database ...string) {
		m, told := startMemoryRegistry(t), startInbox(t)
		s := newService(t, append(database, "--registry", m.host, "--notify", told.url, "--match", "ml/*=t4*", "--match", "scratch/*=", "--config", "config.yaml")...)
		s.write("config.yaml", "")
		s.start()
		gpu := needsDriver("gpu").V1()
		s.announce(m, "ml/deep/train", "v1", gpu)
		s.announce(m, "web", "v1", healthy("web").V1())
		s.announce(m, "scratch/try", "v1", broken("scratch").V1())
		const before = `"pass":2,"fail":0,"incomplete":0,"pending":0,"hosts":[{"name":"t4","pass":2,"fail":0},{"name":"cpu","pass":1,"fail":0}]`
		s.awaitFleet(before)

		m.onLayers(gpu, func(w http.ResponseWriter, r *http.Request) {
			t.Errorf("%s was pulled again", r.URL.Path)
			http.NotFound(w, r)
		})
		s.write("hosts/fleet.yaml", twoHosts+"---\n{name: t4-bare, arch: amd64, runtime: none}\n")
		s.awaitFleet(`"pending":0,"hosts":[{"name":"t4","pass":2,"fail":0},{"name":"cpu","pass":1,"fail":0},{"name":"t4-bare","pass":1,"fail":1}]`)
		s.drain()
		if c := s.finished("host=t4-bare&verdict=fail"); !c.Recheck || c.Reference != m.host+"/ml/deep/train:v1" {
			t.Errorf("the recheck is %+v", c)
		}

		// Nobody is told of a recheck, until the image is pushed again.
		s.drain()
		if len(told.received) != 0 {
			t.Errorf("%d notifications", len(told.received))
		}
		s.notify(event(m.host, "ml/deep/train", "v1", must(gpu.Digest()).String()))
		wantContains(t, told.next(t).body, "t4-bare")

		s.write("hosts/fleet.yaml", "drvier: 580")
		s.awaitLog("keeping the old profiles")
		wantContains(t, s.get("/metrics"), "imgcheck_profiles_valid 0")
		wantContains(t, s.get("/api/v1/fleet"), "t4-bare")

		// Going back, even across a restart, needs no new check.
		s.Kill()
		s.write("hosts/fleet.yaml", twoHosts)
		s.start().awaitFleet(before)
		if all := s.checks(""); len(all) != 4 {
			t.Errorf("the checks are %+v", all)
		}

		m.intercept.Store(nil)
		s.announce(m, "web", "v2", broken("accepted").V1())
		s.awaitFleet(`"pass":2,"fail":1,`)
		s.write("config.yaml", "ignores: [{rule: missing-library, subject: libabsent.so.1, reason: it is mounted}]")
		s.awaitFleet(`"pass":3,"fail":0,`)
		if c := s.checks("tag=v2")[0]; c.Verdict != rules.Pass || c.Results[0].Errors != 0 {
			t.Errorf("with the finding accepted, the check is %+v", c)
		}
	})
}

func TestRechecksForgetDeletedImages(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, database ...string) {
		m := startMemoryRegistry(t)
		s := newService(t, append(database, "--registry", m.host, "--attempts", "1")...).start()
		s.announce(m, "kept", "v1", healthy("copied").V1())
		s.announce(m, "deleted", "v1", healthy("copied").V1())
		s.announce(m, "deleted", "v2", healthy("alone").V1())
		s.awaitFleet(`"pass":3,"fail":0,"incomplete":0,"pending":0`)
		m.intercept.Store(new(func(w http.ResponseWriter, r *http.Request) bool {
			deleted := strings.HasPrefix(r.URL.Path, "/v2/deleted/")
			if deleted {
				manifestUnknown(w)
			}
			return deleted
		}))
		s.write("hosts/fleet.yaml", "{name: other, runtime: none}")
		s.awaitFleet(`"pass":1,"fail":0,"incomplete":0,"pending":0,"hosts":[{"name":"other","pass":1`)
	})
}
