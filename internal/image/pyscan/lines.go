package pyscan

import (
	"bytes"
	"strings"
)

const (
	maxNesting = 100 // CPython's own limit on indentation levels
	// These two bound the memory that one file can take. The largest generated modules stay below them.
	maxStatements = 300_000
	maxLineSize   = 1 << 20
)

// A line is one statement. A compound statement holds its header, without the colon, and its block.
type line struct {
	keyword string // the leading keyword, or "" for an assignment or an expression
	text    []byte // may span physical lines and hold comments
	block   []*line
	parent  *line
	index   int // in the parent's block

	// Set while reducing.
	kept      bool
	shortened string // written in place of text
	detailed  bool   // a function whose conditions and variables matter
}

func (l *line) isCompound() bool {
	switch l.keyword {
	case "if", "elif", "else", "try", "except", "finally", "for", "while", "with", "def", "class", "match", "case":
		return true
	}
	return false
}

// function returns the innermost def around the line, or nil at module level.
func (l *line) function() *line {
	for up := l.parent; up != nil; up = up.parent {
		if up.keyword == "def" {
			return up
		}
	}
	return nil
}

// keywords are indexed by their first letter.
var keywords = func() (byLetter [256][]string) {
	for _, word := range strings.Fields("if elif else try except finally for while with def class match case import from return yield raise break continue global assert del pass") {
		byLetter[word[0]] = append(byLetter[word[0]], word)
	}
	return byLetter
}()

// splitLines cuts source into statements, nested by indentation, and also lists them in order.
// It accepts any bytes: code that Python would refuse just yields odd statements.
func splitLines(source []byte) (root *line, all []*line) {
	source = bytes.TrimPrefix(source, []byte("\xef\xbb\xbf"))
	type level struct {
		indent int
		owner  *line
	}
	root, all = &line{}, make([]*line, 0, min(len(source)/64, maxStatements))
	open := []level{{-1, root}}
	var spare []line
	for at := 0; at < len(source) && len(all) < maxStatements; {
		indent := 0
		for ; at < len(source) && (source[at] == ' ' || source[at] == '\t' || source[at] == '\f'); at++ {
			if indent++; source[at] == '\t' {
				indent = (indent + 7) &^ 7
			}
		}
		var owner *line
		for more := true; more && at < len(source) && len(all) < maxStatements; {
			keyword, start := leadingKeyword(source, at)
			if len(spare) == 0 {
				spare = make([]line, min(256, len(source)/16+1))
			}
			next := &spare[0]
			next.keyword = keyword
			end, stop := statementEnd(source, start, next.isCompound())
			next.text = bytes.TrimSpace(source[start:min(end, start+maxLineSize)])
			at, more = end+1, stop == ';' || stop == ':'
			if stop == '#' {
				at = lineEnd(source, end) + 1
			}
			for more && at < len(source) && (source[at] == ' ' || source[at] == '\t') {
				at++
			}
			if len(next.text) == 0 {
				continue
			}
			if stop != ':' && next.isCompound() {
				next.keyword = "" // match and case are also plain names
			}
			spare = spare[1:]
			if owner == nil {
				for indent <= open[len(open)-1].indent {
					open = open[:len(open)-1]
				}
				owner = open[len(open)-1].owner
			}
			next.parent, next.index = owner, len(owner.block)
			owner.block, all = append(owner.block, next), append(all, next)
			if stop == ':' && len(open) < maxNesting {
				open, owner = append(open, level{indent, next}), next
			}
		}
	}
	return root, all
}

// leadingKeyword returns the keyword at an offset, and where the statement starts once "async" is dropped.
func leadingKeyword(source []byte, at int) (string, int) {
	end := wordEnd(source, at)
	if string(source[at:end]) == "async" && end < len(source) && source[end] == ' ' {
		at = end + 1
		end = wordEnd(source, at)
	}
	if at < end {
		for _, word := range keywords[source[at]] {
			if string(source[at:end]) == word {
				return word, at
			}
		}
	}
	return "", at
}

var punctuation = func() (set [256]bool) {
	for _, c := range []byte("\n#;:\\'\"()[]{}") {
		set[c] = true
	}
	return set
}()

// statementEnd finds the byte that ends a statement: a newline, '#', ';' or, for a header, ':'.
func statementEnd(source []byte, at int, header bool) (int, byte) {
	for depth := 0; at < len(source); at++ {
		c := source[at]
		if !punctuation[c] {
			continue
		}
		switch c {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth = max(depth-1, 0)
		case '\'', '"':
			at = stringEnd(source, at) - 1
		case '\\':
			at = lineEnd(source, at)
		case '#':
			if depth == 0 {
				return at, c
			}
			at = lineEnd(source, at)
		case ':':
			if depth == 0 && header && !bytes.HasPrefix(source[at:], []byte(":=")) {
				return at, c
			}
		default:
			if depth == 0 {
				return at, c
			}
		}
	}
	return len(source), '\n'
}

// stringEnd returns the offset just past the string literal whose opening quote is at start.
func stringEnd(source []byte, start int) int {
	quote := source[start]
	triple := start+2 < len(source) && source[start+1] == quote && source[start+2] == quote
	at := start + 1
	if triple {
		at += 2
		// Most of these are long docstrings without an escape.
		if n := bytes.Index(source[at:], source[start:at]); n >= 0 && bytes.IndexByte(source[at:at+n], '\\') < 0 {
			return at + n + 3
		}
	}
	for ; at < len(source); at++ {
		switch c := source[at]; {
		case c == '\\':
			if at++; at < len(source) && source[at] == '\r' {
				at++
			}
		case c == '\n' && !triple:
			return at
		case c == quote && !triple:
			return at + 1
		case c == quote && at+2 < len(source) && source[at+1] == quote && source[at+2] == quote:
			return at + 3
		}
	}
	return len(source)
}

func lineEnd(source []byte, at int) int {
	if n := bytes.IndexByte(source[at:], '\n'); n >= 0 {
		return at + n
	}
	return len(source)
}

func isWordByte(c byte) bool {
	return c == '_' || c >= 0x80 || c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9'
}

func wordEnd(text []byte, at int) int {
	for at < len(text) && isWordByte(text[at]) {
		at++
	}
	return at
}
