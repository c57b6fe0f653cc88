// Package notify tells people of an image that fails, or that could not be checked.
package notify

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/imgcheck/imgcheck/internal/base/safetext"
	"github.com/imgcheck/imgcheck/internal/server/auth"
	"github.com/imgcheck/imgcheck/internal/server/store"
	"github.com/imgcheck/imgcheck/internal/server/view"
	"github.com/imgcheck/imgcheck/rules"
)

// Target is a webhook to call. Its URL is often its only secret, so it is never stored or logged.
type Target struct {
	ID     string // stands for the URL in the job queue
	Host   string // stands for it in logs
	url    string
	slack  bool
	secret string
}

// NewTarget makes a target that gets Slack's form or the generic one. With a secret, bodies are signed.
func NewTarget(address string, slack bool, secret string) (*Target, error) {
	u, err := url.Parse(address)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" {
		return nil, errors.New("the address of a notification must be an http:// or https:// URL")
	}
	sum := sha256.Sum256(fmt.Append(nil, slack, address))
	return &Target{ID: hex.EncodeToString(sum[:8]), Host: u.Host, url: address, slack: slack, secret: secret}, nil
}

// Redirects are not followed: most would turn the POST into a GET, which then seems to succeed.
var client = &http.Client{
	Timeout:       15 * time.Second,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// message is the generic form.
type message struct {
	Schema int        `json:"schema"`
	Event  string     `json:"event"`
	Text   string     `json:"text"`
	URL    string     `json:"url,omitempty"`
	Check  view.Check `json:"check"`
}

// Send makes one attempt. link is the address of the check's page, or empty.
func (t *Target) Send(ctx context.Context, c *store.Check, link string) error {
	body, err := t.body(c, link)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, t.url, bytes.NewReader(body))
	if err != nil {
		return t.withoutURL(err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-Imgcheck-Delivery", fmt.Sprintf("%s-%d", c.ID, c.FinishedAt.UnixMilli()))
	if t.secret != "" {
		request.Header.Set("X-Hub-Signature-256", "sha256="+auth.Sign(t.secret, body))
	}
	response, err := client.Do(request)
	if err != nil {
		return t.withoutURL(err)
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("%s answered with status %d", t.Host, response.StatusCode)
	}
	return nil
}

func (t *Target) withoutURL(err error) error {
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		err = quoting.Err
	}
	return fmt.Errorf("calling %s: %w", t.Host, err)
}

func (t *Target) body(c *store.Check, link string) ([]byte, error) {
	title, details := summary(c)
	if t.slack {
		return json.Marshal(slackForm(title, details, link))
	}
	event := "image.fails"
	if c.State == store.Failed {
		event = "check.incomplete"
	}
	return json.Marshal(message{Schema: 1, Event: event, Text: title, URL: link, Check: view.NewCheck(c)})
}

// summary says what happened in one line, then gives one line for each cause.
func summary(c *store.Check) (title string, details []string) {
	if c.State == store.Failed {
		return c.Reference() + " could not be checked", []string{c.Error}
	}
	var causes []string
	hosts, failing := map[string][]string{}, 0
	for _, r := range c.Results {
		if r.Verdict != rules.Fail {
			continue
		}
		if hosts[r.Headline] == nil {
			causes = append(causes, r.Headline)
		}
		hosts[r.Headline] = append(hosts[r.Headline], r.Host)
		failing++
	}
	for _, cause := range causes {
		details = append(details, safetext.Shorten(strings.Join(hosts[cause], ", "), 200)+": "+cause)
	}
	if len(c.Results) == 1 {
		return c.Reference() + " fails on " + c.Results[0].Host, causes
	}
	return fmt.Sprintf("%s fails on %d of %d hosts", c.Reference(), failing, len(c.Results)), details
}
