package pyscan

import (
	"bytes"
	"strings"
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	wordToken
	numberToken
	stringToken // with its prefix and quotes
	operatorToken
)

type token struct {
	kind tokenKind
	text string
}

var twoByteOperators = map[string]bool{"==": true, "!=": true, "<=": true, ">=": true, "+=": true, "|=": true, "-=": true,
	"*=": true, "/=": true, "&=": true, "%=": true, "**": true, "//": true, "->": true, ":=": true, "<<": true, ">>": true}

// tokenize cuts one statement into tokens, dropping comments and white space.
func tokenize(statement []byte) []token {
	text := string(statement)
	tokens := make([]token, 0, len(text)/4+1)
	for at := 0; at < len(text); {
		kind, end := operatorToken, at+1
		switch c := text[at]; {
		case c <= ' ' || c == '\\':
			at++
			continue
		case c == '#':
			at = lineEnd(statement, at)
			continue
		case c == '\'' || c == '"':
			kind, end = stringToken, stringEnd(statement, at)
		case c >= '0' && c <= '9':
			kind, end = numberToken, wordEnd(statement, at)
			if end < len(text) && text[end] == '.' {
				end = wordEnd(statement, end+1)
			}
		case isWordByte(c):
			kind, end = wordToken, wordEnd(statement, at)
			if end < len(text) && (text[end] == '\'' || text[end] == '"') && end-at <= 2 && strings.Trim(text[at:end], "rRbBfFuU") == "" {
				kind, end = stringToken, stringEnd(statement, end)
			}
		case at+2 <= len(text) && twoByteOperators[text[at:at+2]]:
			end++
		}
		tokens = append(tokens, token{kind, text[at:end]})
		at = end
	}
	return tokens
}

// writeTokens writes tokens on one line, with a space only where two would run together.
func writeTokens(out *bytes.Buffer, tokens []token) {
	for i, t := range tokens {
		if i > 0 && (t.kind == operatorToken) == (tokens[i-1].kind == operatorToken) && !strings.Contains("()[],.", t.text) {
			out.WriteByte(' ')
		}
		out.WriteString(t.text)
	}
}

// variables lists the names that tokens read: no attributes, and with the names inside f-strings.
func variables(tokens []token) []string {
	var names []string
	for i, t := range tokens {
		switch {
		case t.kind == wordToken && (i == 0 || tokens[i-1].text != "."):
			names = append(names, t.text)
		case t.kind == stringToken && isFormatString(t.text):
			for _, field := range strings.Split(t.text, "{")[1:] {
				field, _, _ = strings.Cut(field, "}")
				names = append(names, variables(tokenize([]byte(field)))...)
			}
		}
	}
	return names
}

func isFormatString(literal string) bool {
	return strings.ContainsAny(literal[:strings.IndexAny(literal, `'"`)], "fF")
}

// indexOutsideBrackets finds the first token at bracket depth zero that is one of the wanted texts.
func indexOutsideBrackets(tokens []token, wanted ...string) int {
	depth := 0
	for i, t := range tokens {
		for _, text := range wanted {
			if depth == 0 && t.text == text {
				return i
			}
		}
		switch t.text {
		case "(", "[", "{":
			depth++
		case ")", "]", "}":
			depth--
		}
	}
	return -1
}
