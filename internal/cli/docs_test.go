package cli

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func TestRuleManualIsCurrent(t *testing.T) {
	const file = "../../docs/rules.md"
	want := ruleManual()
	if *update {
		if err := os.WriteFile(file, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, _ := os.ReadFile(file); !bytes.Equal(got, []byte(want)) {
		t.Error("docs/rules.md is out of date; run: go test ./internal/cli -run RuleManual -update")
	}
}

func TestManualNamesEveryCommandAndFlag(t *testing.T) {
	data, err := os.ReadFile("../../docs/cli.md")
	if err != nil {
		t.Fatal(err)
	}
	manual, root := string(data), Describe()
	for _, name := range commandNames(root) {
		if !strings.Contains(manual, "`imgcheck "+name) {
			t.Errorf("docs/cli.md lacks the command %s", name)
		}
	}
	root.Flags().VisitAll(func(flag *pflag.Flag) {
		if !strings.Contains(manual, "`--"+flag.Name) {
			t.Errorf("docs/cli.md lacks --%s", flag.Name)
		}
	})
}
