package registry

import (
	"bytes"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
)

const (
	podmanConf = "etc/containers/registries.conf"
	hubHosts   = "etc/containerd/certs.d/docker.io/hosts.toml"
	someDigest = "sha256:0000000000000000000000000000000000000000000000000000000000000000"
)

// configure makes a machine with these files, under etc/ and home/.
func configure(t *testing.T, files map[string]string) {
	root, before := t.TempDir(), systemConfigDir
	systemConfigDir = filepath.Join(root, "etc")
	t.Cleanup(func() { systemConfigDir = before })
	t.Setenv("XDG_CONFIG_HOME", filepath.Join(root, "home"))
	for file, text := range files {
		write(t, filepath.Join(root, file), text)
	}
}

func spell(o Options, reference string) string {
	ref, err := name.ParseReference(reference)
	if err != nil {
		return err.Error()
	}
	endpoints, err := o.endpoints(ref)
	if err != nil {
		return err.Error()
	}
	var words []string
	for _, e := range endpoints {
		word := fmt.Sprintf("%s:%.6s", e.repository, e.identifier)
		if e.api != "" {
			word = e.api
		}
		for _, mark := range []struct {
			text string
			set  bool
		}{{"+http", e.allowHTTP}, {"-tags", e.noTags}, {"-content", e.noContent}} {
			if mark.set {
				word += mark.text
			}
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

const podmanSample = `
unqualified-search-registries = ["docker.io"]
[[registry]]
location = "docker.io"
[[registry.mirror]]
location = "m1.test/hub"
insecure = true
[[registry.mirror]]
location = "m2.test"
pull-from-mirror = "digest-only"
[[registry]]
prefix = "docker.io/team"
location = "inside.test/copy"
[[registry]]
prefix = "*.corp.test"
mirror = [{location = "m3.test/corp"}]
[[registry]]
prefix = "r.test/app:old"
location = "r.test/app:new"
[[registry]]
location = "bad.test"
blocked = true
`

const containerdSample = `
server = "https://up.test"
[host."https://z.test"]
  capabilities = ["pull"]
  client = [["a.cert", "a.key"], "b.pem"]
[host."http://a.test:5000/cache/"]
  [host."http://a.test:5000/cache/".header]
  x-team = ["a", "b"]
[host."m.test/v2/hub"]
  override_path = true
`

// No request is sent here.
func TestMirrorSettings(t *testing.T) {
	type files = map[string]string
	const hub = "index.docker.io/library/python:3"
	podman := files{podmanConf: podmanSample}
	mirror := func(host string) string {
		return `registry = [{location = "docker.io", mirror = [{location = "` + host + `"}]}]`
	}
	for _, c := range []struct {
		files           files
		reference, want string
	}{
		{nil, "python:3", hub},
		{podman, "python:3", "m1.test/hub/library/python:3+http " + hub},
		{podman, "python@" + someDigest, "m1.test/hub/library/python:sha256+http m2.test/library/python:sha256 index.docker.io/library/python:sha256"},
		{podman, "team/app:1", "inside.test/copy/app:1"},
		{podman, "teams/app:1", "m1.test/hub/teams/app:1+http index.docker.io/teams/app:1"},
		{podman, "eu.corp.test/app:1", "m3.test/corp/app:1 eu.corp.test/app:1"},
		{podman, "r.test/app:old", "r.test/app:new"},
		{podman, "r.test/app:older", "r.test/app:older"},
		{podman, "bad.test/app:1", "registries.conf blocks bad.test; to do"},
		{podman, "bad.test:5000/app:1", "bad.test:5000/app:1"},
		{files{podmanConf: "\ufeff" + strings.ReplaceAll(podmanSample, "\n", "\r\n")}, "team/app:1", "inside.test/copy/app:1"},
		{files{podmanConf: podmanSample, podmanConf + ".d/1.conf": mirror("drop.test")}, "python:3", "drop.test/library/python:3 " + hub},
		{files{podmanConf + ".d/1.conf": mirror("drop.test"), "home/containers/registries.conf": ""}, "python:3", hub},
		{files{podmanConf: mirror("https://m.test")}, "python:3", `the location "https://m.test" is not of the form`},
		{files{podmanConf: "\n[[registry]\n"}, "python:3", "registries.conf:3: "},

		{files{hubHosts: containerdSample}, "python:3", "https://z.test/v2-tags http://a.test:5000/cache/v2+http https://m.test/v2/hub https://up.test/v2"},
		{files{hubHosts: containerdSample}, "r.test/app:1", "r.test/app:1"},
		{files{"etc/containerd/certs.d/_default/hosts.toml": `[host."m.test"]`}, "r.test/app:1", "https://m.test/v2 r.test/app:1"},
		{files{"etc/containerd/certs.d/_default/hosts.toml": `[host."m.test"]`, "etc/containerd/certs.d/r.test/ca.crt": ""}, "r.test/app:1", "r.test/app:1"},
		{files{"etc/docker/certs.d/r.test_5000_/hosts.toml": `[host."m.test"]`}, "r.test:5000/app:1", "https://m.test/v2 r.test:5000/app:1"},
		{files{hubHosts: `capabilities = ["pul"]`}, "python:3", `hosts.toml: "pul" is no capability; write`},
		{files{hubHosts: `ca = 1`}, "python:3", "hosts.toml:1: expected a string"},

		{files{"etc/docker/daemon.json": `{"registry-mirrors": ["https://m.test/"]}`}, "python:3", "https://m.test/v2 " + hub},
		{files{"etc/docker/daemon.json": `{"registry-mirrors": ["https://m.test/"]}`}, "r.test/app:1", "r.test/app:1"},
	} {
		configure(t, c.files)
		got := spell(Options{}, c.reference)
		if isError := strings.Contains(got, "--no-mirrors"); got != c.want && (!isError || !strings.Contains(got, c.want)) {
			t.Errorf("%s with %v:\ngot  %s\nwant %s", c.reference, c.files, got, c.want)
		}
	}

	configure(t, podman)
	for _, o := range []Options{{NoMirrors: true}, {Allowed: []string{"docker.io"}}} {
		if got := spell(o, "python:3"); got != hub {
			t.Errorf("%+v: %s", o, got)
		}
	}
}

func TestAPullGoesThroughTheMirrorsInOrder(t *testing.T) {
	var mu sync.Mutex
	var requests []string
	recorded := func(title string, status int) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			mu.Lock()
			defer mu.Unlock()
			kind := filepath.Base(filepath.Dir(r.URL.Path))
			if kind == "manifests" || kind == "blobs" {
				requests = append(requests, strings.TrimSpace(fmt.Sprintln(title, kind, r.FormValue("ns") != "", r.Header.Get("X-Team"))))
				w.WriteHeader(status)
				if status == http.StatusOK {
					_, _ = w.Write(blob)
				}
			}
		}
	}
	storage := serve(t, recorded("storage", http.StatusOK))
	private := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Team") == "ml" {
			http.Redirect(w, r, "http://"+storage+r.URL.Path, http.StatusFound)
		}
	}))
	defer private.Close()
	origin := serve(t, recorded("origin", http.StatusOK))
	folder := "etc/containerd/certs.d/" + strings.Replace(origin, ":", "_", 1) + "_/"
	configure(t, map[string]string{
		folder + "own.crt": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: private.Certificate().Raw})),
		folder + "hosts.toml": fmt.Sprintf("[host.'http://%s']\n[host.'http://%s']\n[host.%q]\ncapabilities = ['pull']\nca = 'own.crt'\nheader = {x-team = 'ml'}",
			serve(t, recorded("broken", http.StatusForbidden)), serve(t, recorded("empty", http.StatusNotFound)), private.URL),
	})

	ref, err := quick.Parse(origin + "/app:1")
	check(t, err, "")
	p, err := quick.Open(t.Context(), ref)
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	body, err := p.Blob(t.Context(), p.Root)
	if err != nil {
		t.Fatal(err)
	}
	defer body.Close()
	if got, err := io.ReadAll(body); err != nil || !bytes.Equal(got, blob) {
		t.Error(len(got), err)
	}
	mu.Lock()
	defer mu.Unlock()
	const want = "broken manifests true, empty manifests true, origin manifests false, empty blobs true, storage blobs false"
	if got := strings.Join(requests, ", "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestAFailedPullTellsOfItsMirrors(t *testing.T) {
	origin := faulty(t, func(_ int, w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNotFound) })
	mirror := faulty(t, func(_ int, w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	configure(t, map[string]string{podmanConf: fmt.Sprintf("registry = [{location = %q, mirror = [{location = %q}]}]", origin, mirror)})
	ref, err := quick.Parse(origin + "/app:1")
	check(t, err, "")
	_, err = quick.Open(t.Context(), ref)
	check(t, err, "tag 1 not found in "+origin)
	check(t, err, "A mirror was tried first: "+mirror+" keeps failing")
}

// No request is sent here.
func FuzzMirrorSettings(f *testing.F) {
	f.Add(podmanSample, "")
	f.Add("", containerdSample)
	f.Fuzz(func(t *testing.T, podman, containerd string) {
		configure(t, map[string]string{podmanConf: podman, hubHosts: containerd})
		endpoints, err := Options{}.endpoints(name.MustParseReference("python:3"))
		for _, e := range endpoints {
			if err == nil && (e.repository.RegistryStr() == "" || e.identifier == "") {
				t.Errorf("%+v", e)
			}
		}
	})
}
