// Package api serves the webhook and the JSON API that openapi.json describes.
package api

import (
	_ "embed"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"strings"

	"github.com/imgcheck/imgcheck/internal/server/auth"
	"github.com/imgcheck/imgcheck/internal/server/metrics"
	"github.com/imgcheck/imgcheck/internal/server/queue"
	"github.com/imgcheck/imgcheck/internal/server/registries"
	"github.com/imgcheck/imgcheck/internal/server/store"
)

//go:embed openapi.json
var description []byte

// API holds what the handlers need.
type API struct {
	Store      *store.Store
	Queue      *queue.Queue
	Registries *registries.Client
	Guard      *auth.Guard
	Metrics    *metrics.Metrics
	Log        *slog.Logger
	MaxBody    int64
	// SignIn answers a browser that follows a link to the API, such as a full report's, while it is signed out.
	SignIn http.HandlerFunc
}

// Register adds the routes.
func (a *API) Register(mux *http.ServeMux) {
	mux.HandleFunc("POST /webhook", a.webhook)
	mux.HandleFunc("GET /api/v1/openapi.json", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(description)
	})
	for pattern, handle := range map[string]func(http.ResponseWriter, *http.Request) error{
		"POST /api/v1/checks":             a.submit,
		"GET /api/v1/checks":              a.listChecks,
		"GET /api/v1/checks/{id}":         a.getCheck,
		"GET /api/v1/checks/{id}/report":  a.getReport,
		"POST /api/v1/checks/{id}/rerun":  a.rerun,
		"GET /api/v1/images":              a.listImages,
		"DELETE /api/v1/images/{name...}": a.removeImage,
		"GET /api/v1/fleet":               a.getFleet,
		"GET /api/": func(http.ResponseWriter, *http.Request) error {
			return refusal{http.StatusNotFound, "no such route; see /api/v1/openapi.json"}
		},
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			allowed, err := a.Guard.Allows(r)
			followsLink := r.Method == http.MethodGet && strings.Contains(r.Header.Get("Accept"), "text/html")
			switch {
			case err != nil:
			case allowed:
				err = handle(w, r)
			case followsLink:
				a.SignIn(w, r)
			default:
				err = errUnauthorized
			}
			if err != nil {
				a.fail(w, r, err)
			}
		})
	}
}

// A refusal is an error that is the caller's to mend.
type refusal struct {
	status  int
	message string
}

func (r refusal) Error() string { return r.message }

var errUnauthorized = refusal{http.StatusUnauthorized, "the token is missing or wrong; send it as Authorization: Bearer TOKEN"}

func (a *API) fail(w http.ResponseWriter, r *http.Request, err error) {
	answer, known := errors.AsType[refusal](err)
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	switch {
	case known:
	case tooLarge:
		answer = refusal{http.StatusRequestEntityTooLarge, "the body is larger than --max-body"}
	case errors.Is(err, store.ErrNotFound):
		answer = refusal{http.StatusNotFound, "there is no such check; it may have expired"}
	case errors.Is(err, queue.ErrFull):
		answer = refusal{http.StatusServiceUnavailable, err.Error()}
	default:
		if r.Context().Err() == nil {
			a.Log.Error("answering a request", "route", r.Pattern, "error", err)
		}
		answer = refusal{http.StatusServiceUnavailable, "the service cannot answer now; its log says why"}
	}
	switch answer.status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", `Bearer realm="imgcheck"`)
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "30")
	}
	writeJSON(w, answer.status, struct {
		Error string `json:"error"`
	}{answer.message})
}

func writeJSON[T any](w http.ResponseWriter, status int, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // fails only when the caller has gone
}
