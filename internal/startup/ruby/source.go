package ruby

import (
	"bytes"
	"path"
	"regexp"
	"strings"

	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/state"
)

// A source is what is kept of a Ruby file: the lines that load another.
type source struct {
	Requires []require `json:",omitempty"`
}

type require struct {
	Call    string // "require", "require_relative", "gem" or "Bundler.require"
	Name    string `json:",omitempty"`
	Tested  bool   `json:",omitempty"` // in a block or under a condition
	Rescued bool   `json:",omitempty"` // a handler may swallow the failure
	Later   bool   `json:",omitempty"` // in a method
}

var sources = state.NewTextSummary(facts.Reducer{Name: "ruby 1", Limit: 1 << 20, Takes: func(name string, head []byte) bool {
	return path.Ext(name) == ".rb" || path.Ext(name) == ".ru" || strings.HasSuffix(name, "/Gemfile") || state.Interpreter(head) == "ruby"
}}, readSource)

var (
	requireLine = regexp.MustCompile(`^(?:(require|require_relative|gem)[ (]\s*["']([\w./+-]{1,200})["']\)?|(Bundler\.require)(?:\(.*\))?)\s*([^#]*)`)
	heredoc     = regexp.MustCompile(`<<[~-]?["']?([A-Z_]+)\b`)
)

// A block is a line that others are indented under. Ruby needs a whole parser otherwise, and its programs are indented well.
type block struct {
	indent       int
	first        int // the index of the first require in it
	tested, late bool
}

func readSource(data []byte) *source {
	s := &source{}
	open := []block{{indent: -1}}
	var skipTo []byte // the line that ends a comment or a here-document
	var rescued []require
	for line := range bytes.Lines(data) {
		text := bytes.TrimSpace(line)
		switch {
		case skipTo != nil:
			if bytes.HasPrefix(text, skipTo) {
				skipTo = nil
			}
			continue
		case len(text) == 0 || text[0] == '#':
			continue
		case string(text) == "__END__":
			return s
		case bytes.HasPrefix(line, []byte("=begin")):
			skipTo = []byte("=end")
		case bytes.Contains(text, []byte("<<")) && heredoc.Match(text):
			skipTo = heredoc.FindSubmatch(text)[1]
		}
		indent := len(line) - len(bytes.TrimLeft(line, " \t"))
		first := len(s.Requires)
		for ; open[len(open)-1].indent >= indent; open = open[:len(open)-1] {
			first = open[len(open)-1].first
		}
		around := open[len(open)-1]
		word, _, _ := bytes.Cut(text, []byte(" "))
		switch string(word) {
		case "rescue":
			rescued = s.Requires[max(first, len(s.Requires)-state.MaxItems):]
			setRescued(rescued, true)
		case "raise", "abort":
			if !bytes.Contains(text, []byte(" if ")) && !bytes.Contains(text, []byte(" unless ")) {
				setRescued(rescued, false)
			}
			rescued = nil
		case "end", "if", "unless", "case":
			rescued = nil
		}
		if match := matchRequire(text); match != nil {
			rest := string(match[4])
			s.Requires = append(s.Requires, require{
				Call: string(match[1]) + string(match[3]), Name: string(match[2]), Later: around.late,
				Tested: around.tested || rest != "" && (string(match[1]) != "gem" || strings.Contains(rest, ":")), Rescued: strings.Contains(rest, "rescue"),
			})
		}
		runs := string(word) == "module" || string(word) == "class" || string(word) == "begin"
		open = append(open, block{indent, len(s.Requires), around.tested || !runs, around.late || string(word) == "def"})
	}
	return s
}

func matchRequire(line []byte) [][]byte {
	if line[0] != 'r' && line[0] != 'g' && line[0] != 'B' {
		return nil
	}
	return requireLine.FindSubmatch(line)
}

func setRescued(requires []require, to bool) {
	for i := range requires {
		requires[i].Rescued = to
	}
}
