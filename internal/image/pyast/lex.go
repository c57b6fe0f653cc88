package pyast

import "strings"

type token uint8

// Brackets and other punctuation of one byte are their own tokens, as are + - * @ | and ~.
const (
	tError token = 0x80 + iota
	tEOF
	tNewline
	tNumber
	tString // only its prefix: the parser reads on from the quote
	tEllipsis
	tArrow
	tWalrus
	tPower
	tAugmented
	tComparison
	tShift
	tDivide // / // %

	// From here on, words. Those that are keywords only in some places or versions are names.
	tName
	tAnd
	tAs
	tAssert
	tBreak
	tClass
	tContinue
	tDef
	tDel
	tElif
	tElse
	tExcept
	tFinally
	tFor
	tFrom
	tGlobal
	tIf
	tImport
	tIn
	tIs
	tLambda
	tNot
	tOr
	tPass
	tRaise
	tReturn
	tTry
	tWhile
	tWith
	tYield
)

// A cursor is the place in the source, with the token there. Copying it back undoes any reading.
type cursor struct {
	tok        token
	start, end int // of the token
	brackets   int
	line       int // where the logical line starts
	indent     int // of that line, or -1 at the end of the file
}

// A lexer reads one token ahead. Once the token is tError it stays so, which ends every loop of the parser.
type lexer struct {
	src string // with "\n" for every line ending
	cursor
}

func (l *lexer) fail()        { l.tok = tError }
func (l *lexer) failed() bool { return l.tok == tError }
func (l *lexer) word() string { return l.src[l.start:l.end] }

func (l *lexer) isWord(word string) bool { return l.tok == tName && l.word() == word }

func (l *lexer) accept(t token) bool {
	if l.tok != t {
		return false
	}
	l.next()
	return true
}

func (l *lexer) expect(t token) {
	if !l.accept(t) {
		l.fail()
	}
}

func (l *lexer) peek() token {
	ahead := *l
	ahead.next()
	return ahead.tok
}

// byteAt returns 0 past the end.
func (l *lexer) byteAt(at int) byte {
	if at < len(l.src) {
		return l.src[at]
	}
	return 0
}

func (l *lexer) lineEnd(at int) int {
	if n := strings.IndexByte(l.src[at:], '\n'); n >= 0 {
		return at + n
	}
	return len(l.src)
}

// endLine steps from the end of a logical line to the first token of the next.
func (l *lexer) endLine() {
	if l.tok != tNewline {
		l.fail()
		return
	}
	l.beginLine(l.end)
}

func (l *lexer) beginLine(at int) {
	src, indent := l.src, 0
	l.line, l.brackets = at, 0
	for ; at < len(src); at++ {
		switch c := src[at]; {
		case c == ' ':
			indent++
		case c == '\t':
			indent = indent&^7 + 8
		case c == '\n' || c == '\f':
			indent = 0
		case c == '#':
			at, indent = l.lineEnd(at), 0
		case c == '\\' && indent == 0 && l.byteAt(at+1) == '\n':
			at++
		default:
			l.tok, l.end, l.indent = tNewline, at, indent
			l.next()
			return
		}
	}
	l.tok, l.start, l.end, l.indent = tEOF, len(src), len(src), -1
}

var wordBytes = func() (set [256]bool) {
	for c := range set {
		set[c] = c == '_' || c >= 0x80 || isLetter(byte(c)) || isDigit(byte(c))
	}
	return set
}()

func isDigit(c byte) bool  { return c-'0' < 10 }
func isLower(c byte) bool  { return c-'a' < 26 }
func isUpper(c byte) bool  { return c-'A' < 26 }
func isLetter(c byte) bool { return isLower(c | 0x20) }
func isHex(c byte) bool    { return isDigit(c) || (c|0x20)-'a' < 6 }

func (l *lexer) next() {
	if l.tok == tError {
		return
	}
	src, at := l.src, l.end
	for ; at < len(src); at++ {
		c := src[at]
		switch {
		case c == ' ':
		case wordBytes[c] && !isDigit(c):
			end := at + 1
			for end < len(src) && wordBytes[src[end]] {
				end++
			}
			l.start, l.end, l.tok = at, end, keyword(src[at:end])
			if quote := l.byteAt(end); (quote == '"' || quote == '\'') && isStringPrefix(src[at:end]) {
				l.tok = tString
			}
			return
		case c == '\t' || c == '\f' || c == '\n' && l.brackets > 0:
		case c == '#':
			at = l.lineEnd(at) - 1
		case c == '\\' && l.byteAt(at+1) == '\n':
			at++
		default:
			tok, size := l.punctuation(at)
			l.tok, l.start, l.end = tok, at, at+size
			return
		}
	}
	l.tok, l.start, l.end = tNewline, len(src), len(src)
}

func isStringPrefix(word string) bool {
	return len(word) == 1 && strings.Contains("rRbBuUfFtT", word) ||
		len(word) == 2 && strings.Contains("rb br rf fr rt tr ur", strings.ToLower(word))
}

// punctuation reads any token but a word.
func (l *lexer) punctuation(at int) (tok token, size int) {
	c, after := l.src[at], l.byteAt(at+1)
	tok, size = token(c), 1
	switch c {
	case '\n':
		return tNewline, 1
	case '(', '[', '{':
		l.brackets++
		return tok, 1
	case ')', ']', '}':
		l.brackets--
		return tok, 1
	case ',', ';', '~', '`':
		return tok, 1
	case '"', '\'':
		return tString, 0
	case '0', '1', '2', '3', '4', '5', '6', '7', '8', '9':
		return tNumber, l.numberEnd(at) - at
	case '.':
		if isDigit(after) {
			return tNumber, l.numberEnd(at) - at
		}
		if after == '.' && l.byteAt(at+2) == '.' {
			return tEllipsis, 3
		}
		return tok, 1
	case ':':
		if after == '=' {
			return tWalrus, 2
		}
		return tok, 1
	case '=', '!':
		if after == '=' {
			return tComparison, 2
		}
		return tok, 1
	case '<', '>':
		if after == '=' || c == '<' && after == '>' {
			return tComparison, 2
		}
		if after != c {
			return tComparison, 1
		}
		tok, size = tShift, 2
	case '-':
		if after == '>' {
			return tArrow, 2
		}
	case '*':
		if after == '*' {
			tok, size = tPower, 2
		}
	case '/', '%':
		tok = tDivide
		if c == '/' && after == '/' {
			size = 2
		}
	case '+', '@', '|', '&', '^':
	default:
		return '?', 1 // no rule of the grammar takes it
	}
	if l.byteAt(at+size) == '=' {
		return tAugmented, size + 1
	}
	return tok, size
}

// numberEnd stops before a keyword that touches the number, as in "1if x else 2".
func (l *lexer) numberEnd(at int) int {
	skip := func(isPart func(byte) bool) {
		for isPart(l.byteAt(at)) || l.byteAt(at) == '_' {
			at++
		}
	}
	base := l.byteAt(at+1) | 0x20
	switch {
	case l.src[at] == '0' && base == 'x':
		at += 2
		skip(isHex)
	case l.src[at] == '0' && (base == 'o' || base == 'b') && l.byteAt(at+2) != 'r':
		at += 2
		skip(isDigit)
	default:
		skip(isDigit)
		if l.byteAt(at) == '.' {
			at++
			skip(isDigit)
		}
		if sign := l.byteAt(at + 1); l.byteAt(at)|0x20 == 'e' && (isDigit(sign) || sign == '+' || sign == '-') {
			at += 2
			skip(isDigit)
		}
	}
	if suffix := l.byteAt(at) | 0x20; suffix == 'j' || suffix == 'l' {
		at++
	}
	return at
}

func keyword(word string) token {
	switch word {
	case "and":
		return tAnd
	case "as":
		return tAs
	case "assert":
		return tAssert
	case "break":
		return tBreak
	case "class":
		return tClass
	case "continue":
		return tContinue
	case "def":
		return tDef
	case "del":
		return tDel
	case "elif":
		return tElif
	case "else":
		return tElse
	case "except":
		return tExcept
	case "finally":
		return tFinally
	case "for":
		return tFor
	case "from":
		return tFrom
	case "global":
		return tGlobal
	case "if":
		return tIf
	case "import":
		return tImport
	case "in":
		return tIn
	case "is":
		return tIs
	case "lambda":
		return tLambda
	case "not":
		return tNot
	case "or":
		return tOr
	case "pass":
		return tPass
	case "raise":
		return tRaise
	case "return":
		return tReturn
	case "try":
		return tTry
	case "while":
		return tWhile
	case "with":
		return tWith
	case "yield":
		return tYield
	}
	return tName
}
