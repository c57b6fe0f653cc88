package notify

import (
	"fmt"
	"strings"

	"github.com/imgcheck/imgcheck/internal/base/safetext"
)

type slackMessage struct {
	Text        string `json:"text"`
	UnfurlLinks bool   `json:"unfurl_links"`
}

const slackDetails = 8

// slackEscaper keeps text from making a mention or a link, and from leaving its code span.
var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "'")

// slackForm uses plain text and no blocks, which Mattermost and Rocket.Chat accept too.
func slackForm(title string, details []string, link string) slackMessage {
	escape := func(s string) string { return slackEscaper.Replace(safetext.Shorten(safetext.Line(s), 500)) }
	lines := []string{"*imgcheck:* " + escape(title)}
	for _, detail := range details[:min(len(details), slackDetails)] {
		lines = append(lines, "• `"+escape(detail)+"`")
	}
	if more := len(details) - slackDetails; more > 0 {
		lines = append(lines, fmt.Sprintf("• and %d more", more))
	}
	if link != "" {
		lines = append(lines, "<"+link+"|Open the report>")
	}
	return slackMessage{Text: strings.Join(lines, "\n")}
}
