package sender

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
)

// distributionEvent is sent in a list by CNCF distribution and GitLab, and alone by Azure.
type distributionEvent struct {
	ID, Action string
	Target     struct{ MediaType, Repository, Tag, Digest, URL string }
	Request    struct{ Host string }
}

func (e distributionEvent) pushes() []Push {
	isBlob := strings.HasSuffix(e.Target.URL, "/blobs/"+e.Target.Digest)
	if e.Action != "push" || isBlob || !mayBeImage(e.Target.MediaType) {
		return nil
	}
	return []Push{{
		Registry:   cmp.Or(e.Request.Host, hostOf(e.Target.URL)),
		Repository: e.Target.Repository, Tag: e.Target.Tag, Digest: e.Target.Digest,
		EventID: fmt.Sprintf("%.100s", e.ID),
	}}
}

var distribution = format{
	name:    "distribution",
	matches: func(r *request) bool { return r.has("events") },
	pushes: func(r *request) ([]Push, error) {
		var envelope struct{ Events []distributionEvent }
		if err := json.Unmarshal(r.body, &envelope); err != nil {
			return nil, err
		}
		var pushes []Push
		for _, event := range envelope.Events {
			pushes = append(pushes, event.pushes()...)
		}
		return pushes, nil
	},
}

var harbor = format{
	name: "harbor",
	matches: func(r *request) bool {
		return r.has("type", "event_data") || strings.HasPrefix(r.text("type"), "harbor.")
	},
	pushes: func(r *request) ([]Push, error) {
		var data json.RawMessage
		switch r.text("type") {
		case "PUSH_ARTIFACT":
			data = r.fields["event_data"]
		case "harbor.artifact.pushed":
			data = r.fields["data"]
		default:
			return nil, nil
		}
		var event struct {
			Repository struct {
				Name string `json:"repo_full_name"`
			}
			Resources []struct {
				Tag, Digest string
				URL         string `json:"resource_url"`
			}
		}
		if err := json.Unmarshal(data, &event); err != nil {
			return nil, err
		}
		var pushes []Push
		for _, resource := range event.Resources {
			push := Push{Registry: hostOf(resource.URL), Repository: event.Repository.Name, Digest: resource.Digest}
			pushes = append(pushes, push.withReference(resource.Tag))
		}
		return pushes, nil
	},
}

var quay = format{
	name:    "quay",
	matches: func(r *request) bool { return r.has("docker_url") },
	pushes: func(r *request) ([]Push, error) {
		var event struct {
			Repository string
			URL        string   `json:"docker_url"`
			Tags       []string `json:"updated_tags"`
		}
		if err := json.Unmarshal(r.body, &event); err != nil {
			return nil, err
		}
		var pushes []Push
		for _, tag := range event.Tags {
			pushes = append(pushes, Push{Registry: hostOf(event.URL), Repository: event.Repository, Tag: tag})
		}
		return pushes, nil
	},
}

// cloudEvent returns the type and data of a CloudEvent in binary or structured mode.
func (r *request) cloudEvent() (eventType string, data []byte) {
	if eventType := r.header.Get("Ce-Type"); eventType != "" {
		return eventType, r.body
	}
	return r.text("type"), r.fields["data"]
}

var zot = format{
	name: "zot",
	matches: func(r *request) bool {
		eventType, _ := r.cloudEvent()
		return strings.HasPrefix(eventType, "zotregistry.")
	},
	pushes: func(r *request) ([]Push, error) {
		eventType, data := r.cloudEvent()
		if eventType != "zotregistry.image.updated" {
			return nil, nil
		}
		var event struct{ Name, Reference, Digest, MediaType string }
		if err := json.Unmarshal(data, &event); err != nil || !mayBeImage(event.MediaType) {
			return nil, err
		}
		return []Push{Push{Repository: event.Name, Digest: event.Digest}.withReference(event.Reference)}, nil
	},
}

var artifactory = format{
	name:    "artifactory",
	matches: func(r *request) bool { return r.has("domain", "event_type") },
	pushes: func(r *request) ([]Push, error) {
		arrived := r.text("event_type") == "pushed" || r.text("event_type") == "promoted"
		if r.text("domain") != "docker" || !arrived {
			return nil, nil
		}
		var data struct {
			Key         string `json:"repo_key"`
			Image       string `json:"image_name"`
			Tag, SHA256 string
		}
		if err := json.Unmarshal(r.fields["data"], &data); err != nil {
			return nil, err
		}
		push := Push{Registry: hostOf(r.text("jpd_origin")), Repository: data.Key + "/" + data.Image}
		if data.SHA256 != "" {
			push.Digest = "sha256:" + data.SHA256
		}
		// An untagged manifest is kept in a folder named after its digest, which the event calls a tag.
		if data.Tag == "sha256__"+data.SHA256 {
			return []Push{push}, nil
		}
		return []Push{push.withReference(data.Tag)}, nil
	},
}

var gitea = format{
	name:    "gitea",
	matches: func(r *request) bool { return r.giteaEvent() != "" },
	pushes: func(r *request) ([]Push, error) {
		if r.giteaEvent() != "package" || r.text("action") != "created" {
			return nil, nil
		}
		var pkg struct {
			Type, Name, Version string
			Owner               struct{ Login string }
			URL                 string `json:"html_url"`
		}
		if err := json.Unmarshal(r.fields["package"], &pkg); err != nil || pkg.Type != "container" {
			return nil, err
		}
		push := Push{Registry: hostOf(pkg.URL), Repository: strings.ToLower(pkg.Owner.Login + "/" + pkg.Name)}
		push = push.withReference(pkg.Version)
		push.TagLowered = push.Tag != ""
		return []Push{push}, nil
	},
}

func (r *request) giteaEvent() string {
	return cmp.Or(r.header.Get("X-Gitea-Event"), r.header.Get("X-Forgejo-Event"))
}
