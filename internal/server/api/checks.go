package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/imgcheck/imgcheck/internal/report"
	"github.com/imgcheck/imgcheck/internal/server/registries"
	"github.com/imgcheck/imgcheck/internal/server/store"
	"github.com/imgcheck/imgcheck/internal/server/view"
)

func (a *API) submit(w http.ResponseWriter, r *http.Request) error {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, a.MaxBody))
	if err != nil {
		return err
	}
	var request struct{ Image string }
	if json.Unmarshal(body, &request) != nil || strings.TrimSpace(request.Image) == "" {
		return refusal{http.StatusBadRequest, `the body must be {"image": "REGISTRY/REPOSITORY:TAG"}`}
	}
	push, err := a.Registries.ParseReference(request.Image)
	if errors.Is(err, registries.ErrNotAllowed) {
		return refusal{http.StatusForbidden, err.Error()}
	} else if err != nil {
		return refusal{http.StatusBadRequest, err.Error()}
	}
	c, err := a.Queue.Submit(r.Context(), push)
	if err == nil {
		accept(w, c)
	}
	return err
}

func (a *API) rerun(w http.ResponseWriter, r *http.Request) error {
	c, err := a.Queue.Rerun(r.Context(), r.PathValue("id"), r.URL.Query().Get("image"))
	if err == nil {
		accept(w, c)
	}
	return err
}

func accept(w http.ResponseWriter, c *store.Check) {
	w.Header().Set("Location", "/api/v1/checks/"+c.ID)
	writeJSON(w, http.StatusAccepted, view.NewCheck(c))
}

// check returns the check of a request, under the name that it asks for.
func (a *API) check(r *http.Request) (*store.Check, error) {
	c, err := a.Store.Check(r.Context(), r.PathValue("id"))
	if err == nil {
		c.Prefer(store.Named(r.URL.Query().Get("image")))
	}
	return c, err
}

func (a *API) getCheck(w http.ResponseWriter, r *http.Request) error {
	c, err := a.check(r)
	if err == nil {
		writeJSON(w, http.StatusOK, view.NewCheck(c))
	}
	return err
}

func (a *API) getReport(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	format := report.JSON
	if name := query.Get("format"); name != "" {
		var err error
		format, err = report.ParseFormat(name)
		if err != nil {
			return refusal{http.StatusBadRequest, err.Error()}
		}
	}
	c, err := a.check(r)
	switch {
	case err != nil:
		return err
	case c.State == store.Failed:
		return refusal{http.StatusConflict, "the check could not be completed: " + c.Error}
	case c.Verdict == "":
		return refusal{http.StatusConflict, fmt.Sprintf("the check is still %s", c.State)}
	}
	found, err := a.Queue.Report(r.Context(), c)
	if err != nil {
		return err
	}
	if c.Superseded || !c.Pushes[0].Current {
		found.Notices = append(found.Notices, "this is not the latest check of "+found.Reference+": the name, the profiles, the config or imgcheck have changed since")
	}
	w.Header().Set("Content-Type", format.ContentType())
	return report.Write(w, found, format, report.Options{All: query.Get("all") == "true"})
}
