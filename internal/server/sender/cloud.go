package sender

import (
	"cmp"
	"encoding/json"
	"strings"
)

var github = format{
	name:    "github",
	matches: func(r *request) bool { return r.header.Get("X-GitHub-Event") != "" },
	pushes: func(r *request) ([]Push, error) {
		event, action := r.header.Get("X-GitHub-Event"), r.text("action")
		if (event != "package" && event != "registry_package") || (action != "published" && action != "updated") {
			return nil, nil
		}
		var pkg struct {
			Namespace, Name, Ecosystem string
			Owner                      struct{ Login string }
			Type                       string `json:"package_type"`
			Version                    struct {
				Version  string
				URL      string `json:"package_url"`
				Metadata struct {
					Tag struct{ Name, Digest string }
				} `json:"container_metadata"`
			} `json:"package_version"`
		}
		if err := json.Unmarshal(r.fields[event], &pkg); err != nil {
			return nil, err
		}
		isContainer := func(kind string) bool {
			return strings.EqualFold(kind, "container") || strings.EqualFold(kind, "docker")
		}
		if !isContainer(pkg.Ecosystem) && !isContainer(pkg.Type) {
			return nil, nil
		}
		push := Push{
			Registry:   cmp.Or(hostOf(pkg.Version.URL), "ghcr.io"),
			Repository: strings.ToLower(cmp.Or(pkg.Namespace, pkg.Owner.Login) + "/" + pkg.Name),
			Tag:        pkg.Version.Metadata.Tag.Name,
		}
		// Either field can hold something other than a whole digest.
		for _, digest := range []string{pkg.Version.Metadata.Tag.Digest, pkg.Version.Version} {
			if isDigest(digest) {
				push.Digest = digest
			}
		}
		return []Push{push}, nil
	},
}

var dockerHub = format{
	name:    "dockerhub",
	matches: func(r *request) bool { return r.has("push_data", "repository") },
	pushes: func(r *request) ([]Push, error) {
		var event struct {
			Push       struct{ Tag string } `json:"push_data"`
			Repository struct {
				Name string `json:"repo_name"`
			}
		}
		if err := json.Unmarshal(r.body, &event); err != nil {
			return nil, err
		}
		return []Push{{Registry: "docker.io", Repository: event.Repository.Name, Tag: event.Push.Tag}}, nil
	},
}

var acr = format{
	name:    "acr",
	matches: func(r *request) bool { return r.has("action", "target") || r.text("action") == "ping" },
	pushes: func(r *request) ([]Push, error) {
		var event distributionEvent
		if err := json.Unmarshal(r.body, &event); err != nil {
			return nil, err
		}
		return event.pushes(), nil
	},
}

var artifactRegistry = format{
	name: "artifact-registry",
	matches: func(r *request) bool {
		action := r.text("action")
		return r.has("message", "subscription") || action == "INSERT" || action == "DELETE"
	},
	pushes: func(r *request) ([]Push, error) {
		body := r.body
		if r.has("message") {
			var message struct{ Data []byte }
			if err := json.Unmarshal(r.fields["message"], &message); err != nil {
				return nil, err
			}
			body = message.Data
		}
		// Both Digest and Tag are whole references.
		var event struct{ Action, Digest, Tag string }
		if err := json.Unmarshal(body, &event); err != nil || event.Action != "INSERT" {
			return nil, err
		}
		var push Push
		var path string
		if event.Tag != "" {
			push.Registry, path, _ = strings.Cut(event.Tag, "/")
			push.Repository, push.Tag, _ = strings.Cut(path, ":")
		}
		if event.Digest != "" {
			push.Registry, path, _ = strings.Cut(event.Digest, "/")
			push.Repository, push.Digest, _ = strings.Cut(path, "@")
		}
		return []Push{push}, nil
	},
}

var ecr = format{
	name:    "ecr",
	matches: func(r *request) bool { return r.text("source") == "aws.ecr" },
	pushes: func(r *request) ([]Push, error) {
		// A replication is told in the account and region that it arrives in.
		arrival, known := map[string]string{"ECR Image Action": "PUSH", "ECR Replication Action": "REPLICATE"}[r.text("detail-type")]
		if !known {
			return nil, nil
		}
		var detail struct {
			Result     string
			Action     string `json:"action-type"`
			Repository string `json:"repository-name"`
			Tag        string `json:"image-tag"`
			Digest     string `json:"image-digest"`
		}
		if err := json.Unmarshal(r.fields["detail"], &detail); err != nil || detail.Action != arrival || detail.Result != "SUCCESS" {
			return nil, err
		}
		region := r.text("region")
		registry := r.text("account") + ".dkr.ecr." + region + ".amazonaws.com"
		if strings.HasPrefix(region, "cn-") {
			registry += ".cn"
		}
		return []Push{{Registry: registry, Repository: detail.Repository, Tag: detail.Tag, Digest: detail.Digest}}, nil
	},
}
