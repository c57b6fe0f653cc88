// Package diff says what an upgrade from one image to another changes: findings, hosts, components and
// requirements. Start with [Examine] and [Compare].
package diff

import (
	"context"
	"slices"

	"github.com/imgcheck/imgcheck/internal/check"
	"github.com/imgcheck/imgcheck/internal/check/accept"
	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/report"
	"github.com/imgcheck/imgcheck/internal/report/inventory"
	"github.com/imgcheck/imgcheck/rules"
)

// schema is the version of the JSON form.
const schema = 1

// A Side is one of the two images.
type Side struct {
	Report      *report.Report
	inventories map[string]*inventory.Inventory // by host; one that has no image has none
}

// Examine checks an image with run, and takes its inventory while it is open.
func Examine(ctx context.Context, req check.Request, run func(context.Context, check.Request) (*report.Report, error)) (*Side, error) {
	side := &Side{inventories: map[string]*inventory.Inventory{}}
	req.ListLoaded = true
	req.Visit = func(img *facts.Image, results []rules.Result) {
		taken := inventory.Take(img, check.KnownLoaded(results))
		for _, result := range results {
			side.inventories[result.Host] = taken
		}
	}
	var err error
	side.Report, err = run(ctx, req)
	return side, err
}

// A Diff is what changes from the old image to the new.
type Diff struct {
	Schema int    `json:"schema"`
	Old    string `json:"old"`
	New    string `json:"new"`
	// Verdict judges the gained findings alone.
	Verdict    rules.Verdict `json:"verdict"`
	Summary    string        `json:"summary"`
	Hosts      []Host        `json:"hosts"`
	Gained     []Finding     `json:"gained"`
	Lost       []Finding     `json:"lost"`
	Stacks     []Stack       `json:"platforms"`
	NotChecked []string      `json:"not_checked"`

	blocks bool
}

// A Host is the verdict on each image.
type Host struct {
	Host string        `json:"host"`
	Old  rules.Verdict `json:"old"`
	New  rules.Verdict `json:"new"`
}

// A Finding is one that only one of the images has on the given hosts.
type Finding struct {
	rules.Finding
	Hosts []string `json:"hosts"`
}

// Compare takes two images that were examined on the same hosts.
func Compare(old, new *Side) *Diff {
	d := &Diff{Schema: schema, Old: old.Report.Reference, New: new.Report.Reference, NotChecked: []string{}}
	gained, lost := &report.Report{FailOn: new.Report.FailOn}, &report.Report{}
	for i, after := range new.Report.Results {
		before := old.Report.Results[i]
		d.Hosts = append(d.Hosts, Host{after.Host, before.Verdict, after.Verdict})
		gained.Results = append(gained.Results, without(after, before, accept.Covers))
		lost.Results = append(lost.Results, without(before, after, func(kept, f rules.Finding) bool {
			return accept.Same(kept, f) && kept.Severity.AtLeast(f.Severity)
		}))
		d.notChecked(after.NotChecked)
	}
	gained.Judge()
	d.Verdict, d.blocks, d.Gained, d.Lost = gained.Verdict, gained.Blocks(), findings(gained), findings(lost)
	for _, h := range d.Hosts {
		before, after := old.inventories[h.Host], new.inventories[h.Host]
		if before != nil && after != nil && !slices.ContainsFunc(d.Stacks, func(s Stack) bool { return s.Platform == after.Platform }) {
			d.Stacks = append(d.Stacks, compareStacks(before, after))
			d.notChecked(after.NotChecked)
		}
	}
	d.Summary = d.summarise()
	return d
}

// Blocks reports whether the gained findings should stop a pipeline.
func (d *Diff) Blocks() bool { return d.blocks }

func (d *Diff) notChecked(texts []string) {
	for _, text := range texts {
		if !slices.Contains(d.NotChecked, text) {
			d.NotChecked = append(d.NotChecked, text)
		}
	}
}

// without returns result with only those findings that no finding of other covers.
func without(result, other rules.Result, covers func(other, own rules.Finding) bool) rules.Result {
	result.Findings = slices.DeleteFunc(slices.Clone(result.Findings), func(own rules.Finding) bool {
		return slices.ContainsFunc(other.Findings, func(f rules.Finding) bool { return covers(f, own) })
	})
	return result
}

func findings(r *report.Report) []Finding {
	list := []Finding{}
	for _, cause := range r.Causes() {
		list = append(list, Finding{cause.Finding, cause.Hosts})
	}
	return list
}
