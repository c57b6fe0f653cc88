package pages

import (
	"net/http"
	"net/url"
	"path"
)

type loginPage struct {
	frame
	Next  string
	Wrong bool
}

// AskForToken answers a request that is not signed in. A link may carry the token, which is then swapped for a cookie.
func (p *Pages) AskForToken(w http.ResponseWriter, r *http.Request) {
	if p.Guard.Token == "" {
		p.say(w, http.StatusForbidden, "Without a token, the service answers only to localhost. Set IMGCHECK_TOKEN to use another name.")
		return
	}
	query := r.URL.Query()
	token := query.Get("token")
	query.Del("token")
	next := &url.URL{Path: "/"}
	if r.Method == http.MethodGet {
		next = &url.URL{Path: r.URL.Path, RawQuery: query.Encode()}
	}
	p.signIn(w, r, token, next.String())
}

func (p *Pages) login(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxForm)
	p.signIn(w, r, r.PostFormValue("token"), r.PostFormValue("next"))
}

func (p *Pages) logout(w http.ResponseWriter, r *http.Request) {
	if err := p.Guard.SignOut(w, r); err != nil {
		p.fail(w, r, err)
		return
	}
	http.Redirect(w, r, "/", http.StatusSeeOther)
}

func (p *Pages) signIn(w http.ResponseWriter, r *http.Request, token, next string) {
	if p.Guard.SignIn(w, r, token) {
		http.Redirect(w, r, localPath(next), http.StatusSeeOther)
		return
	}
	render(p, w, http.StatusUnauthorized, "login", loginPage{frame{Title: "Sign in", Tab: "login"}, next, token != ""})
}

// localPath keeps a redirect on this site.
func localPath(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return "/"
	}
	return (&url.URL{Path: path.Clean("/" + u.Path), RawQuery: u.RawQuery}).String()
}
