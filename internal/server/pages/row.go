package pages

import (
	"slices"

	"github.com/imgcheck/imgcheck/internal/server/store"
	"github.com/imgcheck/imgcheck/rules"
)

// row adds to a stored row what templates ask of it.
type row struct{ *store.Row }

// Status is the one word for the row.
func (r row) Status() string {
	switch {
	case r.Verdict != "":
		return string(r.Verdict)
	case r.Check.State.Finished():
		return string(r.Gap)
	}
	return statusOf(r.Check)
}

// holding returns the verdicts that the row's own rests on.
func (r row) holding() []store.HostVerdict {
	return slices.DeleteFunc(slices.Clone(r.Hosts), func(h store.HostVerdict) bool { return r.Current && !h.Present })
}

// Failing returns the verdicts of the hosts on which the image fails.
func (r row) Failing() []store.HostVerdict {
	return slices.DeleteFunc(r.holding(), func(h store.HostVerdict) bool { return h.Verdict != rules.Fail })
}

// Unjudged counts the hosts without a present verdict.
func (r row) Unjudged() int { return len(r.Hosts) - len(r.holding()) }

// Headline is the first thing to know of the row.
func (r row) Headline() string {
	if r.Verdict == "" {
		return r.Check.Error
	}
	for _, h := range append(r.Failing(), r.holding()...) {
		if h.Headline != "" {
			return h.Headline
		}
	}
	return ""
}

// cell is how an image stands on one host.
type cell struct {
	Host, Link, Title string
	Class, Word       string
	Earlier           rules.Verdict
}

// On returns the cell for a host, or nil if the host does not apply.
func (r row) On(host string) *cell {
	i := slices.IndexFunc(r.Hosts, func(h store.HostVerdict) bool { return h.Host == host })
	waiting := &cell{Host: host, Link: store.Page(r.Check.ID, r.Name()), Title: r.Check.Error, Class: string(r.Gap), Word: string(r.Gap)}
	switch {
	case i < 0 && r.Unassigned:
		return waiting
	case i < 0:
		return nil
	case !r.Hosts[i].Present:
		waiting.Earlier = r.Hosts[i].Verdict
		return waiting
	}
	h := r.Hosts[i]
	judged := &cell{Host: host, Link: store.Page(h.CheckID, r.Name()), Title: h.Headline, Class: string(h.Verdict), Word: string(h.Verdict)}
	if h.Verdict == rules.Pass && h.Headline != "" {
		judged.Class, judged.Word = "warning", "warn"
	}
	return judged
}
