package report

import (
	"encoding/json"
	"encoding/xml"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"github.com/imgcheck/imgcheck/rules"
)

// quoting returns a report with text wherever an image or a profile can put some.
func quoting(text string) *Report {
	finding := rules.Finding{
		Rule: "missing-library", Severity: rules.Error, Fingerprint: "1",
		Path: text + "p", Subject: text + "s", Message: text + "m", Fix: text + "f",
		Paths: []string{text + "P"}, Subjects: []string{text + "S"}, Chain: []string{text + "c", text + "C"},
		Package:  &rules.Package{Manager: "python", Name: text + "n", Version: text},
		Layer:    &rules.Layer{CreatedBy: text + "b"},
		Location: &rules.Location{File: text + "l", Line: 1},
	}
	accepted := finding
	accepted.Accepted = &rules.Acceptance{Reason: text, Source: text}
	r := &Report{
		Schema: Schema, Reference: text + "r", Notices: []string{text + "N"}, Hosts: []Host{{GPUs: []string{text}}},
		GPUCode: []GPULibrary{{Path: text, Platform: text, Fits: []GPUFit{{Hosts: []string{text}}}}},
		Results: []rules.Result{
			{Host: text + "h", Complete: true, Platform: text + "o", Digest: text + "d", Findings: []rules.Finding{finding}, NotChecked: []string{text + "g"}, Loaded: []rules.Loaded{{Path: text}}},
			{Host: "other", Complete: true, Platform: "linux/amd64", Findings: []rules.Finding{accepted}},
		},
	}
	r.Judge()
	return r
}

var (
	element    = regexp.MustCompile(`</?[a-zA-Z][a-zA-Z0-9]*|\s[a-z-]+="`)
	ownCommand = regexp.MustCompile(`^::(error|warning|notice) (file=[^,:]*,line=1,)?title=[^,:]*::`)
)

// structure lists the elements and attributes of a page, without their text.
func structure(page string) []string { return element.FindAllString(page, -1) }

func markdownPage(r *Report) string {
	var page strings.Builder
	parser := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe()))
	if err := parser.Convert([]byte(render(r, Markdown, Options{})), &page); err != nil {
		panic(err)
	}
	return page.String()
}

var attributeValue = regexp.MustCompile(`="[^"]*"`)

func htmlPage(r *Report) string {
	return attributeValue.ReplaceAllString(render(r, HTML, Options{}), `="`)
}

func FuzzTextStaysText(f *testing.F) {
	for _, text := range []string{
		"\x1b]0;title\x07\x1b[2J\u009b", "\n::error::forged\r\n", " ::add-mask::x", "a ##[error]b ###[c]", "%0A::x::,line=9",
		`<script>alert(1)</script>" onclick="x`, "]]></failure>\x00\xff", "`` ` [a](https://example.com) @all | **b** \\| www.example.com",
		"\n```\n# heading\n/merge\n", "\u202e\u2028", strings.Repeat("word ", 7) + "::wrapped::",
	} {
		f.Add(text)
	}
	wantMarkdown, wantHTML := structure(markdownPage(quoting("~"))), structure(htmlPage(quoting("~")))
	f.Fuzz(func(t *testing.T, text string) {
		if len(text) > 200 {
			return // Long text is shortened or left out, which changes the structure.
		}
		r := quoting(text + "~")
		for _, name := range Formats() {
			checkLog(t, Format(name), render(r, Format(name), Options{Width: 40}))
		}
		if got := structure(markdownPage(r)); !slices.Equal(got, wantMarkdown) {
			t.Errorf("the text became Markdown:\n%s", render(r, Markdown, Options{}))
		}
		if got := structure(htmlPage(r)); !slices.Equal(got, wantHTML) {
			t.Errorf("the text became HTML:\n%s", render(r, HTML, Options{}))
		}
		var suites junitSuites
		if err := xml.Unmarshal([]byte(render(r, JUnit, Options{})), &suites); err != nil || len(suites.Suites) != 2 {
			t.Errorf("JUnit: %v", err)
		}
		var decoded Report
		err := json.Unmarshal([]byte(render(r, JSON, Options{})), &decoded)
		if err != nil || utf8.ValidString(text) && decoded.Reference != r.Reference {
			t.Errorf("JSON gives back %q, %v", decoded.Reference, err)
		}
	})
}

// checkLog looks for what a terminal or a CI runner would obey, since any format may be printed in a log.
func checkLog(t *testing.T, format Format, output string) {
	t.Helper()
	commands := 0
	for line := range strings.SplitSeq(output, "\n") {
		own := format == GitHub && ownCommand.MatchString(line)
		if own {
			commands++
		}
		if !utf8.ValidString(line) || strings.ContainsFunc(line, unicode.IsControl) || strings.Contains(line, "##[") ||
			!own && strings.HasPrefix(strings.TrimSpace(line), "::") {
			t.Errorf("%s has the line %q", format, line)
		}
	}
	if format == GitHub && commands != 3 {
		t.Errorf("want a command for two findings and a notice:\n%s", output)
	}
}
