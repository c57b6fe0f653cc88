// Package view gives a check the JSON form that the API and notifications share.
// Programs depend on it: fields may be added, and never renamed or removed.
package view

import (
	"slices"
	"time"

	"github.com/imgcheck/imgcheck/internal/server/store"
	"github.com/imgcheck/imgcheck/rules"
)

// Check is the Check of the OpenAPI description.
type Check struct {
	ID         string        `json:"id"`
	Reference  string        `json:"reference"`
	References []string      `json:"references"`
	Digest     string        `json:"digest"`
	State      store.State   `json:"state"`
	Verdict    rules.Verdict `json:"verdict"`
	Error      string        `json:"error,omitempty"`
	Attempts   int           `json:"attempts"`
	Recheck    bool          `json:"recheck"`
	Superseded bool          `json:"superseded,omitempty"`
	Results    []Result      `json:"results"`
	CreatedAt  time.Time     `json:"created_at"`
	StartedAt  time.Time     `json:"started_at,omitzero"`
	FinishedAt time.Time     `json:"finished_at,omitzero"`
}

// Result sums up the report for one host.
type Result struct {
	Host     string        `json:"host"`
	Verdict  rules.Verdict `json:"verdict"`
	Errors   int           `json:"errors"`
	Warnings int           `json:"warnings"`
	Headline string        `json:"headline,omitempty"`
}

// NewCheck converts a stored check.
func NewCheck(c *store.Check) Check {
	v := Check{
		ID: c.ID, Reference: c.Reference(), References: []string{}, Digest: c.Digest,
		State: c.State, Verdict: c.Verdict, Error: c.Error, Attempts: c.Attempts, Recheck: c.Recheck, Results: []Result{},
		CreatedAt: c.CreatedAt, StartedAt: c.StartedAt, Superseded: c.Superseded,
	}
	if c.State.Finished() {
		v.FinishedAt = c.FinishedAt
	}
	for _, p := range c.Pushes {
		v.References = append(v.References, p.Name())
	}
	slices.Sort(v.References)
	v.References = slices.Compact(v.References)
	for _, r := range c.Results {
		v.Results = append(v.Results, Result{r.Host, r.Verdict, r.Errors, r.Warnings, r.Headline})
	}
	return v
}
