package pages

import (
	"net/http"
	"net/url"

	"github.com/imgcheck/imgcheck/internal/report"
	"github.com/imgcheck/imgcheck/internal/server/store"
	"github.com/imgcheck/imgcheck/rules"
)

type checkPage struct {
	frame
	Check   *store.Check
	Now     *row // how the check's name stands now, if it is still known
	Causes  []report.Cause
	Notes   int
	Formats []report.Format
	// So that a pass on nothing shows as one.
	Objects    int
	Incomplete string // why, or ""
}

// Latest reports whether the check is the one that its name has now.
func (p checkPage) Latest() bool {
	return p.Now != nil && p.Now.Check.ID == p.Check.ID && !p.Check.Superseded
}

// Report returns the address of the full report.
func (p checkPage) Report(format report.Format) string {
	return "/api/v1/checks/" + p.Check.ID + "/report?" + url.Values{"format": {string(format)}, "image": {p.Check.Reference()}}.Encode()
}

// Removable is not so while a job is still asking about the name, and would bring it back.
func (p checkPage) Removable() bool {
	if p.Check.Key == "" {
		return p.Check.State.Finished() && (p.Latest() || p.Now == nil)
	}
	return p.Latest()
}

// shown is the start of a list that may be long.
type shown[T any] struct {
	Items []T
	More  int
}

func first20[T any](items []T) shown[T] {
	n := min(len(items), 20)
	return shown[T]{items[:n], len(items) - n}
}

func (p checkPage) Names() shown[*store.Push] { return first20(p.Check.Pushes) }

func (p *Pages) check(w http.ResponseWriter, r *http.Request) error {
	c, err := p.Store.Check(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	c.Prefer(store.Named(r.URL.Query().Get("image")))
	page := checkPage{
		frame: p.frame(c.Reference(), ""), Check: c,
		Formats: []report.Format{report.JSON, report.Text, report.Markdown, report.SARIF, report.JUnit},
	}
	fleet, err := p.Queue.Fleet(r.Context())
	if err != nil {
		return err
	}
	now, err := p.Store.Images(r.Context(), fleet.InForce, store.Filter{Name: c.Reference()}, 0, 1)
	if err != nil {
		return err
	}
	if len(now) > 0 {
		page.Now = &row{now[0]}
	}
	page.Problems, err = p.Store.ProfileProblems(r.Context())
	if err != nil {
		return err
	}
	if c.Verdict != "" {
		found, err := p.Queue.Report(r.Context(), c)
		if err != nil {
			return err
		}
		for _, result := range found.Results {
			page.Objects = max(page.Objects, result.Coverage.Objects)
		}
		page.Incomplete = found.WhyIncomplete()
		for _, cause := range found.Causes() {
			if cause.Severity == rules.Note {
				page.Notes++
			} else {
				page.Causes = append(page.Causes, cause)
			}
		}
	}
	render(p, w, http.StatusOK, "check", page)
	return nil
}

func (p *Pages) submit(w http.ResponseWriter, r *http.Request) error {
	push, err := p.Registries.ParseReference(r.PostFormValue("image"))
	if err != nil {
		p.say(w, http.StatusBadRequest, err.Error())
		return nil
	}
	c, err := p.Queue.Submit(r.Context(), push)
	if err == nil {
		http.Redirect(w, r, store.Page(c.ID, c.Reference()), http.StatusSeeOther)
	}
	return err
}

func (p *Pages) rerun(w http.ResponseWriter, r *http.Request) error {
	c, err := p.Queue.Rerun(r.Context(), r.PathValue("id"), r.PostFormValue("image"))
	if err == nil {
		http.Redirect(w, r, store.Page(c.ID, c.Reference()), http.StatusSeeOther)
	}
	return err
}

func (p *Pages) remove(w http.ResponseWriter, r *http.Request) error {
	err := p.Store.Remove(r.Context(), r.PostFormValue("image"))
	if err == nil {
		http.Redirect(w, r, "/grid", http.StatusSeeOther)
	}
	return err
}
