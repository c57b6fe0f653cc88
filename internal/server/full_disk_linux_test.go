package server_test

import (
	"net/http"
	"testing"

	"golang.org/x/sys/unix"
)

// A limit on the size of files stands in for a full disk, and needs no root.
func TestNotReadyWhileNothingCanBeStored(t *testing.T) {
	t.Parallel()
	m := startMemoryRegistry(t)
	s := newService(t, "--registry", m.host).start()
	pushed := event(m.host, "app", "v1", push(t, m.host, "app", "v1", healthy("app").V1()))
	limitFiles := func(size uint64) {
		if err := unix.Prlimit(s.Cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil); err != nil {
			t.Fatal(err)
		}
	}
	s.drain()
	s.awaitReady()
	limitFiles(0)
	s.expect(http.StatusServiceUnavailable, http.MethodPost, "/webhook", pushed)
	wantContains(t, s.expect(http.StatusServiceUnavailable, http.MethodGet, "/readyz", ""), "disk may be full")
	s.get("/grid")
	limitFiles(unix.RLIM_INFINITY)
	s.awaitReady()
	s.notify(pushed)
	s.finished("verdict=pass")
}
