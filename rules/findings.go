package rules

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/imgcheck/imgcheck/internal/startup/graph"
)

// findings turns the drafts of all rules into one finding per cause.
func (p *pass) findings() []Finding {
	type key struct{ rule, cause string }
	groups := map[key][]draft{}
	var order []key
	for _, d := range withoutSuperseded(p.drafts) {
		k := key{d.rule.ID, d.cause}
		if groups[k] == nil {
			order = append(order, k)
		}
		groups[k] = append(groups[k], d)
	}
	findings := make([]Finding, 0, len(order))
	for _, k := range order {
		findings = append(findings, p.finding(groups[k]))
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(b.Severity.rank(), a.Severity.rank()) })
	return findings
}

func withoutSuperseded(drafts []draft) []draft {
	type claim struct{ rule, topic string }
	worst := map[claim]int{}
	for _, d := range drafts {
		c := claim{d.rule.ID, d.topic}
		worst[c] = max(worst[c], d.severity.rank()+1)
	}
	return slices.DeleteFunc(drafts, func(d draft) bool {
		return slices.ContainsFunc(d.rule.yieldsTo, func(rule string) bool { return worst[claim{rule, d.topic}] > d.severity.rank() })
	})
}

// lowerPartialFailures makes a warning of what fails in only some of the environments that a script may set up.
func lowerPartialFailures(group []draft) {
	failing := map[graph.Variant]bool{}
	for _, d := range group {
		if d.severity == Error {
			failing[d.use.Variant] = true
		}
	}
	for i, d := range group {
		for other := (graph.Variant{Site: d.use.Variant.Site, Of: d.use.Variant.Of}); other.Index < other.Of; other.Index++ {
			if group[i].severity == Error && !failing[other] {
				group[i].severity = Warning
				group[i].message += "; whether it does depends on a test in the start-up script that could not be evaluated"
			}
		}
	}
}

func (p *pass) finding(group []draft) Finding {
	lowerPartialFailures(group)
	lead := slices.MaxFunc(group, func(a, b draft) int { return cmp.Compare(a.severity.rank(), b.severity.rank()) })
	sum := sha256.Sum256([]byte(lead.rule.ID + "\x00" + lead.cause))
	finding := Finding{
		Rule: lead.rule.ID, Severity: lead.severity, Path: lead.path, Subject: lead.subject, Message: lead.message, Fix: lead.fix,
		Paths:       others(group, lead.path, func(d draft) string { return d.path }),
		Subjects:    others(group, lead.subject, func(d draft) string { return d.subject }),
		Chain:       []string{},
		Fingerprint: hex.EncodeToString(sum[:8]),
	}
	if lead.use.chain != nil {
		finding.Chain = append(finding.Chain, lead.use.chain()...)
	}
	if lead.file == nil {
		return finding
	}
	if owner := p.image.Owner(lead.file); owner != nil {
		finding.Package = &Package{Manager: owner.Manager, Name: owner.Name, Version: owner.Version}
	}
	if index := lead.file.Layer; index >= 0 && index < len(p.image.Layers) && p.image.Layers[index].Digest != "" {
		layer := p.image.Layers[index]
		finding.Layer = &Layer{Digest: layer.Digest, CreatedBy: layer.CreatedBy, Index: index}
	}
	return finding
}

func others(group []draft, lead string, field func(draft) string) []string {
	var values []string
	for _, d := range group {
		if value := field(d); value != lead && value != "" {
			values = append(values, value)
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}
