package pages

import (
	"net/http"

	"github.com/imgcheck/imgcheck/internal/report"
	"github.com/imgcheck/imgcheck/internal/server/store"
	"github.com/imgcheck/imgcheck/rules"
)

type checkPage struct {
	frame
	Check   *store.Check
	Causes  []report.Cause
	Notes   int
	Formats []report.Format
	// So that a pass on nothing shows as one.
	Objects    int
	Incomplete string // why, or ""
}

func (p *Pages) check(w http.ResponseWriter, r *http.Request) error {
	c, err := p.Store.Check(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	page := checkPage{
		frame: p.frame(c.Reference(), ""), Check: c,
		Formats: []report.Format{report.JSON, report.Text, report.Markdown, report.SARIF, report.JUnit},
	}
	page.Live = !c.State.Finished()
	if c.State == store.Done {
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
		http.Redirect(w, r, "/checks/"+c.ID, http.StatusSeeOther)
	}
	return err
}

func (p *Pages) rerun(w http.ResponseWriter, r *http.Request) error {
	c, err := p.Queue.Rerun(r.Context(), r.PathValue("id"))
	if err == nil {
		http.Redirect(w, r, "/checks/"+c.ID, http.StatusSeeOther)
	}
	return err
}
