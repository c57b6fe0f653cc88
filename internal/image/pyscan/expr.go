package pyscan

import "strings"

// ExprKind tells which fields of an [Expr] are set.
type ExprKind uint8

// The kinds of expression, with the fields that they use.
const (
	Unknown       ExprKind = iota
	Name                   // Text
	Number                 // Text
	String                 // Text
	Format                 // Items, to be joined as text
	List                   // Items: a list, tuple or set
	Comprehension          // Items[0] for Items[1] in Items[2] if Items[3], where the last may be nil
	Dict                   // Items: keys and values in turn
	Attribute              // Items[0].Text
	Call                   // Items[0](Items[1:]...)
	Keyword                // Text=Items[0], as an argument
	Index                  // Items[0][Items[1]]
	Slice                  // Items[0][Items[1]:Items[2]], where a bound may be nil
	Binary                 // Items[0] Text Items[1]: arithmetic, comparison, and, or
	Not                    // Items[0]
	Conditional            // Items[0] if Items[1] else Items[2]
)

// An Expr is an expression.
type Expr struct {
	Kind  ExprKind
	Text  string
	Items []*Expr
}

var unknownExpr = &Expr{}

// maxTokens bounds the depth of an expression, and so the recursion over it.
const maxTokens = 1000

const (
	notPrecedence     = 3
	comparePrecedence = 4
)

var precedence = map[string]int{"or": 1, "and": 2,
	"==": 4, "!=": 4, "<": 4, "<=": 4, ">": 4, ">=": 4, "in": 4, "not": 4, "is": 4,
	"|": 5, "^": 6, "&": 7, "<<": 8, ">>": 8, "+": 9, "-": 9, "*": 10, "/": 10, "//": 10, "%": 10, "**": 11}

type exprParser struct{ tokens []token }

func parseExpr(tokens []token) *Expr {
	if len(tokens) == 0 {
		return &Expr{Kind: Name, Text: "None"}
	}
	if len(tokens) > maxTokens {
		return unknownExpr
	}
	if indexOutsideBrackets(tokens, ",") >= 0 {
		return &Expr{Kind: List, Items: parseItems(tokens)}
	}
	return parseSingle(tokens)
}

// parseItems parses what stands between commas. A comprehension is one starred item.
func parseItems(tokens []token) []*Expr {
	if at := indexOutsideBrackets(tokens, "for", "lambda"); at >= 0 {
		return []*Expr{{Kind: Keyword, Text: "*", Items: []*Expr{parseComprehension(tokens[:at], tokens[at+1:])}}}
	}
	var items []*Expr
	for len(tokens) > 0 {
		end := indexOutsideBrackets(tokens, ",")
		if end < 0 {
			end = len(tokens)
		}
		switch item := tokens[:end]; {
		case end > 2 && item[1].text == "=":
			items = append(items, &Expr{Kind: Keyword, Text: item[0].text, Items: []*Expr{parseSingle(item[2:])}})
		case end > 1 && (item[0].text == "*" || item[0].text == "**"):
			items = append(items, &Expr{Kind: Keyword, Text: item[0].text, Items: []*Expr{parseSingle(item[1:])}})
		default:
			items = append(items, parseSingle(item))
		}
		tokens = tokens[min(end+1, len(tokens)):]
	}
	return items
}

func parseComprehension(element, loop []token) *Expr {
	in := indexOutsideBrackets(loop, "in")
	if in < 0 || indexOutsideBrackets(loop, "for") >= 0 {
		return unknownExpr
	}
	source := loop[in+1:]
	var filter *Expr
	if at := indexOutsideBrackets(source, "if"); at >= 0 {
		source, filter = source[:at], parseSingle(source[at+1:])
	}
	return &Expr{Kind: Comprehension, Items: []*Expr{parseSingle(element), parseExpr(loop[:in]), parseSingle(source), filter}}
}

func parseSingle(tokens []token) *Expr {
	if at := indexOutsideBrackets(tokens, "if"); at > 0 {
		rest := tokens[at+1:]
		if other := indexOutsideBrackets(rest, "else"); other > 0 {
			return &Expr{Kind: Conditional, Items: []*Expr{parseSingle(tokens[:at]), parseSingle(rest[:other]), parseSingle(rest[other+1:])}}
		}
	}
	p := exprParser{tokens}
	if expr := p.binary(1); len(p.tokens) == 0 {
		return expr
	}
	return unknownExpr
}

func (p *exprParser) peek() token {
	if len(p.tokens) == 0 {
		return token{}
	}
	return p.tokens[0]
}

func (p *exprParser) next() token {
	t := p.peek()
	p.tokens = p.tokens[min(1, len(p.tokens)):]
	return t
}

func (p *exprParser) accept(text string) bool {
	found := p.peek().text == text
	if found {
		p.next()
	}
	return found
}

func (p *exprParser) binary(lowest int) *Expr {
	var left *Expr
	if p.accept("not") {
		left = &Expr{Kind: Not, Items: []*Expr{p.binary(notPrecedence)}}
	} else {
		left = p.postfix(p.atom())
	}
	var compared *Expr // the right side of the last comparison, for a < b < c
	for precedence[p.peek().text] >= lowest {
		operator := p.next().text
		level := precedence[operator]
		negated := operator == "not" && p.accept("in") || operator == "is" && p.accept("not")
		if operator == "not" {
			operator = "in"
		}
		right := p.binary(level + 1)
		joined := &Expr{Kind: Binary, Text: operator, Items: []*Expr{left, right}}
		if level == comparePrecedence {
			if compared != nil {
				joined.Items[0] = compared
				joined = &Expr{Kind: Binary, Text: "and", Items: []*Expr{left, joined}}
			}
			compared = right
		}
		if left = joined; negated {
			left = &Expr{Kind: Not, Items: []*Expr{joined}}
		}
	}
	return left
}

// bracketed takes the tokens up to the bracket that closes the one just read.
func (p *exprParser) bracketed() []token {
	end := indexOutsideBrackets(p.tokens, ")", "]", "}")
	if end < 0 {
		end = len(p.tokens)
	}
	inside := p.tokens[:end]
	p.tokens = p.tokens[min(end+1, len(p.tokens)):]
	return inside
}

func (p *exprParser) atom() *Expr {
	switch t := p.next(); {
	case t.kind == wordToken && t.text != unknown:
		return &Expr{Kind: Name, Text: t.text}
	case t.kind == numberToken:
		return &Expr{Kind: Number, Text: t.text}
	case t.text == "-" && p.peek().kind == numberToken:
		return &Expr{Kind: Number, Text: "-" + p.next().text}
	case t.kind == stringToken:
		parts := stringParts(t.text)
		for p.peek().kind == stringToken {
			parts = append(parts, stringParts(p.next().text)...)
		}
		if len(parts) == 1 && parts[0].Kind == String {
			return parts[0]
		}
		return &Expr{Kind: Format, Items: parts}
	case t.text == "(" || t.text == "[" || t.text == "{":
		inside := p.bracketed()
		if t.text == "{" && (len(inside) == 0 || indexOutsideBrackets(inside, ":") >= 0) {
			return parseDict(inside)
		}
		if t.text == "(" && len(inside) > 0 {
			return parseExpr(inside)
		}
		return &Expr{Kind: List, Items: parseItems(inside)}
	}
	return unknownExpr
}

func (p *exprParser) postfix(expr *Expr) *Expr {
	for {
		switch {
		case p.accept("."):
			expr = &Expr{Kind: Attribute, Text: p.next().text, Items: []*Expr{expr}}
		case p.accept("("):
			inside := p.bracketed()
			arguments := parseItems(inside)
			if indexOutsideBrackets(inside, "for") >= 0 {
				arguments = arguments[0].Items // a generator is one argument
			}
			expr = &Expr{Kind: Call, Items: append([]*Expr{expr}, arguments...)}
		case p.accept("["):
			inside := p.bracketed()
			if colon := indexOutsideBrackets(inside, ":"); colon >= 0 {
				expr = &Expr{Kind: Slice, Items: []*Expr{expr, parseBound(inside[:colon]), parseBound(inside[colon+1:])}}
			} else {
				expr = &Expr{Kind: Index, Items: []*Expr{expr, parseExpr(inside)}}
			}
		default:
			return expr
		}
	}
}

func parseBound(tokens []token) *Expr {
	if len(tokens) == 0 {
		return nil
	}
	return parseSingle(tokens)
}

// stringParts returns a literal's text or, for an f-string, its text and fields in turn.
func stringParts(literal string) []*Expr {
	quoted := literal[strings.IndexAny(literal, `'"`):]
	text := strings.Trim(quoted, quoted[:1])
	if strings.Contains(text, `\`) {
		return []*Expr{unknownExpr} // no module or library name needs an escape
	}
	if !isFormatString(literal) {
		return []*Expr{{Kind: String, Text: text}}
	}
	var parts []*Expr
	for text != "" {
		before, rest, hasField := strings.Cut(text, "{")
		parts = append(parts, &Expr{Kind: String, Text: before})
		if !hasField {
			break
		}
		var field string
		field, text, _ = strings.Cut(rest, "}")
		parts = append(parts, parseExpr(tokenize([]byte(field))))
	}
	return parts
}

func parseDict(tokens []token) *Expr {
	dict := &Expr{Kind: Dict}
	for len(tokens) > 0 {
		end := indexOutsideBrackets(tokens, ",")
		if end < 0 {
			end = len(tokens)
		}
		colon := indexOutsideBrackets(tokens[:end], ":")
		if colon < 0 || indexOutsideBrackets(tokens[:end], "for") >= 0 {
			return unknownExpr
		}
		dict.Items = append(dict.Items, parseSingle(tokens[:colon]), parseSingle(tokens[colon+1:end]))
		tokens = tokens[min(end+1, len(tokens)):]
	}
	return dict
}
