package api

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/imgcheck/imgcheck/internal/server/queue"
	"github.com/imgcheck/imgcheck/internal/server/sender"
)

// receipt answers a notification. Registries show it in their delivery logs.
type receipt struct {
	Sender  string   `json:"sender"`
	Queued  int      `json:"queued"`
	Ignored []string `json:"ignored,omitempty"`
}

func (a *API) webhook(w http.ResponseWriter, r *http.Request) {
	began := time.Now()
	answer, err := a.receive(w, r)
	var outcome string
	switch {
	case errors.Is(err, errUnauthorized):
		outcome = "unauthorized"
		a.Log.Warn("refused a notification without the right token", "from", r.RemoteAddr)
	case errors.Is(err, queue.ErrFull):
		outcome = "full"
	case err != nil:
		outcome = "error"
	case len(answer.Ignored) > 0:
		outcome = "unusable"
		a.Log.Warn("ignored a notification, or part of one", "sender", answer.Sender, "reason", answer.Ignored[0])
	case answer.Queued > 0:
		outcome = "queued"
	default:
		outcome = "skipped"
	}
	a.Metrics.Events.WithLabelValues(answer.Sender, outcome).Inc()
	a.Metrics.WebhookSeconds.Observe(time.Since(began).Seconds())
	switch {
	case err != nil:
		a.fail(w, r, err)
	case answer.Queued > 0:
		writeJSON(w, http.StatusAccepted, answer)
	default:
		// Also for what is unusable: distribution would send it again for ever, and Quay would turn the webhook off.
		writeJSON(w, http.StatusOK, answer)
	}
}

func (a *API) receive(w http.ResponseWriter, r *http.Request) (receipt, error) {
	answer := receipt{Sender: sender.Unknown}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, a.MaxBody))
	if err != nil {
		return answer, err
	}
	// Of a form, GitHub signs the whole and Gitea the JSON inside.
	if !a.Guard.AllowsWebhook(r, body, sender.Payload(body)) {
		return answer, errUnauthorized
	}
	notification, err := sender.Parse(r.Header, body)
	answer.Sender, answer.Ignored = notification.Sender, notification.Unusable
	if err != nil {
		answer.Ignored = append(answer.Ignored, err.Error())
	}
	var events []queue.Event
	for _, push := range notification.Pushes {
		event := queue.Event{Push: push, Sender: notification.Sender}
		event.Registry, event.Guessed, err = a.Registries.Locate(push, r.URL.Query().Get("registry"))
		if err != nil {
			answer.Ignored = append(answer.Ignored, err.Error())
			continue
		}
		events = append(events, event)
	}
	answer.Queued = len(events)
	if len(events) == 0 {
		return answer, nil
	}
	// A sender that stops waiting may never send the event again, so it is stored regardless.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), time.Minute)
	defer cancel()
	return answer, a.Queue.Accept(ctx, events)
}
