package pyscan

import (
	"slices"
	"strings"
)

// A Module is a parsed program.
type Module struct {
	Body     []*Statement
	Mentions []string        // features named in the source, such as "torch.compile"
	Globals  map[string]bool // variables that a function assigns to, whose value is therefore never known
}

// StatementKind tells which fields of a [Statement] are set.
type StatementKind uint8

// The kinds of statement, with the fields that they use.
const (
	Import   StatementKind = iota // Names
	From                          // Name, Level, Names
	If                            // Value, Body, Else
	Try                           // Body, Handlers, Else, Finally
	For                           // Target, Value, Body
	Block                         // Body: a with or a class
	Def                           // Name, Parameters, Generator, Body
	Assign                        // Target, Value
	Evaluate                      // Value
	Return                        // Value
	Yield                         // Value
	Raise                         // Name, empty to raise again
	Break
	Continue
)

// A Statement is one statement of the reduced program.
type Statement struct {
	Kind                StatementKind
	Name                string
	Level               int // leading dots of a relative import
	Names               []Alias
	Target, Value       *Expr
	Parameters          []Parameter
	Generator           bool
	Body, Else, Finally []*Statement
	Handlers            []Handler
}

// An Alias is one imported name. As is empty without an "as".
type Alias struct{ Name, As string }

// A Parameter of a function. Default is nil when it has none.
type Parameter struct {
	Name    string
	Default *Expr
	Rest    bool // *args
}

// A Handler is an except clause. Catches is empty when it catches everything.
type Handler struct {
	Catches []string
	As      string
	Body    []*Statement
}

// Parse reads the output of [Scan]. It accepts any bytes: what it does not understand becomes unknown.
func Parse(program []byte) *Module {
	root, _ := splitLines(program)
	module := &Module{Globals: map[string]bool{}}
	module.Body = module.block(root)
	return module
}

func (m *Module) block(parent *line) []*Statement {
	var body []*Statement
	var open *Statement // takes the next elif, else, except or finally
	for _, l := range parent.block {
		tokens := tokenize(l.text[len(l.keyword):])
		switch l.keyword {
		case "elif", "else", "except", "finally":
			if open != nil {
				open = m.addClause(open, l, tokens)
			}
		default:
			if open = m.statement(l, tokens); open != nil {
				body = append(body, open)
			}
		}
	}
	return body
}

func (m *Module) addClause(to *Statement, l *line, tokens []token) *Statement {
	switch l.keyword {
	case "elif":
		to.Else = []*Statement{{Kind: If, Value: parseExpr(tokens), Body: m.block(l)}}
		return to.Else[0]
	case "else":
		to.Else = m.block(l)
	case "except":
		handler := Handler{Body: m.block(l)}
		if as := indexOutsideBrackets(tokens, "as"); as >= 0 {
			tokens, handler.As = tokens[:as], tokens[len(tokens)-1].text
		}
		handler.Catches = wordsOf(tokens)
		to.Handlers = append(to.Handlers, handler)
	case "finally":
		to.Finally = m.block(l)
	}
	return to
}

func (m *Module) statement(l *line, tokens []token) *Statement {
	switch l.keyword {
	case "import":
		return &Statement{Kind: Import, Names: aliases(tokens)}
	case "from":
		return parseFrom(tokens)
	case "if":
		return &Statement{Kind: If, Value: parseExpr(tokens), Body: m.block(l)}
	case "while":
		return &Statement{Kind: If, Value: parseExpr(tokens), Body: []*Statement{
			{Kind: For, Target: unknownExpr, Value: &Expr{Kind: List, Items: []*Expr{unknownExpr}}, Body: m.block(l)}}}
	case "try":
		return &Statement{Kind: Try, Body: m.block(l)}
	case "with":
		if names := wordsOf(tokens); slices.Contains(names, "suppress") {
			return &Statement{Kind: Try, Body: m.block(l), Handlers: []Handler{{Catches: names}}}
		}
		return &Statement{Kind: Block, Body: m.block(l)}
	case "class":
		return &Statement{Kind: Block, Name: "class", Body: m.block(l)}
	case "for":
		if in := indexOutsideBrackets(tokens, "in"); in >= 0 {
			return &Statement{Kind: For, Target: parseExpr(tokens[:in]), Value: parseExpr(tokens[in+1:]), Body: m.block(l)}
		}
	case "def":
		def := &Statement{Kind: Def, Name: secondWord(l), Parameters: parameters(tokens), Body: m.block(l)}
		walk(l, func(inner *line) { def.Generator = def.Generator || inner.keyword == "yield" })
		return def
	case "yield":
		return &Statement{Kind: Yield, Value: parseExpr(tokens)}
	case "return":
		return &Statement{Kind: Return, Value: parseExpr(tokens)}
	case "raise":
		return &Statement{Kind: Raise, Name: secondWord(l)}
	case "break":
		return &Statement{Kind: Break}
	case "continue":
		return &Statement{Kind: Continue}
	case "global":
		for _, name := range wordsOf(tokens) {
			m.Globals[name] = true
		}
	case "assert":
		if len(tokens) == 1 {
			m.Mentions = append(m.Mentions, strings.Trim(tokens[0].text, "'"))
		}
	case "":
		return parseSimple(tokens)
	}
	return nil
}

func parseFrom(tokens []token) *Statement {
	at := indexOutsideBrackets(tokens, "import")
	if at < 0 {
		return nil
	}
	var dotted strings.Builder
	for _, t := range tokens[:at] {
		dotted.WriteString(t.text)
	}
	name := strings.TrimLeft(dotted.String(), ".")
	return &Statement{Kind: From, Name: name, Level: dotted.Len() - len(name), Names: aliases(tokens[at+1:])}
}

func aliases(tokens []token) []Alias {
	names := make([]Alias, 0, len(tokens)/2+1)
	var next Alias
	renamed := false
	for i, t := range tokens {
		switch {
		case t.text == "as":
			renamed = true
		case renamed && t.kind == wordToken:
			next.As = t.text
		case len(next.Name) > maxStatementSize: // no file has such a name
		case t.kind == wordToken || t.text == "." || t.text == "*":
			next.Name += t.text
		}
		if (t.text == "," || i == len(tokens)-1) && next.Name != "" {
			names, next, renamed = append(names, next), Alias{}, false
		}
	}
	return names
}

func parameters(tokens []token) []Parameter {
	if len(tokens) < 3 || tokens[1].text != "(" {
		return nil
	}
	var list []Parameter
	for tokens = tokens[2:]; ; {
		end := indexOutsideBrackets(tokens, ",", ")")
		if end < 0 {
			return list
		}
		if one := tokens[:end]; end > 0 && one[0].kind == wordToken {
			parameter := Parameter{Name: one[0].text}
			if equals := indexOutsideBrackets(one, "="); equals >= 0 {
				parameter.Default = parseExpr(one[equals+1:])
			}
			list = append(list, parameter)
		} else if end > 1 && one[0].text == "*" {
			list = append(list, Parameter{Name: one[1].text, Rest: true})
		}
		if tokens[end].text == ")" {
			return list
		}
		tokens = tokens[end+1:]
	}
}

func parseSimple(tokens []token) *Statement {
	at := indexOutsideBrackets(tokens, "=", "+=", "|=", "-=", "*=", "/=", "&=", "%=")
	if at < 0 {
		return &Statement{Kind: Evaluate, Value: parseExpr(tokens)}
	}
	left, operator, right := tokens[:at], tokens[at].text, tokens[at+1:]
	if colon := indexOutsideBrackets(left, ":"); colon >= 0 {
		left = left[:colon]
	}
	target := parseExpr(left)
	if operator != "=" {
		return &Statement{Kind: Assign, Target: target, Value: &Expr{Kind: Binary, Text: operator[:1], Items: []*Expr{target, parseExpr(right)}}}
	}
	if last := indexOutsideBrackets(right, "="); last >= 0 { // a = b = value
		right = right[last+1:]
	}
	return &Statement{Kind: Assign, Target: target, Value: parseExpr(right)}
}

func wordsOf(tokens []token) []string {
	var names []string
	for _, t := range tokens {
		if t.kind == wordToken {
			names = append(names, t.text)
		}
	}
	return names
}
