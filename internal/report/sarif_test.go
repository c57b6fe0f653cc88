package report

import (
	"encoding/json"
	"strings"
	"testing"
)

// uploaded has the properties that GitHub's code scanning reads, spelled independently of the writer's types.
type uploaded struct {
	Schema  string `json:"$schema"`
	Version string
	Runs    []struct {
		AutomationDetails struct{ ID string }
		Tool              struct {
			Driver struct {
				Name  string
				Rules []struct {
					ID                                      string
					ShortDescription, FullDescription, Help struct{ Text string }
				}
			}
		}
		Results []struct {
			RuleID, Level       string
			RuleIndex           int
			Message             struct{ Text string }
			PartialFingerprints struct{ PrimaryLocationLineHash string }
			Suppressions        []struct{ Kind, Justification string }
			Locations           []struct {
				PhysicalLocation struct {
					ArtifactLocation struct{ URI string }
					Region           struct{ StartLine int }
				}
			}
		}
	}
}

func upload(t *testing.T, r *Report) uploaded {
	t.Helper()
	var log uploaded
	if err := json.Unmarshal([]byte(render(r, SARIF, Options{})), &log); err != nil {
		t.Fatal(err)
	}
	if log.Schema == "" || log.Version != "2.1.0" || len(log.Runs) != 1 || log.Runs[0].Tool.Driver.Name != "imgcheck" {
		t.Fatalf("not one run of SARIF 2.1.0: %+v", log)
	}
	return log
}

func TestSARIFMeetsGitHubsDemands(t *testing.T) {
	run := upload(t, sample()).Runs[0]
	if got := run.AutomationDetails.ID; got != "imgcheck/registry.example.com/ml/train/" {
		t.Errorf("the category %q should name the image without its tag", got)
	}
	for _, rule := range run.Tool.Driver.Rules {
		for _, text := range []string{rule.ShortDescription.Text, rule.FullDescription.Text} {
			if text == "" || len(text) > 1024 || rule.Help.Text == "" {
				t.Errorf("rule %s has the description %q and the help %q", rule.ID, text, rule.Help.Text)
			}
		}
	}
	var levels []string
	hashes := map[string]bool{"": true}
	for _, result := range run.Results {
		levels = append(levels, result.Level)
		if i := result.RuleIndex; i < 0 || run.Tool.Driver.Rules[i].ID != result.RuleID {
			t.Errorf("%s has the rule index %d", result.RuleID, i)
		}
		if at := result.Locations[0].PhysicalLocation; at.ArtifactLocation.URI != "images/train/Dockerfile" || at.Region.StartLine < 1 {
			t.Errorf("%s is at %+v", result.RuleID, at)
		}
		hash := result.PartialFingerprints.PrimaryLocationLineHash
		if hashes[hash] {
			t.Errorf("the hash %q is empty or taken", hash)
		}
		hashes[hash] = true
	}
	if got := strings.Join(levels, " "); got != "error error error warning note" {
		t.Fatalf("the levels are %s", got)
	}
	if first := run.Results[0]; first.Locations[0].PhysicalLocation.Region.StartLine != 12 || !strings.Contains(first.Message.Text, "hosts: t4-535, h100-535") {
		t.Errorf("the first result is %+v", first)
	}
	if last := run.Results[4]; len(last.Suppressions) != 1 || !strings.HasPrefix(last.Suppressions[0].Justification, "never imported") {
		t.Errorf("the accepted result is %+v", last)
	}
}

func TestSARIFCategoryOutlastsItsHosts(t *testing.T) {
	r := sample()
	r.Results = r.Results[1:2]
	if got := upload(t, r).Runs[0].AutomationDetails.ID; got != "imgcheck/registry.example.com/ml/train/" {
		t.Errorf("the category is %q", got)
	}
	if got := render(r, SARIF, Options{Category: "train/hopper"}); !strings.Contains(got, `"id": "train/hopper/"`) {
		t.Errorf("the category that was asked for is not in\n%s", got)
	}
}

func TestSARIFAlwaysHasAPlace(t *testing.T) {
	for dockerfile, want := range map[string]string{"": "Dockerfile", "my images/a#1": "my%20images/a%231", "a:b": "./a:b"} {
		r := sample()
		r.Dockerfile = dockerfile
		if got := upload(t, r).Runs[0].Results[1].Locations[0].PhysicalLocation.ArtifactLocation.URI; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestSARIFMessageHoldsNoLink(t *testing.T) {
	if got, want := sarifMessage(`\[a](https://example.com) {0}`).Text, `\\\[a\](https://example.com) {{0}}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
