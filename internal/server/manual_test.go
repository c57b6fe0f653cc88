package server_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func TestTheManualMatchesTheService(t *testing.T) {
	t.Parallel()
	var manual string
	for _, page := range []string{"service", "webhooks", "deployment"} {
		manual += strings.ReplaceAll(string(must(os.ReadFile("../../docs/"+page+".md"))), "\r", "")
	}
	s := newService(t)
	help := string(must(command(t, s.home, "serve", "--help").Output()))
	wantContains(t, help, regexp.MustCompile(`--[a-z][a-z-]+`).FindAllString(strings.ReplaceAll(manual, "--help", ""), -1)...)

	var deployment struct {
		Spec struct {
			Template struct {
				Spec struct{ Containers []struct{ Args []string } }
			}
		}
	}
	manifest, _, _ := strings.Cut(manual[strings.Index(manual, "apiVersion: apps/v1"):], "```")
	if err := yaml.Unmarshal([]byte(manifest), &deployment); err != nil {
		t.Fatal(err)
	}
	local := strings.NewReplacer("=/", "=", "=:8080", "="+strings.TrimPrefix(s.url, "http://"), "registry.example.com", startMemoryRegistry(t).host)
	s.args = strings.Fields(local.Replace(strings.Join(deployment.Spec.Template.Spec.Containers[0].Args, " ")))
	s.start().awaitReady()

	// An alert misses the first rise of a series that did not exist before it.
	metrics := s.get("/metrics")
	for _, alert := range regexp.MustCompile("\\| `(imgcheck_\\w+)(?:\\{outcome=~?\"(.*?)\"\\})?`").FindAllStringSubmatch(manual, -1) {
		for outcome := range strings.SplitSeq(alert[2], `\|`) {
			if !regexp.MustCompile(`(?m)^` + alert[1] + `.*` + outcome).MatchString(metrics) {
				t.Errorf("a new service has no %s %s", alert[1], outcome)
			}
		}
	}
}
