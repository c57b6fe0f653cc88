package registry

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// guarded answers a ping without a challenge, and wants the token "good" for all else.
func guarded(t *testing.T, realm string, handler http.HandlerFunc) string {
	return faulty(t, func(_ int, w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer good" {
			handler(w, r)
			return
		}
		w.Header()["Www-Authenticate"] = []string{"Negotiate", `Bearer realm="http://` + realm + `/token",service="s"`}
		w.WriteHeader(http.StatusUnauthorized)
	})
}

func giveToken(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"access_token": "good"}`) }

func TestALateChallengeAndATokenServiceOnAnotherPort(t *testing.T) {
	tokens := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("scope") == "repository:app:pull" {
			giveToken(w, r)
		}
	})
	check(t, pull(t.Context(), quick, guarded(t, tokens, serveBlob)), "")
	check(t, pull(t.Context(), quick, guarded(t, strings.Replace(tokens, "127.0.0.1", "localhost", 1), serveBlob)), "")

	host := guarded(t, tokens, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"tags": ["1"]}`) })
	repository, err := name.NewRepository(host + "/app")
	check(t, err, "")
	options, err := quick.Remote(t.Context(), repository)
	check(t, err, "")
	if tags, err := remote.List(repository, options...); err != nil || len(tags) != 1 {
		t.Error(tags, err)
	}
}

func TestTokenRequestsAreRetried(t *testing.T) {
	for method, login := range map[string]string{http.MethodGet: `"password": "p"`, http.MethodPost: `"identitytoken": "p"`} {
		host := guarded(t, faulty(t, func(n int, w http.ResponseWriter, r *http.Request) {
			_, password, _ := r.BasicAuth()
			switch {
			case n < 3:
				w.WriteHeader(http.StatusServiceUnavailable)
			case r.Method == method && password+r.PostFormValue("refresh_token") == "p":
				giveToken(w, r)
			}
		}), serveBlob)
		t.Setenv(inlineConfig, fmt.Sprintf(`{"auths": {%q: {"username": "me", %s}}}`, host, login))
		check(t, pull(t.Context(), quick, host), "")
	}
}

// ECR's passwords last twelve hours. Here each lasts for one connection, and the file is renewed meanwhile.
func TestARenewedLoginIsRead(t *testing.T) {
	file := filepath.Join(t.TempDir(), "config.json")
	t.Setenv("DOCKER_CONFIG", filepath.Dir(file))
	var valid atomic.Int32
	host := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != fmt.Sprint(valid.Load()) {
			w.Header().Set("WWW-Authenticate", `Basic realm="ecr"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		write(t, file, logins(r.Host, fmt.Sprint(valid.Add(1))))
		serveBlob(&cut{ResponseWriter: w, left: 400_000}, r)
	})
	check(t, pull(t.Context(), quick, host), "none were found")
	write(t, file, logins(host, "0"))
	check(t, pull(t.Context(), quick, host), "")
}

func TestARedirectToAnotherRegistryGetsNoLogin(t *testing.T) {
	public := guarded(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "" {
			giveToken(w, r)
		}
	}), serveBlob)
	host := faulty(t, func(_ int, w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "http://"+public+r.URL.Path, http.StatusTemporaryRedirect)
	})
	t.Setenv(inlineConfig, logins(host, "secret"))
	check(t, pull(t.Context(), quick, host), "")
}
