package servertest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/imgcheck/imgcheck/internal/dev/testenv"
)

// Postgres is a cluster of its own, reached through a socket in a temporary folder.
type Postgres struct {
	URL      string
	bin, dir string
	process  *Process
}

// StartPostgres makes and starts a cluster.
func StartPostgres(tb testing.TB) *Postgres {
	tb.Helper()
	// Debian keeps the server's programs off the path.
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(found) == 0 {
		found = []string{testenv.Need(tb, "initdb")}
	}
	// The test's own folder is closed to other users, and its name may be too long for a socket.
	dir, err := os.MkdirTemp("/tmp", "imgcheck-postgres-")
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { os.RemoveAll(dir) })
	p := &Postgres{URL: "postgres://imgcheck@/postgres?host=" + dir, bin: filepath.Dir(found[len(found)-1]), dir: dir}
	if output, err := p.command(tb, "initdb", "-D", "data", "-U", "imgcheck", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync").CombinedOutput(); err != nil {
		tb.Fatalf("initdb: %v\n%s", err, output)
	}
	p.Start(tb)
	return p
}

func (p *Postgres) command(tb testing.TB, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(p.bin, program), args...)
	cmd.Dir = p.dir
	dropRoot(tb, cmd)
	return cmd
}

// Start starts the cluster again after [Postgres.Stop].
func (p *Postgres) Start(tb testing.TB) {
	tb.Helper()
	p.process = Start(tb, p.command(tb, "postgres", "-D", "data", "-k", p.dir, "-h", ""))
	tb.Cleanup(func() { p.Stop(tb) })
	p.process.Await(tb, "PostgreSQL to start", func() bool { return strings.Contains(p.process.Output(), "ready to accept connections") })
}

// Stop ends the cluster at once, as a crash would.
func (p *Postgres) Stop(tb testing.TB) {
	_ = p.process.Cmd.Process.Signal(syscall.SIGQUIT) // it may have ended already
	Eventually(tb, "PostgreSQL to stop", p.process.Exited)
}
