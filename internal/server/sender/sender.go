// Package sender reads the push notifications of container registries.
//
// [Parse] recognises the registry from the request and returns the pushes that may be images.
// Whether a manifest really is an image, and whether its registry may be contacted, is decided later.
package sender

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Push names a manifest that was pushed. It has a tag, a digest or both.
type Push struct {
	// Registry is only the sender's claim, and is empty when the sender makes none.
	Registry   string `json:"registry"`
	Repository string `json:"repository"`
	Tag        string `json:"tag,omitempty"`
	Digest     string `json:"digest,omitempty"`
	// TagLowered says that the sender has put the tag in lower case, so the real one may differ.
	TagLowered bool `json:"tag_lowered,omitempty"`
	// EventID, where the sender gives one, is the same when it sends the event again.
	EventID string `json:"-"`
}

// Name is the tagged reference, or for an untagged push the reference by digest.
func (p Push) Name() string {
	if p.Tag != "" {
		return p.Registry + "/" + p.Repository + ":" + p.Tag
	}
	return p.Registry + "/" + p.Repository + "@" + p.Digest
}

// Notification is one request from a registry.
type Notification struct {
	Sender string
	Pushes []Push
	// Unusable says what was wrong with each push that is left out of Pushes for being malformed.
	Unusable []string
}

// Unknown is the Sender of a request that no format matches.
const Unknown = "unknown"

// request is what a format is recognised by.
type request struct {
	header http.Header
	body   []byte
	fields map[string]json.RawMessage
}

func (r *request) has(keys ...string) bool {
	return !slices.ContainsFunc(keys, func(key string) bool { return r.fields[key] == nil })
}

// text returns a top-level string, or "" for a field that is absent or of another type.
func (r *request) text(key string) string {
	var s string
	if json.Unmarshal(r.fields[key], &s) != nil {
		return ""
	}
	return s
}

// A format is one registry's way of telling of a push.
type format struct {
	name    string
	matches func(*request) bool
	pushes  func(*request) ([]Push, error)
}

// formats is in order of precedence: Gitea also sends GitHub's headers.
var formats = []format{gitea, github, zot, harbor, distribution, artifactory, ecr, artifactRegistry, acr, quay, dockerHub}

// Names lists every Sender that a notification can have.
func Names() []string {
	names := []string{Unknown}
	for _, f := range formats {
		names = append(names, f.name)
	}
	return names
}

// maxPushes keeps one request from overrunning the queue's limit, and from holding up the database.
const maxPushes = 1000

// Parse reads one request. Events other than the push of a manifest give no Push and no error.
// Even with an error, the Sender is set and any Pushes are good.
func Parse(header http.Header, body []byte) (Notification, error) {
	r := &request{header: header, body: Payload(body)}
	if err := json.Unmarshal(r.body, &r.fields); err != nil {
		return Notification{Sender: Unknown}, errors.New("the body is not a JSON object")
	}
	i := slices.IndexFunc(formats, func(f format) bool { return f.matches(r) })
	if i < 0 {
		return Notification{Sender: Unknown}, errors.New("the body is in no known registry's format")
	}
	n := Notification{Sender: formats[i].name}
	pushes, err := formats[i].pushes(r)
	if err != nil {
		return n, fmt.Errorf("reading the %s event: %w", n.Sender, err)
	}
	seen := map[Push]bool{}
	for _, p := range pushes {
		if seen[p] || attachmentTag.MatchString(p.Tag) {
			continue
		}
		if len(seen) == maxPushes {
			return n, fmt.Errorf("only the first %d pushes of a request are read", maxPushes)
		}
		seen[p] = true
		if err := p.Validate(); err != nil {
			n.Unusable = append(n.Unusable, err.Error())
			continue
		}
		n.Pushes = append(n.Pushes, p)
	}
	return n, nil
}

// Payload returns the JSON in a body: the body itself, or the field of the form that GitHub and Gitea can be set to send.
func Payload(body []byte) []byte {
	if !bytes.HasPrefix(body, []byte("payload=")) {
		return body
	}
	form, err := url.ParseQuery(string(body))
	if err != nil {
		return body
	}
	return []byte(form.Get("payload"))
}

// The grammars of names are those of the OCI distribution specification.
var (
	repositoryName = regexp.MustCompile(`^[a-z0-9]+((\.|_|__|-+)[a-z0-9]+)*(/[a-z0-9]+((\.|_|__|-+)[a-z0-9]+)*)*$`)
	tagName        = regexp.MustCompile(`^\w[\w.-]*$`)
	// attachmentTag matches the referrers fallback tag, and cosign's .sig, .att and .sbom.
	attachmentTag = regexp.MustCompile(`^sha256-[0-9a-f]{64}(\.(sig|att|sbom))?$`)
)

const (
	maxRepositoryLength = 255
	maxTagLength        = 128
)

// Validate makes sure that the repository, tag and digest can stand in a reference.
func (p Push) Validate() error {
	switch {
	case len(p.Repository) > maxRepositoryLength || !repositoryName.MatchString(p.Repository):
		return fmt.Errorf("%.80q is not a repository name", p.Repository)
	case p.Tag == "" && p.Digest == "":
		return fmt.Errorf("the push to %s has neither tag nor digest", p.Repository)
	case p.Tag != "" && (len(p.Tag) > maxTagLength || !tagName.MatchString(p.Tag)):
		return fmt.Errorf("%.80q is not a tag", p.Tag)
	case p.Digest != "" && !isDigest(p.Digest):
		return fmt.Errorf("%.80q is not a SHA-256 digest", p.Digest)
	}
	return nil
}

func isDigest(s string) bool {
	hex, ok := strings.CutPrefix(s, "sha256:")
	return ok && len(hex) == 64 && strings.Trim(hex, "0123456789abcdef") == ""
}

// withReference fills in the tag, or the digest, from a field that can hold either.
func (p Push) withReference(tagOrDigest string) Push {
	if !strings.Contains(tagOrDigest, ":") {
		p.Tag = tagOrDigest
	} else if p.Digest == "" {
		p.Digest = tagOrDigest
	}
	return p
}

// mayBeImage reports whether a media type is that of a manifest. Senders that give none get the benefit of the doubt.
func mayBeImage(mediaType string) bool {
	switch mediaType {
	case "",
		"application/vnd.oci.image.manifest.v1+json",
		"application/vnd.oci.image.index.v1+json",
		"application/vnd.docker.distribution.manifest.v2+json",
		"application/vnd.docker.distribution.manifest.list.v2+json",
		// Schema 1 cannot be checked, but that must show as a failure and not as silence.
		"application/vnd.docker.distribution.manifest.v1+json",
		"application/vnd.docker.distribution.manifest.v1+prettyjws":
		return true
	}
	return false
}

// hostOf returns the host that starts a URL or an image reference.
func hostOf(location string) string {
	if _, rest, ok := strings.Cut(location, "://"); ok {
		location = rest
	}
	host, _, _ := strings.Cut(location, "/")
	return host
}
