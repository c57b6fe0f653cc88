package auth

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// Sessions remembers, for every replica, which browsers have signed out. Signing in needs no record.
type Sessions interface {
	EndSession(ctx context.Context, session string, expires time.Time) error
	SessionEnded(ctx context.Context, session string) (bool, error)
}

const (
	cookieName     = "imgcheck"
	cookieLifetime = 12 * time.Hour
)

type session struct {
	id      string
	expires time.Time
}

// SignIn gives the browser a cookie if token is the right one. The cookie holds a signed
// session and not the token, so every replica accepts it and a new token ends it.
func (g *Guard) SignIn(w http.ResponseWriter, r *http.Request, token string) bool {
	if g.Token == "" || !equal(token, g.Token) {
		return false
	}
	http.SetCookie(w, &http.Cookie{
		Name: cookieName, Value: g.cookieValue(session{rand.Text(), time.Now().Add(cookieLifetime)}),
		Path: "/", MaxAge: int(cookieLifetime.Seconds()), HttpOnly: true,
		SameSite: http.SameSiteLaxMode, // so that a link in a chat message opens signed in
		Secure:   r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https",
	})
	return true
}

// SignOut ends the browser's session, so that a copy of its cookie is of no use either.
func (g *Guard) SignOut(w http.ResponseWriter, r *http.Request) error {
	if s, ok := g.session(r); ok {
		if err := g.Sessions.EndSession(r.Context(), s.id, s.expires); err != nil {
			return err
		}
	}
	http.SetCookie(w, &http.Cookie{Name: cookieName, Path: "/", MaxAge: -1})
	return nil
}

func (g *Guard) signedIn(r *http.Request) (bool, error) {
	s, ok := g.session(r)
	if !ok {
		return false, nil
	}
	ended, err := g.Sessions.SessionEnded(r.Context(), s.id)
	return err == nil && !ended, err
}

func (g *Guard) cookieValue(s session) string {
	text := fmt.Sprintf("%d.%s", s.expires.Unix(), s.id)
	// The key differs from the token, with which registries sign bodies.
	return text + "." + Sign("cookie:"+g.Token, []byte(text))
}

// session returns the session in a request's cookie, if that is genuine and has not expired.
func (g *Guard) session(r *http.Request) (session, bool) {
	cookie, err := r.Cookie(cookieName)
	if err != nil || g.Token == "" {
		return session{}, false
	}
	expiry, rest, _ := strings.Cut(cookie.Value, ".")
	id, _, _ := strings.Cut(rest, ".")
	seconds, err := strconv.ParseInt(expiry, 10, 64)
	s := session{id, time.Unix(seconds, 0)}
	return s, err == nil && time.Now().Before(s.expires) && equal(cookie.Value, g.cookieValue(s))
}
