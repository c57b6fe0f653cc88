// Package auth decides who may use the service.
//
// One token opens everything. A second, optional one opens only the webhook, for registries that
// can send it nowhere but in the URL.
package auth

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net"
	"net/http"
	"net/netip"
	"strings"
)

// Guard holds the service's secrets. With no Token it lets in every request made to a loopback name.
type Guard struct {
	Token        string
	WebhookToken string
	PubSub       *PubSub
	Sessions     Sessions
}

// Allows reports whether a request may read reports and queue checks. An error means that it cannot tell.
func (g *Guard) Allows(r *http.Request) (bool, error) {
	if g.Token == "" {
		// A web page can point a name of its own at 127.0.0.1, but cannot hide that name.
		return IsLoopback(r.Host), nil
	}
	if authorizes(r, g.Token) {
		return true, nil
	}
	return g.signedIn(r)
}

// AllowsWebhook reports whether a notification proves itself in any of the ways that registries have.
// A signature may be that of any of the texts in signed.
func (g *Guard) AllowsWebhook(r *http.Request, signed ...[]byte) bool {
	if g.Token == "" && g.WebhookToken == "" && g.PubSub == nil {
		return IsLoopback(r.Host)
	}
	return proves(r, signed, g.Token) || proves(r, signed, g.WebhookToken) || (g.PubSub != nil && g.PubSub.signed(r))
}

func proves(r *http.Request, signed [][]byte, token string) bool {
	if token == "" {
		return false
	}
	query := r.URL.Query().Get("token")
	// A base64 token pasted into a URL has its plus signs read as spaces.
	if authorizes(r, token) || equal(query, token) || equal(strings.ReplaceAll(query, " ", "+"), token) {
		return true
	}
	if equal(r.Header.Get("X-Api-Key"), token) || equal(r.Header.Get("X-JFrog-Event-Auth"), token) {
		return true
	}
	for _, text := range signed {
		signature := Sign(token, text)
		for _, header := range []string{"X-Hub-Signature-256", "X-Gitea-Signature", "X-Forgejo-Signature", "X-JFrog-Event-Auth"} {
			if equal(strings.TrimPrefix(r.Header.Get(header), "sha256="), signature) {
				return true
			}
		}
	}
	return false
}

// authorizes accepts the token as a bearer token, as any user's password, or bare, as Harbor sends it.
func authorizes(r *http.Request, token string) bool {
	if _, password, ok := r.BasicAuth(); ok {
		return equal(password, token)
	}
	return equal(credential(r), token)
}

func credential(r *http.Request) string {
	value := r.Header.Get("Authorization")
	if scheme, rest, ok := strings.Cut(value, " "); ok && strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(rest)
	}
	return value
}

// equal compares hashes, so that its time tells nothing of a secret, not even its length.
func equal(a, b string) bool {
	x, y := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return hmac.Equal(x[:], y[:])
}

// Sign returns the HMAC-SHA256 of a message in hexadecimal.
func Sign(secret string, message []byte) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(message)
	return hex.EncodeToString(mac.Sum(nil))
}

// IsLoopback reports whether a host, with or without a port, can only mean this machine.
func IsLoopback(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	address, err := netip.ParseAddr(strings.Trim(host, "[]"))
	return strings.EqualFold(host, "localhost") || (err == nil && address.IsLoopback())
}
