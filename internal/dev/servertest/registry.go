package servertest

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/imgcheck/imgcheck/internal/dev/testenv"
)

// Registry describes an instance of CNCF distribution.
type Registry struct {
	Address  string
	Webhooks []string // URLs to notify
	Token    string
	Htpasswd string // a file; empty for an open registry
}

// Start runs it with no filter on events, so that blobs and pulls are reported too.
func (r Registry) Start(tb testing.TB) *Process {
	tb.Helper()
	program := testenv.Need(tb, "docker-registry")
	dir := tb.TempDir()
	config := fmt.Sprintf("version: 0.1\nlog: {level: error, accesslog: {disabled: true}}\nhttp: {addr: %q}\nstorage: {filesystem: {rootdirectory: %q}}\n", r.Address, dir)
	if r.Htpasswd != "" {
		config += fmt.Sprintf("auth: {htpasswd: {realm: test, path: %q}}\n", r.Htpasswd)
	}
	config += "notifications:\n  endpoints:\n"
	for i, url := range r.Webhooks {
		config += fmt.Sprintf("  - {name: imgcheck%d, url: %q, headers: {Authorization: [Bearer %s]}, timeout: 1s, threshold: 3, backoff: 200ms}\n", i, url, r.Token)
	}
	file := filepath.Join(dir, "config.yml")
	if err := os.WriteFile(file, []byte(config), 0o600); err != nil {
		tb.Fatal(err)
	}
	p := Start(tb, exec.Command(program, "serve", file))
	p.Await(tb, "the registry to start", func() bool {
		response, err := http.Get("http://" + r.Address + "/v2/")
		return err == nil && response.Body.Close() == nil
	})
	return p
}
