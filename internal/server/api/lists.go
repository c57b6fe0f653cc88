package api

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/imgcheck/imgcheck/internal/base/suggest"
	"github.com/imgcheck/imgcheck/internal/server/store"
	"github.com/imgcheck/imgcheck/internal/server/view"
)

const (
	defaultLimit = 100
	maxLimit     = 1000
)

var filterParameters = []string{"repository", "tag", "digest", "search", "state", "verdict", "host", "limit"}

// parseList refuses what it does not know: a misspelt filter would otherwise answer with some other image's pass.
func parseList(r *http.Request, paging string) (f store.Filter, limit int, err error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return f, 0, refusal{http.StatusBadRequest, "the query is malformed: " + err.Error()}
	}
	known := append([]string{paging}, filterParameters...)
	for key, values := range query {
		if len(values) > 1 {
			return f, 0, refusal{http.StatusBadRequest, fmt.Sprintf("the parameter %q is given more than once", key)}
		}
		if !slices.Contains(known, key) {
			return f, 0, refusal{http.StatusBadRequest, fmt.Sprintf("unknown parameter %q; %s", key, suggest.Hint(key, known))}
		}
	}
	f = store.Filter{
		Repository: query.Get("repository"), Tag: query.Get("tag"), Digest: query.Get("digest"), Search: query.Get("search"),
		State: query.Get("state"), Verdict: query.Get("verdict"), Host: query.Get("host"),
	}
	if !slices.Contains([]string{"", "pass", "fail"}, f.Verdict) {
		return f, 0, refusal{http.StatusBadRequest, "verdict must be pass or fail"}
	}
	if !slices.Contains([]store.State{"", store.Queued, store.Running, store.Done, store.Failed}, store.State(f.State)) {
		return f, 0, refusal{http.StatusBadRequest, "state must be queued, running, done or failed"}
	}
	limit, err = number(query, "limit", defaultLimit, 1)
	return f, min(limit, maxLimit), err
}

func number(query url.Values, key string, otherwise, least int) (int, error) {
	if query.Get(key) == "" {
		return otherwise, nil
	}
	n, err := strconv.ParseInt(query.Get(key), 10, 32)
	if err != nil || int(n) < least {
		return 0, refusal{http.StatusBadRequest, fmt.Sprintf("%s must be a whole number, %d or more", key, least)}
	}
	return int(n), nil
}

// nextPage is the request's own address with one parameter replaced.
func nextPage(r *http.Request, key, value string) *string {
	query := r.URL.Query()
	query.Set(key, value)
	return new(r.URL.Path + "?" + query.Encode())
}

func (a *API) listChecks(w http.ResponseWriter, r *http.Request) error {
	filter, limit, err := parseList(r, "before")
	if err != nil {
		return err
	}
	checks, err := a.Store.Checks(r.Context(), filter, r.URL.Query().Get("before"), limit+1)
	if err != nil {
		return err
	}
	answer := struct {
		Checks []view.Check `json:"checks"`
		Next   *string      `json:"next"`
	}{Checks: []view.Check{}}
	if len(checks) > limit {
		checks = checks[:limit]
		answer.Next = nextPage(r, "before", checks[limit-1].ID)
	}
	for _, c := range checks {
		answer.Checks = append(answer.Checks, view.NewCheck(c))
	}
	writeJSON(w, http.StatusOK, answer)
	return nil
}
