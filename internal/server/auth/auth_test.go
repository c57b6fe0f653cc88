package auth

import (
	"crypto/rand"
	"crypto/rsa"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"

	"github.com/imgcheck/imgcheck/internal/server/store"
)

func request(target, header, value string) *http.Request {
	r := httptest.NewRequest(http.MethodPost, target, nil)
	if header != "" {
		r.Header.Set(header, value)
	}
	return r
}

func TestWaysOfSendingTheToken(t *testing.T) {
	// The second test vector of RFC 4231.
	const token, signature = "Jefe", "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843"
	body := []byte("what do ya want for nothing?")
	for _, c := range []struct {
		target, header, value string
		webhook, reports      bool
	}{
		{"/", "Authorization", "Bearer Jefe", true, true},
		{"/", "Authorization", "bearer Jefe", true, true},
		{"/", "Authorization", "Jefe", true, true},
		{"/", "Authorization", "Basic em90OkplZmU=", true, true},
		{"/?token=Jefe", "", "", true, false},
		{"/", "X-Api-Key", "Jefe", true, false},
		{"/", "X-JFrog-Event-Auth", "Jefe", true, false},
		{"/", "X-JFrog-Event-Auth", signature, true, false},
		{"/", "X-Hub-Signature-256", "sha256=" + signature, true, false},
		{"/", "X-Gitea-Signature", signature, true, false},
		{"/", "X-Forgejo-Signature", signature, true, false},
		{"/", "", "", false, false},
		{"/?token=", "Authorization", "Bearer ", false, false},
		{"/", "X-Hub-Signature-256", "sha256=" + Sign(token, []byte("another body")), false, false},
		{"/", "X-Hub-Signature-256", "sha256=" + Sign("", body), false, false},
	} {
		r := request(c.target, c.header, c.value)
		name := fmt.Sprintf("%s %s: %s", c.target, c.header, c.value)
		guard := &Guard{Token: token}
		if webhook, reports := guard.AllowsWebhook(r, body), allows(guard, r); webhook != c.webhook || reports != c.reports {
			t.Errorf("%s: webhook %v, reports %v", name, webhook, reports)
		}
		guard = &Guard{Token: "other", WebhookToken: token}
		if webhook, reports := guard.AllowsWebhook(r, body), allows(guard, r); webhook != c.webhook || reports {
			t.Errorf("%s, as the webhook's token: webhook %v, reports %v", name, webhook, reports)
		}
		guard = (&Guard{Token: "other"})
		if guard.AllowsWebhook(r, body) || allows(guard, r) {
			t.Errorf("%s: let in with the wrong token", name)
		}
	}
	if !(&Guard{Token: "a+b="}).AllowsWebhook(request("/?token=a+b=", "", ""), nil) {
		t.Error("a base64 token pasted into the URL is refused")
	}
}

func TestWithoutATokenOnlyLoopbackNamesAreServed(t *testing.T) {
	for host, want := range map[string]bool{
		"127.0.0.1:8080": true, "localhost": true, "[::1]:8080": true, "[::1]": true,
		"rebound.example:8080": false, "localhost.example": false, "0.0.0.0:8080": false, ":8080": false,
	} {
		r := request("/", "", "")
		r.Host = host
		if guard := new(Guard); allows(guard, r) != want || guard.AllowsWebhook(r, nil) != want {
			t.Errorf("%s: want %v", host, want)
		}
	}
}

func allows(g *Guard, r *http.Request) bool {
	allowed, err := g.Allows(r)
	return allowed && err == nil
}

func TestCookie(t *testing.T) {
	db, err := store.OpenSQLite(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	guard := &Guard{Token: "secret", Sessions: db}
	w := httptest.NewRecorder()
	if guard.SignIn(w, request("/", "", ""), "wrong") || !guard.SignIn(w, request("/", "", ""), "secret") {
		t.Fatal("SignIn does not tell the right token from a wrong one")
	}
	cookie, err := http.ParseSetCookie(w.Header().Get("Set-Cookie"))
	if err != nil {
		t.Fatal(err)
	}
	with := func(value string) *http.Request { return request("/", "Cookie", cookieName+"="+value) }
	if !allows(guard, with(cookie.Value)) {
		t.Error("a fresh cookie is refused")
	}
	if allows(&Guard{Token: "rotated", Sessions: guard.Sessions}, with(cookie.Value)) {
		t.Error("the cookie outlives its token")
	}
	if allows(guard, with("9"+cookie.Value)) || allows(guard, with(guard.cookieValue(session{"id", time.Now().Add(-time.Second)}))) {
		t.Error("an altered or expired cookie is accepted")
	}
	other := guard.cookieValue(session{"other", time.Now().Add(cookieLifetime)})
	if err := guard.SignOut(w, with(cookie.Value)); err != nil || allows(guard, with(cookie.Value)) || !allows(guard, with(other)) {
		t.Errorf("signing out does not end that session alone: %v", err)
	}
}

func TestPubSub(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	keys := httptest.NewServer(&oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "k", Algorithm: oidc.RS256}}})
	defer keys.Close()
	const account, audience = "push@p.iam.example", "https://imgcheck.example/webhook"
	guard := &Guard{Token: "secret", PubSub: NewPubSub(keys.URL+"/keys", account, audience)}
	for name, c := range map[string]struct {
		email, audience string
		life            time.Duration
		want            bool
	}{
		"right":            {account, audience, time.Hour, true},
		"another account":  {"other@p.iam.example", audience, time.Hour, false},
		"another audience": {account, "https://other.example", time.Hour, false},
		"expired":          {account, audience, -time.Hour, false},
	} {
		claims := fmt.Sprintf(`{"iss":"https://accounts.google.com","aud":%q,"email":%q,"email_verified":true,"exp":%d}`,
			c.audience, c.email, time.Now().Add(c.life).Unix())
		r := request("/", "Authorization", "Bearer "+oidctest.SignIDToken(key, "k", oidc.RS256, claims))
		if got := guard.AllowsWebhook(r, nil); got != c.want || allows(guard, r) {
			t.Errorf("%s: webhook %v, reports %v", name, got, allows(guard, r))
		}
	}
}
