package store

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/imgcheck/imgcheck/rules"
)

// State is how far a check has come.
type State string

// The states of a check.
const (
	Queued  State = "queued"
	Running State = "running"
	Done    State = "done"   // it has a verdict
	Failed  State = "failed" // it could not be completed, and has none
)

// Finished reports whether nothing more will happen to a check in this state.
func (s State) Finished() bool { return s == Done || s == Failed }

// Check is one image judged against one set of hosts, however many pushes name it.
type Check struct {
	ID string
	// Key is equal for checks that would do the same work. It is empty while the image is unknown.
	Key     string
	Source  string // the repository to pull from, with its registry
	Digest  string
	FleetID string
	Hosts   []string
	Recheck bool // made by a change of fleet, not by a push

	State    State
	Verdict  rules.Verdict // kept while the check runs again
	Error    string        // why it failed, or why the last attempt did
	Attempts int

	CreatedAt, StartedAt, FinishedAt time.Time

	// Superseded says that it has a verdict, and is no name's check under the fleet in force.
	Superseded bool

	Pushes  []*Push // current ones first, then tagged ones, then the oldest
	Results []*Result
}

// NewID returns an id that sorts after those made before it.
func NewID() string { return uuid.Must(uuid.NewV7()).String() }

// Reference is the best name for the checked image.
func (c *Check) Reference() string {
	if len(c.Pushes) == 0 {
		return c.Source + "@" + c.Digest
	}
	return c.Pushes[0].Name()
}

// Prefer makes [Check.Reference] the first name that is wanted, if the check has one.
func (c *Check) Prefer(wanted func(*Push) bool) {
	if i := slices.IndexFunc(c.Pushes, wanted); i > 0 {
		c.Pushes = slices.Concat(c.Pushes[i:i+1], c.Pushes[:i], c.Pushes[i+1:])
	}
}

// Named is for [Check.Prefer].
func Named(name string) func(*Push) bool {
	return func(p *Push) bool { return p.Name() == name }
}

// Page is the path of a check's page, headed by one of its names.
func Page(id, name string) string { return "/checks/" + id + "?image=" + url.QueryEscape(name) }

const checkColumns = `c.id, coalesce(c.work_key, ''), c.source, c.digest, c.fleet_id, c.hosts, c.recheck,
	c.state, c.verdict, c.error, c.attempts, c.created_at, c.started_at, c.finished_at,
	c.verdict <> '' AND NOT EXISTS (SELECT 1 FROM imgcheck_images WHERE check_id = c.id AND fleet_id = (` + currentFleet + `))`

func (c *Check) fields() []any {
	return []any{
		&c.ID, &c.Key, &c.Source, &c.Digest, &c.FleetID, nameList{&c.Hosts}, &c.Recheck,
		&c.State, &c.Verdict, &c.Error, &c.Attempts, millis{&c.CreatedAt}, millis{&c.StartedAt}, millis{&c.FinishedAt}, &c.Superseded,
	}
}

// nameList scans a JSON list.
type nameList struct{ into *[]string }

func (l nameList) Scan(value any) error {
	text, ok := value.(string)
	if !ok {
		return fmt.Errorf("a stored list is a %T", value)
	}
	return json.Unmarshal([]byte(text), l.into)
}

// Key says what a result is about. Results with equal keys are equal.
type Key struct {
	Digest     string // of the platform's manifest
	Deployment string // stands for the command, variables and mounts
	Host       string // stands for the profile, the policy and imgcheck's version
}

// Result sums up a report for one host.
type Result struct {
	CheckID string
	Host    string
	Key     Key
	// Topic is Key without what changes by itself, the version and the date. A failure is told once for each.
	Topic            string
	Verdict          rules.Verdict
	Errors, Warnings int
	Headline         string // the message of the worst finding; for a pass, also what it did not reach
}

const resultColumns = `check_id, host, digest, deployment, host_key, work_key, verdict, errors, warnings, headline`

func (r *Result) fields() []any {
	return []any{&r.CheckID, &r.Host, &r.Key.Digest, &r.Key.Deployment, &r.Key.Host, &r.Topic, &r.Verdict, &r.Errors, &r.Warnings, &r.Headline}
}

// Push is a name under which a check was wanted.
type Push struct {
	CheckID                           string
	Registry, Repository, Tag, Digest string
	Sender                            string
	PushedAt                          time.Time
	Current                           bool // the name still points at this digest
}

// Source is the repository with its registry.
func (p *Push) Source() string { return p.Registry + "/" + p.Repository }

// Name is the tagged reference, or for an untagged push the reference by digest.
func (p *Push) Name() string {
	if p.Tag != "" {
		return p.Source() + ":" + p.Tag
	}
	return p.Source() + "@" + p.Digest
}

const pushColumns = `coalesce(p.check_id, ''), p.registry, p.repository, p.tag, p.digest, p.sender, p.pushed_at`

// pushName is [Push.Name] in SQL.
const pushName = `p.registry || '/' || p.repository || CASE WHEN p.tag = '' THEN '@' || p.digest ELSE ':' || p.tag END`

func (p *Push) fields() []any {
	return []any{&p.CheckID, &p.Registry, &p.Repository, &p.Tag, &p.Digest, &p.Sender, millis{&p.PushedAt}}
}

// Image is the latest push of a name. Its CheckID is empty when no host applies to it.
type Image struct {
	Push
	Manifests string // what the registry holds under Digest, as JSON; empty while that is unknown
	FleetID   string // the fleet that chose its check
}

func (i *Image) fields() []any { return append(i.Push.fields(), &i.Manifests, &i.FleetID) }
