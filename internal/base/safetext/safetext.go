// Package safetext makes text from an image harmless to print. File names, symbols and build history are
// written by whoever built the image, and terminals and CI runners obey commands that they find in output.
package safetext

import (
	"bytes"
	"fmt"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf8"
)

// Line returns s as one line that a terminal or a CI log shows and does not obey. Control characters, line
// breaks, invisible formatting characters and invalid UTF-8 are spelled as Go escapes, and so is the part of
// a CI runner's command that makes it one. Other text is unchanged, and Line(Line(s)) equals Line(s).
func Line(s string) string {
	s = Visible(s)
	// GitHub's and Azure's runners look for "##[" and "##vso[" anywhere in a line, TeamCity for "##teamcity[".
	for _, command := range []string{"##[", "##vso[", "##teamcity["} {
		s = strings.ReplaceAll(s, command, strings.TrimSuffix(command, "[")+`\x5b`)
	}
	// GitHub's runner looks for "::" after any leading space.
	if strings.HasPrefix(strings.TrimSpace(s), "::") {
		s = strings.Replace(s, "::", `\x3a:`, 1)
	}
	return s
}

// Lines is [Line] for text of our own that has several lines and quotes an image: it keeps the line breaks.
func Lines(s string) string {
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		lines[i] = Line(line)
	}
	return strings.Join(lines, "\n")
}

// Visible spells as a Go escape whatever in s has no shape of its own. It suits formats that do their own
// quoting, such as HTML and XML.
func Visible(s string) string {
	if utf8.ValidString(s) && !strings.ContainsFunc(s, hidden) {
		return s
	}
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == '\n':
			out.WriteString(`\n`)
		case r == '\r':
			out.WriteString(`\r`)
		case r == '\t':
			out.WriteString(`\t`)
		case size == 1 && (r == utf8.RuneError || hidden(r)):
			fmt.Fprintf(&out, `\x%02x`, s[0])
		case hidden(r) && r <= 0xffff:
			fmt.Fprintf(&out, `\u%04x`, r)
		case hidden(r):
			fmt.Fprintf(&out, `\U%08x`, r)
		default:
			out.WriteString(s[:size])
		}
		s = s[size:]
	}
	return out.String()
}

func hidden(r rune) bool { return !unicode.IsGraphic(r) }

// Shorten cuts s to at most limit characters, the last three being dots.
func Shorten(s string, limit int) string {
	if utf8.RuneCountInString(s) <= limit {
		return s
	}
	const dots = "..."
	return string([]rune(s)[:max(limit-len(dots), 0)]) + dots[:max(min(limit, len(dots)), 0)]
}

// WriteTable writes a blank line, a title and aligned rows, each cell as by [Line]. Without rows it writes nothing.
func WriteTable(out *bytes.Buffer, title string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	var aligned strings.Builder
	table := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = Line(cell)
		}
		fmt.Fprintf(table, "  %s\n", strings.Join(cells, "\t"))
	}
	_ = table.Flush() // into memory
	fmt.Fprintf(out, "\n%s\n", Line(title))
	for line := range strings.Lines(aligned.String()) {
		fmt.Fprintln(out, strings.TrimRight(line, " \n"))
	}
}
