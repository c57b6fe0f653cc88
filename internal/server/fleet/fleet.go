// Package fleet decides which hosts an image is checked against, and when two checks are the same work.
//
// A [Fleet] travels through the database as one document, so that replicas agree on it while their
// own files differ, as they do during a rollout.
package fleet

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/check/config"
	"github.com/imgcheck/imgcheck/internal/host"
	"github.com/imgcheck/imgcheck/internal/host/profile"
	"github.com/imgcheck/imgcheck/internal/server/registries"
)

// Fleet is a set of host profiles, with the repositories that each applies to. It never changes.
type Fleet struct {
	ID       string
	Document []byte
	Hosts    []*host.Profile

	config *config.Config
	routes []route
	keys   map[*host.Profile]string // stands for the profile and the policy
}

const documentVersion = 1

type document struct {
	Version  int      `json:"version"`
	Profiles string   `json:"profiles"`
	Routes   []string `json:"routes"`
	Policy
}

// New makes a fleet. Each route is "PATTERN=HOST,HOST…".
func New(hosts []*host.Profile, routes []string, policy Policy) (*Fleet, error) {
	d := document{Version: documentVersion, Routes: routes, Policy: policy}
	if len(hosts) > 1 || (len(hosts) == 1 && !hosts[0].IsAny()) {
		d.Profiles = string(profile.Marshal(hosts...))
	}
	data, err := json.Marshal(d)
	if err != nil {
		return nil, err
	}
	return Parse(data)
}

// Parse reads the Document of a fleet.
func Parse(data []byte) (*Fleet, error) {
	var d document
	if err := json.Unmarshal(data, &d); err != nil {
		return nil, fmt.Errorf("reading the stored profiles: %w", err)
	}
	if d.Version != documentVersion {
		return nil, fmt.Errorf("the stored profiles have version %d, which needs a newer imgcheck", d.Version)
	}
	f := &Fleet{ID: hash(string(data)), Document: data, Hosts: []*host.Profile{host.Any()}, keys: map[*host.Profile]string{}}
	var err error
	f.config, err = d.parse()
	if err != nil {
		return nil, err
	}
	if d.Profiles != "" {
		f.Hosts, err = profile.Parse("the stored profiles", []byte(d.Profiles))
		if err != nil {
			return nil, err
		}
	}
	for _, h := range f.Hosts {
		f.keys[h] = hash(h.Fingerprint(), string(f.config.FailOn), string(d.Config))
	}
	f.routes, err = parseRoutes(d.Routes, f.Hosts)
	return f, err
}

// Plan is the work that an image needs.
type Plan struct {
	Key    string // equal for plans that judge the same manifests on the same hosts
	Digest string // what to pull: the one manifest that all hosts run, or else the index
	Hosts  []string
}

// Plan returns the work for an image, or false when no host applies to it.
func (f *Fleet) Plan(registry, repository string, content *registries.Content) (Plan, bool) {
	var plan Plan
	var keys []string
	for _, h := range f.hostsFor(registry, repository) {
		digest, applies := content.For(h.Platform())
		if !applies {
			continue
		}
		if plan.Digest == "" {
			plan.Digest = digest
		} else if plan.Digest != digest {
			plan.Digest = content.Digest
		}
		plan.Hosts = append(plan.Hosts, h.Name)
		keys = append(keys, f.ResultKey(h, digest))
	}
	slices.Sort(keys)
	plan.Key = hash(keys...)
	return plan, len(keys) > 0
}

// ResultKey is equal wherever the same manifest is judged on the same host of any fleet.
func (f *Fleet) ResultKey(h *host.Profile, digest string) string { return hash(f.keys[h], digest) }

func hash(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:16])
}
