package pyast

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// unreadable stands for text that the parser does not work out. No string that holds it is kept.
const unreadable = "\xff\x00?"

// A literal gathers adjacent string literals.
type literal struct {
	bytes, raw, formatted, template bool
	text                            string // since the last field
	parts                           list
}

// add appends source text. Only the length of what is too long to keep matters.
func (s *literal) add(text string, raw bool) {
	if len(s.text) > maxLong {
		return
	}
	if !raw && len(text) <= 4*maxLong && strings.IndexByte(text, '\\') >= 0 {
		text = unescape(text, s.bytes)
	}
	s.text += text
}

func (p *parser) flush(s *literal) {
	if s.text != "" && !s.template {
		r := p.leaf(Str, s.text)
		p.nodes[r].raw = s.raw
		p.push(&s.parts, r)
	}
	s.text = ""
}

func (p *parser) stringLiterals() ref {
	var s literal
	for p.tok == tString {
		raw, formatted := false, false
		for _, c := range []byte(p.word()) {
			switch c | 0x20 {
			case 'r':
				raw, s.raw = true, true
			case 'b':
				s.bytes = true
			case 't':
				formatted, s.template = true, true
			case 'f':
				formatted = true
			}
		}
		quote := p.openQuote()
		start := p.end + len(quote)
		if formatted {
			s.formatted = true
			p.end = p.formatted(&s, start, quote, raw, false)
		} else if end, closed := p.stringEnd(start, quote); closed {
			s.add(p.src[start:end-len(quote)], raw)
			p.end = end
		} else {
			p.fail()
		}
		p.next()
	}
	if s.formatted {
		p.flush(&s)
		if s.template {
			return p.parent(Unknown, "", s.parts)
		}
		return p.parent(Format, "", s.parts)
	}
	if !isDottedName(s.text) {
		p.data++
	}
	r := p.leaf(Str, s.text)
	p.nodes[r].raw = s.raw
	if s.bytes {
		p.nodes[r].kind = Bytes
	}
	return r
}

// openQuote returns the one or three quotes that follow a string token.
func (l *lexer) openQuote() string {
	if c := l.src[l.end]; l.byteAt(l.end+1) == c && l.byteAt(l.end+2) == c {
		return l.src[l.end : l.end+3]
	}
	return l.src[l.end : l.end+1]
}

// stringEnd returns the offset past the closing quote, or else where the line or the file ends.
func (l *lexer) stringEnd(start int, quote string) (end int, closed bool) {
	src := l.src
	if len(quote) == 1 {
		for at := start; at < len(src); at++ {
			switch src[at] {
			case '\\':
				at++
			case '\n':
				return at, false
			case quote[0]:
				return at + 1, true
			}
		}
		return len(src), false
	}
	for at := start; ; at++ {
		n := strings.Index(src[at:], quote)
		if n < 0 {
			return len(src), false
		}
		at += n
		if backslashes := at - start - len(strings.TrimRight(src[start:at], `\`)); backslashes%2 == 0 {
			return at + len(quote), true
		}
	}
}

// formatted reads an f-string up to its closing quote, or a format spec up to its closing brace, and returns the offset past that.
func (p *parser) formatted(s *literal, at int, quote string, raw, spec bool) int {
	src := p.src
	for from := at; at < len(src) && !p.failed(); {
		switch c, after := src[at], p.byteAt(at+1); {
		case c == '\\' && !raw && after == 'N' && p.byteAt(at+2) == '{':
			for at < len(src) && src[at] != '}' && src[at] != quote[0] {
				at++
			}
			at++
		case c == '\\' && after != '{' && after != '}':
			at += 2
		case c == '}' && spec:
			return at + 1
		case (c == '{' || c == '}') && after == c && !spec:
			s.add(src[from:at+1], raw)
			at += 2
			from = at
		case c == '{':
			s.add(src[from:at], raw)
			at = p.field(s, at+1, quote, raw)
			from = at
		case c == quote[0] && strings.HasPrefix(src[at:], quote) && !spec:
			s.add(src[from:at], raw)
			return at + len(quote)
		case c == '}', c == '\n' && len(quote) == 1 && !spec, c == quote[0] && strings.HasPrefix(src[at:], quote):
			p.fail()
		default:
			at++
		}
	}
	p.fail()
	p.start = min(at, len(src)) // so that recovery does not read all this again for each line of it
	return p.start
}

// field reads from just inside a brace, and returns the offset past the closing one.
func (p *parser) field(s *literal, at int, quote string, raw bool) (end int) {
	brackets, outerField := p.brackets, p.fieldBrackets
	p.brackets = max(brackets, 0) + 1
	p.end, p.fieldBrackets = at, p.brackets
	p.enter()
	p.next()
	value := p.yieldOrExpressions()
	plain := !p.accept('=')
	if !plain {
		s.add(p.src[at:p.start], true)
	}
	p.flush(s)
	if p.accept('!') {
		conversion := p.identifier()
		plain = conversion == "s"
	}
	spec := literal{template: true}
	p.push(&spec.parts, value)
	end = p.end
	switch p.tok {
	case '}':
	case ':', tWalrus:
		plain = false
		end = p.formatted(&spec, p.start+1, quote, raw, true)
	default:
		p.fail()
	}
	if !plain {
		value = p.parent(Unknown, "", spec.parts)
	}
	p.push(&s.parts, value)
	p.nesting--
	p.brackets, p.fieldBrackets = brackets, outerField
	return end
}

func unescape(text string, isBytes bool) string {
	out := make([]byte, 0, len(text))
	for {
		before, rest, found := strings.Cut(text, `\`)
		out = append(out, before...)
		if !found {
			return string(out)
		}
		if rest == "" {
			return string(append(out, '\\'))
		}
		c := rest[0]
		text = rest[1:]
		digits, base := "", 16
		switch simple := strings.IndexByte(`\'"abfnrtv`, c); {
		case c == '\n':
		case simple >= 0:
			out = append(out, "\\'\"\a\b\f\n\r\t\v"[simple])
		case c-'0' < 8:
			longest := rest[:min(3, len(rest))]
			n := len(longest) - len(strings.TrimLeft(longest, "01234567"))
			digits, base, text = rest[:n], 8, rest[n:]
		case c == 'x' || !isBytes && (c == 'u' || c == 'U'):
			n := min(2<<strings.IndexByte("xuU", c), len(text))
			digits, text = text[:n], text[n:]
		case c == 'N' && !isBytes:
			return unreadable
		default:
			out = append(out, '\\', c)
		}
		if digits == "" {
			continue
		}
		code, err := strconv.ParseUint(digits, base, 31)
		switch {
		case err != nil || !utf8.ValidRune(rune(code)):
			return unreadable
		case isBytes:
			out = append(out, byte(code))
		default:
			out = utf8.AppendRune(out, rune(code))
		}
	}
}
