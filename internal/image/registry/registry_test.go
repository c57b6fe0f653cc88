package registry

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// TestMain hides the user's own logins, and sends all but loopback to a proxy that is itself the registry.
func TestMain(m *testing.M) {
	home, err := os.MkdirTemp("", "home")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(home)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Host != "proxied.test" {
			http.Error(w, "no", http.StatusForbidden)
			return
		}
		serveBlob(w, r)
	}))
	defer proxy.Close()
	for key, value := range map[string]string{
		"HOME": home, "USERPROFILE": home, "XDG_RUNTIME_DIR": home, "XDG_CONFIG_HOME": "", "DOCKER_CONFIG": "", inlineConfig: "", "REGISTRY_AUTH_FILE": "",
		"CONTAINERS_REGISTRIES_CONF": "",
		"HTTP_PROXY":                 proxy.URL, "HTTPS_PROXY": proxy.URL, "NO_PROXY": "", "no_proxy": "",
	} {
		os.Setenv(key, value)
	}
	systemConfigDir = filepath.Join(home, "etc")
	m.Run()
}

var (
	blob = func() []byte {
		data := make([]byte, 1<<20)
		_, _ = rand.NewChaCha8([32]byte{}).Read(data)
		return data
	}()
	quick = Options{retryPolicy: retryPolicy{requests: 3, resumes: 3, backoff: time.Millisecond, retryAfter: 2 * time.Second, stall: time.Minute}}
)

func serveBlob(w http.ResponseWriter, r *http.Request) {
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(blob))
}

func pull(ctx context.Context, o Options, host string, urls ...string) error {
	ref, err := o.Parse(host + "/app")
	if err != nil {
		return err
	}
	client, err := o.Connect(ctx, ref.Context())
	if err != nil {
		return err
	}
	defer client.Close()
	hash, size, _ := v1.SHA256(bytes.NewReader(blob))
	body, err := client.Blob(ctx, v1.Descriptor{Digest: hash, Size: size, URLs: urls})
	if err != nil {
		return err
	}
	defer body.Close()
	got, err := io.ReadAll(body)
	if err == nil && !bytes.Equal(got, blob) {
		return errors.New("WRONG BYTES")
	}
	return err
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// faulty calls handler with the number of the request for the blob.
func faulty(t *testing.T, handler func(n int, w http.ResponseWriter, r *http.Request)) string {
	var requests atomic.Int32
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/v2/" {
			handler(int(requests.Add(1)), w, r)
		}
	})
}

// cut breaks the connection after some bytes of the body, and after waiting.
type cut struct {
	http.ResponseWriter
	left int
	wait func()
}

func (c *cut) Write(p []byte) (int, error) {
	n, err := c.ResponseWriter.Write(p[:min(len(p), c.left)])
	c.left -= n
	if c.left == 0 && n < len(p) {
		_ = http.NewResponseController(c.ResponseWriter).Flush()
		if c.wait != nil {
			c.wait()
		}
		panic(http.ErrAbortHandler)
	}
	return n, err
}

func check(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want %q", err, want)
	}
}

func TestFaults(t *testing.T) {
	for name, c := range map[string]struct {
		handler func(n int, w http.ResponseWriter, r *http.Request)
		want    string
	}{
		"breaks more often than it is retried, but gets on": {func(_ int, w http.ResponseWriter, r *http.Request) {
			serveBlob(&cut{ResponseWriter: w, left: 70_001}, r)
		}, ""},
		"ignores Range": {func(n int, w http.ResponseWriter, r *http.Request) {
			r.Header.Del("Range")
			serveBlob(&cut{ResponseWriter: w, left: n * 300_000}, r)
		}, ""},
		"is down for a while in the middle": {func(n int, w http.ResponseWriter, r *http.Request) {
			if n > 1 && n < 7 {
				w.WriteHeader(http.StatusBadGateway)
				return
			}
			serveBlob(&cut{ResponseWriter: w, left: 600_000}, r)
		}, ""},
		"drops the connection before answering": {func(n int, w http.ResponseWriter, r *http.Request) {
			if n < 3 {
				panic(http.ErrAbortHandler)
			}
			serveBlob(w, r)
		}, ""},
		"never gets past one place": {func(_ int, w http.ResponseWriter, r *http.Request) {
			r.Header.Del("Range")
			serveBlob(&cut{ResponseWriter: w, left: 1000}, r)
		}, "broke off after 1000 of 1048576 bytes"},
		"skips ahead": {func(n int, w http.ResponseWriter, r *http.Request) {
			if n > 1 {
				r.Header.Set("Range", "bytes=1001-")
			}
			serveBlob(&cut{ResponseWriter: w, left: 1000}, r)
		}, "when asked for one from byte 1000"},
		"states another size": {func(_ int, w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(blob[:9]) }, "it has 9 bytes, not 1048576"},
		"sends without end": {func(_ int, w http.ResponseWriter, _ *http.Request) {
			for err := error(nil); err == nil; {
				_, err = w.Write(blob)
			}
		}, "more than 1048576 bytes"},
		"always fails": {func(_ int, w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }, "keeps failing (503"},
		"lacks it":     {func(_ int, w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNotFound) }, "push the image again"},
		"limits for hours": {func(_ int, w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", time.Now().Add(6*time.Hour).UTC().Format(http.TimeFormat))
			w.WriteHeader(http.StatusTooManyRequests)
		}, "limiting requests"},
	} {
		t.Run(name, func(t *testing.T) { check(t, pull(t.Context(), quick, faulty(t, c.handler)), c.want) })
	}
}

func TestAStalledBodyIsResumed(t *testing.T) {
	short := quick
	short.retryPolicy.stall = 300 * time.Millisecond
	check(t, pull(t.Context(), short, faulty(t, func(n int, w http.ResponseWriter, r *http.Request) {
		if n == 1 {
			w = &cut{w, 5000, func() { <-r.Context().Done() }}
		} else if r.Header.Get("Range") == "" {
			t.Error("started over")
		}
		serveBlob(w, r)
	})), "")
}

func TestASilentRegistryIsGivenUp(t *testing.T) {
	short := quick
	short.retryPolicy.stall = 20 * time.Millisecond
	check(t, pull(t.Context(), short, faulty(t, func(_ int, _ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })), "stopped answering")
}

// The registry would answer after five times the limit. A blob gets no more time than anything else, but all the tries.
func TestASilentBlobIsAskedForAgain(t *testing.T) {
	short := quick
	short.Stall = 300 * time.Millisecond
	check(t, pull(t.Context(), short, faulty(t, func(n int, w http.ResponseWriter, r *http.Request) {
		if n >= quick.retryPolicy.requests {
			serveBlob(w, r)
			return
		}
		select {
		case <-r.Context().Done():
		case <-time.After(5 * short.Stall):
			w.WriteHeader(http.StatusTeapot)
		}
	})), "")
}

func TestRetryAfterIsHonoured(t *testing.T) {
	opens := time.Now().Add(time.Second)
	check(t, pull(t.Context(), quick, faulty(t, func(_ int, w http.ResponseWriter, r *http.Request) {
		if time.Now().Before(opens) {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		serveBlob(w, r)
	})), "")
}

func TestCancellationEndsAStalledBody(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := pull(ctx, quick, faulty(t, func(_ int, w http.ResponseWriter, r *http.Request) {
		serveBlob(&cut{w, 5000, func() { cancel(); <-r.Context().Done() }}, r)
	}))
	if !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

// Each token and each redirect is good for one connection, which breaks.
func TestTokensAndRedirectsAreRenewed(t *testing.T) {
	var valid atomic.Int32
	storage := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the token was sent to storage")
		}
		if r.URL.Query().Get("signature") != fmt.Sprint(valid.Add(1)-1) {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		serveBlob(&cut{ResponseWriter: w, left: 300_000}, r)
	})
	host := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch _, password, _ := r.BasicAuth(); {
		case r.URL.Path == "/token" && password == "right":
			fmt.Fprintf(w, `{"token": "t%d"}`, valid.Load())
		case r.Header.Get("Authorization") == fmt.Sprintf("Bearer t%d", valid.Load()):
			http.Redirect(w, r, fmt.Sprintf("http://%s/?signature=%d", storage, valid.Load()), http.StatusTemporaryRedirect)
		default:
			w.Header().Set("WWW-Authenticate", `Bearer realm="http://`+r.Host+`/token"`)
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	check(t, pull(t.Context(), quick, host), "none were found")
	t.Setenv(inlineConfig, logins(host, "wrong"))
	check(t, pull(t.Context(), quick, host), "refused the credentials from DOCKER_AUTH_CONFIG")
	t.Setenv(inlineConfig, logins(host, "right"))
	check(t, pull(t.Context(), quick, host), "")
	if valid.Load() != 4 {
		t.Errorf("%d connections", valid.Load())
	}
}

func TestErrorsHideSignedURLs(t *testing.T) {
	for _, storage := range []string{
		serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }),
		serve(t, func(w http.ResponseWriter, r *http.Request) { http.Error(w, r.URL.String(), http.StatusForbidden) }),
	} {
		err := pull(t.Context(), quick, faulty(t, func(_ int, w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "http://"+storage+"/?signature=hunter2", http.StatusFound)
		}))
		if err == nil || strings.Contains(err.Error(), "hunter2") || !strings.Contains(err.Error(), storage) {
			t.Error(err)
		}
	}
}

func TestForeignLayers(t *testing.T) {
	elsewhere := "http://" + serve(t, serveBlob)
	host := faulty(t, func(_ int, w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNotFound) })
	check(t, pull(t.Context(), quick, host, elsewhere), "")
	restricted := quick
	restricted.Allowed = []string{host}
	check(t, pull(t.Context(), restricted, host, elsewhere), "does not have it")
	check(t, pull(t.Context(), restricted, serve(t, serveBlob)), "not an allowed registry")
}

func TestPrivateAuthority(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(serveBlob))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	host, home := server.Listener.Addr().String(), t.TempDir()
	authority := filepath.Join(home, ".config", "containers", "certs.d", host, "ca.crt")
	write(t, authority, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))

	check(t, pull(t.Context(), Options{}, host), "--ca-file")
	check(t, pull(t.Context(), Options{CAFile: authority}, host), "")
	check(t, pull(t.Context(), Options{CAFile: "registry_test.go"}, host), "no certificate")
	check(t, pull(t.Context(), Options{Insecure: true}, host), "")
	t.Setenv("HOME", home)
	check(t, pull(t.Context(), Options{}, host), "")
}

func TestClientCertificate(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(serveBlob))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	defer server.Close()
	host, home := server.Listener.Addr().String(), t.TempDir()
	t.Setenv("HOME", home)
	dir := filepath.Join(home, ".docker", "certs.d", host)
	certificate := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	write(t, filepath.Join(dir, "ca.crt"), certificate)
	check(t, pull(t.Context(), quick, host), host)

	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	check(t, err, "")
	write(t, filepath.Join(dir, "me.cert"), certificate)
	write(t, filepath.Join(dir, "me.key"), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	check(t, pull(t.Context(), quick, host), "")
}

func TestProxy(t *testing.T) {
	check(t, pull(t.Context(), Options{Insecure: true}, "proxied.test"), "")
}

func TestNobodyListening(t *testing.T) {
	server := httptest.NewServer(nil)
	server.Close()
	err := pull(t.Context(), Options{}, server.Listener.Addr().String())
	if _, ok := errors.AsType[net.Error](err); !ok {
		t.Errorf("%v has lost its cause", err)
	}
	check(t, err, "cannot reach")
}

// No request is sent here.
func TestDestinations(t *testing.T) {
	request := func(url string) *http.Request { return httptest.NewRequest(http.MethodGet, url, nil) }
	redirected := func(from string) *http.Request {
		r := request("http://storage.test/x")
		r.Response = &http.Response{Request: request(from)}
		return r
	}
	check(t, checkDestination(request("http://127.0.0.1:5000/v2/"), false), "")
	check(t, checkDestination(request("http://registry.test/v2/"), true), "")
	check(t, checkDestination(request("http://registry.test/v2/"), false), "--insecure")
	check(t, checkDestination(redirected("https://registry.test/v2/a/blobs/d"), false), "")
	check(t, checkDestination(redirected("https://registry.test/v2/a/manifests/tag"), false), "--insecure")
	check(t, checkDestination(request("https://[fe80::1]/"), true), "link-local")
}
