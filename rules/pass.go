package rules

import (
	"fmt"
	"slices"

	"github.com/imgcheck/imgcheck/internal/host"
	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
)

// A scene is a container and all that it loads. Hosts that load the same files share one.
type scene struct {
	image     *facts.Image
	container *host.Container
	trace     *graph.Trace
	memo      map[string]any
}

// shared computes a value once per scene. The value must not depend on the host's GPUs or driver version.
func shared[T any](p *pass, key string, compute func() T) T {
	value, done := p.memo[key].(T)
	if !done {
		value = compute()
		p.memo[key] = value
	}
	return value
}

// A pass is what one rule sees of one image on one host, and where it leaves its findings.
type pass struct {
	*scene
	host *host.Profile

	rule      *Rule
	drafts    []draft
	unchecked []string
}

func (p *pass) run(rule *Rule) {
	check := func() *pass {
		own := &pass{scene: p.scene, host: p.host, rule: rule}
		rule.check(own)
		return own
	}
	var done *pass
	if rule.ignoresHost {
		done = shared(p, "rule "+rule.ID, check)
	} else {
		done = check()
	}
	p.drafts = append(p.drafts, done.drafts...)
	for _, text := range done.unchecked {
		p.notChecked("%s", text)
	}
}

// A draft is a finding as a rule states it.
type draft struct {
	// severity is what the fault deserves on a known path; Error when left out. [pass.report] lowers it by reach.
	severity Severity
	file     *facts.File // has the unmet need; the use's object when left out
	path     string      // in place of file, for what is not in the image
	subject  string
	message  string // a short lower-case statement of fact
	fix      string
	// cause is equal for drafts that are one finding; path and subject when left out.
	// The fingerprint is made from it, so it should survive a rebuild and not name the host.
	cause string
	// topic is what [Rule.yieldsTo] compares; the subject when left out.
	topic string

	rule *Rule
	use  use
}

// report records a fault. It is a warning at most off the known paths, or where a start-up script may have cured it.
func (p *pass) report(u use, d draft) {
	d.rule, d.use = p.rule, u
	if d.severity == "" {
		d.severity = Error
	}
	if d.file == nil && d.path == "" && u.object != nil {
		d.file = u.object.File
	}
	if d.file != nil {
		d.path = d.file.Path
	}
	if d.cause == "" {
		d.cause = d.path + " " + d.subject
	}
	if d.topic == "" {
		d.topic = d.subject
	}
	doubt := u.Doubt.Install
	if doubt == "" && p.rule.curedBySearchPath && (u.process == nil || u.process.Process != nil) {
		doubt = u.Doubt.Search
	}
	switch {
	case u.Reach == graph.Unreached:
		d.severity = Note
	case d.severity != Error:
	case u.Reach != graph.Known:
		d.severity = Warning
	case doubt != "":
		d.severity = Warning
		d.message += fmt.Sprintf("; %s could not be followed and may cure it", doubt)
	}
	p.drafts = append(p.drafts, d)
}

// notChecked records something that could not be judged.
func (p *pass) notChecked(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(p.unchecked, text) {
		p.unchecked = append(p.unchecked, text)
	}
}
