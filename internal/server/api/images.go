package api

import (
	"cmp"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/imgcheck/imgcheck/internal/server/store"
	"github.com/imgcheck/imgcheck/internal/server/view"
	"github.com/imgcheck/imgcheck/rules"
)

type image struct {
	Reference string        `json:"reference"`
	Digest    string        `json:"digest"`
	Sender    string        `json:"sender"`
	PushedAt  time.Time     `json:"pushed_at"`
	Status    string        `json:"status"`
	Hosts     []imageOnHost `json:"hosts"`
	Check     view.Check    `json:"check"`
}

type imageOnHost struct {
	Host     string        `json:"host"`
	Status   string        `json:"status"`
	Earlier  rules.Verdict `json:"earlier,omitempty"`
	Headline string        `json:"headline,omitempty"`
	CheckID  string        `json:"check_id,omitempty"`
}

// maxReferences keeps a list of the tags of one digest from growing with their square.
const maxReferences = 10

func newImage(row *store.Row) image {
	c := row.Check
	c.Pushes = append([]*store.Push{&row.Push}, c.Pushes[:min(len(c.Pushes), maxReferences-1)]...)
	i := image{row.Name(), row.Digest, row.Sender, row.PushedAt, cmp.Or(string(row.Verdict), string(row.Gap)), []imageOnHost{}, view.NewCheck(c)}
	for _, h := range row.Hosts {
		if h.Present {
			i.Hosts = append(i.Hosts, imageOnHost{Host: h.Host, Status: string(h.Verdict), Headline: h.Headline, CheckID: h.CheckID})
		} else {
			i.Hosts = append(i.Hosts, imageOnHost{Host: h.Host, Status: string(row.Gap), Earlier: h.Verdict, CheckID: h.CheckID})
		}
	}
	return i
}

func (a *API) listImages(w http.ResponseWriter, r *http.Request) error {
	filter, limit, err := parseList(r, "offset")
	if err != nil {
		return err
	}
	offset, err := number(r.URL.Query(), "offset", 0, 0)
	if err != nil {
		return err
	}
	f, err := a.Queue.Fleet(r.Context())
	if err != nil {
		return err
	}
	rows, err := a.Store.Images(r.Context(), f.InForce, filter, offset, limit+1)
	if err != nil {
		return err
	}
	answer := struct {
		Images []image `json:"images"`
		Next   *string `json:"next"`
	}{Images: []image{}}
	if len(rows) > limit {
		rows = rows[:limit]
		answer.Next = nextPage(r, "offset", strconv.Itoa(offset+limit))
	}
	var checks []*store.Check
	for _, row := range rows {
		checks = append(checks, row.Check)
	}
	if err := a.Store.AddDetails(r.Context(), checks); err != nil {
		return err
	}
	for _, row := range rows {
		answer.Images = append(answer.Images, newImage(row))
	}
	writeJSON(w, http.StatusOK, answer)
	return nil
}

func (a *API) removeImage(w http.ResponseWriter, r *http.Request) error {
	err := a.Store.Remove(r.Context(), r.PathValue("name"))
	if errors.Is(err, store.ErrNotFound) {
		return refusal{http.StatusNotFound, "there is no such image; give its reference as /api/v1/images lists it"}
	}
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}

type hostTally struct {
	Name     string `json:"name"`
	Pass     int    `json:"pass"`
	Fail     int    `json:"fail"`
	Unjudged int    `json:"unjudged,omitempty"`
}

func (a *API) getFleet(w http.ResponseWriter, r *http.Request) error {
	f, err := a.Queue.Fleet(r.Context())
	if err != nil {
		return err
	}
	tally, err := a.Store.Tally(r.Context(), f.InForce, store.Filter{})
	if err != nil {
		return err
	}
	byHost, err := a.Store.HostTallies(r.Context(), f.InForce, store.Filter{})
	if err != nil {
		return err
	}
	problems, err := a.Store.ProfileProblems(r.Context())
	if err != nil {
		return err
	}
	answer := struct {
		ID         string      `json:"id"`
		Pass       int         `json:"pass"`
		Fail       int         `json:"fail"`
		Incomplete int         `json:"incomplete"`
		Pending    int         `json:"pending"`
		Hosts      []hostTally `json:"hosts"`
		Problems   []string    `json:"problems,omitempty"`
	}{ID: f.ID, Pass: tally.Pass, Fail: tally.Fail, Incomplete: tally.Incomplete, Pending: tally.Pending, Problems: problems}
	for _, h := range f.Hosts {
		counts := byHost[h.Name]
		answer.Hosts = append(answer.Hosts, hostTally{h.Name, counts.Pass, counts.Fail, counts.Unjudged})
	}
	writeJSON(w, http.StatusOK, answer)
	return nil
}
