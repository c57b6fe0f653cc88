package safetext

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

var lineCases = map[string]string{
	"/opt/modèle/模型.so":         "/opt/modèle/模型.so",
	"c10::Error::what() const":  "c10::Error::what() const",
	"a\x1b[2Jb":                 `a\x1b[2Jb`,
	"a\u009b2J":                 `a\u009b2J`,
	"a\r\n::error::b":           `a\r\n::error::b`,
	"  ::add-mask::x":           `  \x3a:add-mask::x`,
	"lib##[error]x.so":          `lib##\x5berror]x.so`,
	"##vso[task.complete]":      `##vso\x5btask.complete]`,
	"os.\u202ebil":              `os.\u202ebil`,
	"\xff\xfe\x7f":              `\xff\xfe\x7f`,
	"a\u2028b\U000e0041\ufffdc": `a\u2028b\U000e0041` + "\ufffdc",
}

func TestLine(t *testing.T) {
	for in, want := range lineCases {
		if got := Line(in); got != want {
			t.Errorf("Line(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestLinesGuardsEachLine(t *testing.T) {
	if got, want := Lines("a\n ::stop-commands::x\x1b"), "a\n "+`\x3a:stop-commands::x\x1b`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestShorten(t *testing.T) {
	for limit, want := range map[int]string{7: "modèles", 6: "mod...", 2: "..", 0: ""} {
		if got := Shorten("modèles", limit); got != want {
			t.Errorf("Shorten to %d = %q, want %q", limit, got, want)
		}
	}
}

func FuzzLine(f *testing.F) {
	for in := range lineCases {
		f.Add(in)
	}
	f.Fuzz(func(t *testing.T, in string) {
		got := Line(in)
		if !utf8.ValidString(got) || strings.ContainsFunc(got, unicode.IsControl) ||
			strings.Contains(got, "##[") || strings.HasPrefix(strings.TrimSpace(got), "::") {
			t.Errorf("Line(%q) = %q", in, got)
		}
		if again := Line(got); again != got {
			t.Errorf("Line(%q) = %q, and then %q", in, got, again)
		}
	})
}
