package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/imgcheck/imgcheck/internal/base/suggest"
	"github.com/imgcheck/imgcheck/internal/report"
	"github.com/imgcheck/imgcheck/rules"
)

func newRulesCommand(app *app) *cobra.Command {
	var out outputFlags
	cmd := &cobra.Command{
		Use:   "rules",
		Short: "List the rules",
		Args:  args(),
		RunE: func(*cobra.Command, []string) error {
			type entry struct {
				ID          string `json:"id"`
				Summary     string `json:"summary"`
				Explanation string `json:"explanation"`
			}
			if out.format == "markdown" {
				return app.write(&out, ruleManual())
			}
			var entries []entry
			var list strings.Builder
			for _, rule := range rules.All() {
				entries = append(entries, entry{rule.ID, rule.Summary, rule.Explanation})
				fmt.Fprintf(&list, "%s\t%s\n", rule.ID, rule.Summary)
			}
			return app.show(&out, map[string][]entry{"rules": entries}, columns(list.String()))
		},
	}
	out.add(cmd, "text", "json", "markdown")
	return cmd
}

const ruleManualOpening = `# Rules

<!-- Written by "imgcheck rules --format markdown". Edit the rule's own file in rules/. -->

Each rule predicts one kind of failure. A finding is an **error** when the image is known to take the failing path,
a **warning** when it plausibly does, and a **note** when nothing is seen to reach the file.

| Rule | What it predicts |
| --- | --- |
`

var markdownProse = strings.NewReplacer("*", `\*`, "<", `\<`, "__", `\_\_`, "|", `\|`, "$", `\$`, "`", "\\`")

func ruleManual() string {
	var out strings.Builder
	out.WriteString(ruleManualOpening)
	for _, rule := range rules.All() {
		fmt.Fprintf(&out, "| [`%s`](#%[1]s) | %s |\n", rule.ID, markdownProse.Replace(rule.Summary))
	}
	for _, rule := range rules.All() {
		fmt.Fprintf(&out, "\n## %s\n\n%s\n", rule.ID, explanation(rule, markdownProse.Replace))
	}
	return out.String()
}

// explanation wraps a rule's paragraphs. Indented ones are commands or quoted output, and stay as they are.
func explanation(rule rules.Rule, escape func(string) string) string {
	const width = 100
	paragraphs := strings.Split(strings.Trim(rule.Explanation, "\n"), "\n\n")
	for i, paragraph := range paragraphs {
		switch {
		case strings.TrimLeft(paragraph, " \t") != paragraph:
		case strings.Contains(paragraph, "\n- "), strings.Contains(paragraph, "\n "), strings.Contains(paragraph, "\n\t"):
			paragraphs[i] = escape(paragraph)
		default:
			paragraphs[i] = strings.Join(report.Wrap(escape(strings.ReplaceAll(paragraph, "\n", " ")), width), "\n")
		}
	}
	return strings.Join(paragraphs, "\n\n")
}

func newExplainCommand(app *app) *cobra.Command {
	var ids, completions []string
	for _, rule := range rules.All() {
		ids, completions = append(ids, rule.ID), append(completions, cobra.CompletionWithDesc(rule.ID, rule.Summary))
	}
	return &cobra.Command{
		Use:       "explain RULE",
		Short:     "Say what a rule looks for, and how to fix what it finds",
		Args:      args("RULE"),
		ValidArgs: completions,
		RunE: func(_ *cobra.Command, given []string) error {
			i := slices.Index(ids, strings.ReplaceAll(strings.ToLower(given[0]), "_", "-"))
			if i < 0 {
				return fmt.Errorf("unknown rule %q; %s", given[0], suggest.Hint(given[0], ids))
			}
			rule := rules.All()[i]
			return app.write(&outputFlags{}, fmt.Sprintf("%s: %s\n\n%s\n", rule.ID, rule.Summary, explanation(rule, strings.Clone)))
		},
	}
}
