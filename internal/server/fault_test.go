package server_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/imgcheck/imgcheck/internal/dev/servertest"
	"github.com/imgcheck/imgcheck/internal/dev/testenv"
	"github.com/imgcheck/imgcheck/internal/server/store"
	"github.com/imgcheck/imgcheck/internal/server/view"
	"github.com/imgcheck/imgcheck/rules"
)

func isRunning(c view.Check) bool  { return c.State == store.Running }
func isRetrying(c view.Check) bool { return c.State == store.Queued && c.Error != "" }

func TestWhatCannotBeCheckedFailsWithItsCause(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, database ...string) {
		m, told := startMemoryRegistry(t), startInbox(t)
		s := newService(t, append(database, "--registry", m.host, "--notify", told.url, "--attempts", "2", "--match", "scratch/*=")...).start()
		damaged := healthy("damaged").V1()
		push(t, m.host, "app", "damaged", damaged)
		push(t, m.host, "app", "chart", artifact("application/vnd.cncf.helm.chart.content.v1.tar+gzip"))
		push(t, m.host, "scratch/app", "v1", damaged)
		m.onLayers(damaged, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "something else") })
		s.notify(event(m.host, "app", "announced", ""))
		ids := map[string]string{}
		for image, cause := range map[string]string{"app:absent": "not found", "app:damaged": "layer", "app:chart": "not a container image", "scratch/app:v1": "--match"} {
			ids[cause] = s.submit(m.host + "/" + image).ID
		}
		for cause, id := range ids {
			if c := s.result(id); c.State != store.Failed || c.Verdict != "" || !strings.Contains(c.Error, cause) {
				t.Errorf("want a failure for %q, got %+v", cause, c)
			}
		}
		if c := s.finished("tag=announced"); c.State != store.Failed || c.Attempts != 2 {
			t.Errorf("a push that is not there has the check %+v", c)
		}
		wantContains(t, told.next(t).body, `"event":"check.incomplete"`)
		wantContains(t, s.get("/api/v1/fleet"), `"pass":0,"fail":0,"incomplete":5,"pending":0`)

		// The image arrives after all, and turns out to have a check already.
		m.intercept.Store(nil)
		push(t, m.host, "app", "absent", damaged)
		s.expect(http.StatusAccepted, http.MethodPost, "/api/v1/checks/"+ids["not found"]+"/rerun", "")
		if c := s.result(ids["not found"]); c.ID != ids["layer"] || c.Verdict != rules.Pass {
			t.Errorf("the check is %+v", c)
		}
	})
}

func TestRegistryOutageAndRenewedCredentials(t *testing.T) {
	t.Parallel()
	passwords := filepath.Join(t.TempDir(), "htpasswd")
	run(t, exec.Command(testenv.Need(t, "htpasswd"), "-cbB", "-C", "4", passwords, "robot", token))
	behind := servertest.FreeAddress(t)
	servertest.Registry{Address: behind, Htpasswd: passwords}.Start(t)
	run(t, skopeoPush(t, healthy("private"), behind+"/app:v1", "--dest-creds", "robot:"+token))
	// The outage ends at a stroke, since each attempt that it costs triples the wait for the next.
	var up atomic.Bool
	toRegistry := proxy(func() string { return "http://" + behind })
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !up.Load() {
			panic(http.ErrAbortHandler)
		}
		toRegistry.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	host := front.Listener.Addr().String()
	s := newService(t, "--registry", host)
	login := func(password string) {
		s.write(".docker/config.json", fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, host, base64.StdEncoding.EncodeToString([]byte("robot:"+password))))
	}
	login("expired")
	s.start().notify(event(host, "app", "v1", ""))
	s.awaitLog("will try again")
	id := s.checks("")[0].ID
	wantContains(t, s.awaitCheck(id, "the first attempt", isRetrying).Error, host)

	up.Store(true)
	s.awaitCheck(id, "a refusal", func(c view.Check) bool { return strings.Contains(c.Error, "refused the credentials") })
	login(token)
	if c := s.result(id); c.Verdict != rules.Pass || c.Error != "" {
		t.Errorf("the check is %+v", c)
	}
}

func TestShutdownAndCrashDuringACheck(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, database ...string) {
		m := startMemoryRegistry(t)
		s := newService(t, append(database, "--registry", m.host, "--grace", "100ms", "--lease", "2s", "--attempts", "2")...).start()
		image := healthy("slow").V1()
		push(t, m.host, "app", "v1", image)
		m.onLayers(image, hang)
		id := s.submit(m.host + "/app:v1").ID
		s.awaitCheck(id, "the check to start", isRunning)

		if err := s.Cmd.Process.Signal(syscall.SIGTERM); err != nil {
			t.Fatal(err)
		}
		servertest.Eventually(t, "the service to stop", s.Exited)
		if status := s.Cmd.ProcessState.ExitCode(); status != 0 {
			t.Errorf("exit status %d", status)
		}
		if c := s.start().awaitCheck(id, "the check to start again", isRunning); c.Attempts != 1 {
			t.Errorf("a graceful stop cost an attempt: %+v", c)
		}

		// An image that takes the service down each time must not do so for ever.
		s.Kill()
		s.start().awaitCheck(id, "the check to be taken back", func(c view.Check) bool { return isRunning(c) && c.Attempts == 2 })
		s.Kill()
		if c := s.start().result(id); c.State != store.Failed || !strings.Contains(c.Error, "memory") {
			t.Errorf("the check is %+v", c)
		}
	})
}

func TestDatabaseOutage(t *testing.T) {
	t.Parallel()
	m, postgres := startMemoryRegistry(t), servertest.StartPostgres(t)
	s := newService(t, "--registry", m.host, "--database", postgres.URL+"&password="+token, "--lease", "2s").start()
	image, release := healthy("app").V1(), make(chan struct{})
	pushed := event(m.host, "app", "v1", push(t, m.host, "app", "v1", image))
	m.intercept.Store(new(func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, must(image.Manifest()).Layers[1].Digest.String()) {
			select {
			case <-release:
			case <-r.Context().Done():
			}
		}
		return false
	}))
	id := s.submit(m.host + "/app:v1").ID
	s.awaitCheck(id, "the check to start", isRunning)

	postgres.Stop(t)
	close(release)
	s.awaitLog("will try again")
	s.get("/healthz")
	s.expect(http.StatusServiceUnavailable, http.MethodGet, "/readyz", "")
	s.expect(http.StatusServiceUnavailable, http.MethodPost, "/webhook", pushed)
	postgres.Start(t)
	s.awaitReady()
	s.notify(pushed)
	if c := s.result(id); c.Verdict != rules.Pass {
		t.Errorf("the check is %+v", c)
	}
}
