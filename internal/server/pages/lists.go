package pages

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/imgcheck/imgcheck/internal/server/store"
	"github.com/imgcheck/imgcheck/rules"
)

const pageSize = 50

// listing is a filtered page of rows.
type listing struct {
	frame
	Path         string
	Filter       store.Filter
	Status       string
	Statuses     []string
	Hosts        []string
	Tally        *store.Tally
	Rows         []row
	Newer, Older string
}

// Filtered reports whether anything is being left out.
func (l *listing) Filtered() bool { return l.Filter != store.Filter{} }

// Columns are the hosts that the grid shows.
func (l *listing) Columns() []string {
	if l.Filter.Host != "" {
		return []string{l.Filter.Host}
	}
	return l.Hosts
}

type row struct{ store.Row }

// Failing returns the results of the hosts on which the image fails.
func (r row) Failing() []*store.Result {
	return slices.DeleteFunc(slices.Clone(r.Check.Results), func(result *store.Result) bool { return result.Verdict != rules.Fail })
}

// Headline is the first thing to know of the row.
func (r row) Headline() string {
	for _, result := range append(r.Failing(), r.Check.Results...) {
		if result.Headline != "" {
			return result.Headline
		}
	}
	return r.Check.Error
}

// On returns the result for a host, or nil.
func (r row) On(host string) *store.Result {
	if i := slices.IndexFunc(r.Check.Results, func(result *store.Result) bool { return result.Host == host }); i >= 0 {
		return r.Check.Results[i]
	}
	return nil
}

func (p *Pages) pushes(w http.ResponseWriter, r *http.Request) error {
	return p.list(w, r, p.frame("Recent pushes", "pushes"), p.Store.Pushes)
}

func (p *Pages) grid(w http.ResponseWriter, r *http.Request) error {
	return p.list(w, r, p.frame("Images on hosts", "grid"), p.Store.Images)
}

func (p *Pages) list(w http.ResponseWriter, r *http.Request, f frame, find func(context.Context, store.Filter, int, int) ([]store.Row, error)) error {
	query := r.URL.Query()
	f.Live = true
	l := &listing{frame: f, Path: r.URL.Path, Statuses: []string{"fail", "pass", "incomplete", "running", "queued"}}
	l.Filter = store.Filter{
		Search: strings.TrimSpace(query.Get("search")), Host: query.Get("host"),
		Repository: query.Get("repository"), Tag: query.Get("tag"), Digest: query.Get("digest"),
	}
	// One menu offers verdicts and states alike.
	l.Status = query.Get("verdict")
	switch l.Status {
	case "pass", "fail":
		l.Filter.Verdict = l.Status
	case "incomplete":
		l.Filter.State = string(store.Failed)
	default:
		l.Filter.State = l.Status
	}
	fleet, err := p.Queue.Fleet(r.Context())
	if err != nil {
		return err
	}
	for _, h := range fleet.Hosts {
		l.Hosts = append(l.Hosts, h.Name)
	}
	l.Tally, err = p.Store.Tally(r.Context(), fleet.ID, l.Filter)
	if err != nil {
		return err
	}
	number, _ := strconv.ParseInt(query.Get("page"), 10, 24)
	page := max(int(number), 1)
	rows, err := find(r.Context(), l.Filter, (page-1)*pageSize, pageSize+1)
	if err != nil {
		return err
	}
	link := func(page int) string {
		query.Set("page", strconv.Itoa(page))
		return l.Path + "?" + query.Encode()
	}
	if page > 1 {
		l.Newer = link(page - 1)
	}
	if len(rows) > pageSize {
		rows, l.Older = rows[:pageSize], link(page+1)
	}
	for _, found := range rows {
		l.Rows = append(l.Rows, row{found})
	}
	render(p, w, http.StatusOK, f.Tab, l)
	return nil
}
