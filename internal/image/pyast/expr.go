package pyast

import (
	"strconv"
	"strings"
)

// A list is a chain of nodes being built.
type list struct {
	first, last ref
	length      int
}

func (p *parser) push(l *list, r ref) {
	if r == 0 {
		return
	}
	if l.last == 0 {
		l.first = r
	} else {
		p.nodes[l.last].next = r
	}
	l.last = r
	l.length++
}

func (p *parser) leaf(kind ExprKind, text string) ref { return p.wrap(kind, text, 0) }

func (p *parser) parent(kind ExprKind, text string, items list) ref {
	return p.wrap(kind, text, items.first)
}

func (p *parser) wrap(kind ExprKind, text string, first ref) ref {
	if len(p.nodes) >= maxNodes {
		p.fail()
	}
	p.nodes = append(p.nodes, node{kind: kind, text: text, first: first})
	return ref(len(p.nodes) - 1)
}

func (p *parser) pair(kind ExprKind, text string, left, right ref) ref {
	p.nodes[left].next = right
	return p.wrap(kind, text, left)
}

// bad fails, and returns a node to stand in for what is missing.
func (p *parser) bad() ref {
	p.fail()
	return p.leaf(Unknown, "")
}

func (p *parser) enter() {
	p.nesting++
	if p.nesting > maxNesting {
		p.fail()
	}
}

func (p *parser) startsExpression() bool {
	switch p.tok {
	case tName, tNumber, tString, tEllipsis, tLambda, tNot, '(', '[', '{', '-', '+', '~', '*', '`':
		return true
	}
	return false
}

func (p *parser) yieldOrExpressions() ref {
	if !p.accept(tYield) {
		return p.expressions()
	}
	p.scope.generator = true
	p.names++
	if p.accept(tFrom) {
		return p.wrap(YieldFrom, "", p.test())
	}
	if !p.startsExpression() {
		return p.wrap(Yield, "", p.leaf(absent, ""))
	}
	return p.wrap(Yield, "", p.expressions())
}

func (p *parser) optionalExpressions() ref {
	if !p.startsExpression() {
		return 0
	}
	return p.expressions()
}

// expressions reads an expression, or a tuple without brackets.
func (p *parser) expressions() ref {
	first := p.item()
	if p.tok != ',' {
		return first
	}
	var items list
	p.push(&items, first)
	for p.accept(',') && p.startsExpression() {
		p.push(&items, p.item())
	}
	return p.parent(Tuple, "", items)
}

// item reads an element of a tuple, list or set.
func (p *parser) item() ref {
	if p.accept('*') {
		return p.wrap(Star, "", p.test())
	}
	return p.named()
}

func (p *parser) starred(precedence int) ref {
	if p.accept('*') {
		return p.wrap(Star, "", p.binary(precedence))
	}
	return p.binary(precedence)
}

// named reads an expression that may be an assignment with :=.
func (p *parser) named() ref {
	r := p.test()
	// Directly within an f-string's field, ":=" begins the format spec.
	if p.tok != tWalrus || p.nodes[r].kind != Name || p.brackets == p.fieldBrackets {
		return r
	}
	p.next()
	return p.wrap(Walrus, p.nodes[r].text, p.test())
}

// test reads an expression without a bare comma.
func (p *parser) test() ref {
	p.enter()
	var r ref
	if p.accept(tLambda) {
		r = p.lambdaExpression((*parser).test)
	} else {
		r = p.binary(precEither)
	}
	if p.accept(tIf) {
		condition := p.binary(precEither)
		p.expect(tElse)
		otherwise := p.test()
		p.nodes[r].next = otherwise
		r = p.pair(IfElse, "", condition, r)
	}
	p.nesting--
	return r
}

const (
	precEither = 1 + iota // or
	precBoth              // and
	precNot
	precCompare
	precOr // |
	precXor
	precAnd
	precShift
	precSum
	precProduct
	precUnary
	precPower
)

var precedences = [256]uint8{
	tOr: precEither, tAnd: precBoth, tComparison: precCompare, tIn: precCompare, tIs: precCompare, tNot: precCompare,
	'|': precOr, '^': precXor, '&': precAnd, tShift: precShift, '+': precSum, '-': precSum,
	'*': precProduct, '@': precProduct, tDivide: precProduct, tPower: precPower,
}

// binary reads operands joined by operators of at least the given precedence.
func (p *parser) binary(least int) ref {
	left := p.unary(least)
	for {
		precedence := int(precedences[p.tok])
		if precedence < least {
			return left
		}
		if precedence == precCompare {
			left = p.comparisons(left)
			continue
		}
		operator := p.word()
		p.next()
		switch precedence {
		case precEither:
			left = p.pair(Or, "", left, p.binary(precBoth))
		case precBoth:
			left = p.pair(And, "", left, p.binary(precNot))
		case precPower:
			left = p.pair(Binary, operator, left, p.operand(precUnary))
		default:
			left = p.pair(Binary, operator, left, p.binary(precedence+1))
		}
	}
}

// operand is binary for the operators that can nest without end.
func (p *parser) operand(least int) ref {
	p.enter()
	r := p.binary(least)
	p.nesting--
	return r
}

func (p *parser) comparisons(left ref) (chain ref) {
	for precedences[p.tok] == precCompare {
		operator := p.comparison()
		right := p.binary(precOr)
		var again ref
		if precedences[p.tok] == precCompare {
			// The operand is used twice but evaluated once.
			if shared := p.nodes[right]; shared.first == 0 {
				again = p.leaf(shared.kind, "")
				p.nodes[again] = shared
			} else {
				right, again = p.wrap(Walrus, ".chain", right), p.leaf(Name, ".chain")
			}
		}
		link := p.pair(Compare, operator, left, right)
		if chain != 0 {
			link = p.pair(And, "", chain, link)
		}
		chain, left = link, again
	}
	return chain
}

func (p *parser) comparison() string {
	tok, operator := p.tok, p.word()
	p.next()
	switch {
	case tok == tNot:
		p.expect(tIn)
		return "not in"
	case tok == tIs && p.accept(tNot):
		return "is not"
	case operator == "<>":
		return "!="
	}
	return operator
}

func (p *parser) unary(least int) ref {
	switch p.tok {
	case tNot:
		if least > precNot {
			return p.bad()
		}
		p.next()
		return p.wrap(Not, "", p.operand(precNot))
	case '-', '+', '~':
		operator := p.word()
		p.next()
		r := p.operand(precUnary)
		if operator == "-" && p.nodes[r].kind == Int {
			p.nodes[r].value = -p.nodes[r].value
			return r
		}
		return p.wrap(Unary, operator, r)
	case tName:
		if p.word() == "await" && p.awaits() {
			p.next()
			return p.wrap(Await, "", p.primary())
		}
	}
	return p.primary()
}

// awaits tells the keyword from the plain name that await was until Python 3.7.
func (p *parser) awaits() bool {
	switch p.peek() {
	case tName, tNumber, tString, tEllipsis, '{':
		return true
	case '(', '[':
		return p.scope.async
	}
	return false
}

func (p *parser) primary() ref {
	r := p.atom()
	for {
		switch p.tok {
		case '.':
			p.next()
			r = p.wrap(Attribute, p.mangle(p.identifier()), r)
		case '(':
			p.next()
			var call list
			p.push(&call, r)
			p.arguments(&call)
			r = p.parent(Call, "", call)
		case '[':
			p.next()
			r = p.pair(Subscript, "", r, p.subscripts())
		default:
			return r
		}
	}
}

// arguments reads up to and including the closing bracket.
func (p *parser) arguments(into *list) {
	for more := p.tok != ')'; more; more = p.accept(',') && p.tok != ')' {
		if p.accept(tPower) {
			p.push(into, p.wrap(DoubleStar, "", p.test()))
			continue
		}
		word, isWord := p.word(), p.tok == tName
		r := p.item()
		if p.tok == '=' && isWord && p.nodes[r].first == 0 {
			p.next()
			r = p.wrap(Keyword, word, p.test()) // the compiler does not mangle these
		} else if p.atFor() {
			r = p.comprehension("generator", r)
		}
		p.push(into, r)
	}
	p.expect(')')
}

func (p *parser) subscripts() ref {
	r := p.subscript()
	if p.tok == ',' || p.nodes[r].kind == Star {
		var items list
		p.push(&items, r)
		for p.accept(',') && p.tok != ']' {
			p.push(&items, p.subscript())
		}
		r = p.parent(Tuple, "", items)
	}
	p.expect(']')
	return r
}

func (p *parser) subscript() ref {
	bound := func() ref {
		if !p.startsExpression() {
			return p.leaf(absent, "")
		}
		return p.item()
	}
	if p.tok != ':' && !p.startsExpression() {
		return p.bad()
	}
	lower := bound()
	if !p.accept(':') {
		return lower
	}
	upper := bound()
	var step ref
	if p.accept(':') {
		step = bound()
	} else {
		step = p.leaf(absent, "")
	}
	p.nodes[upper].next = step
	return p.pair(Slice, "", lower, upper)
}

func (p *parser) atom() ref {
	switch p.tok {
	case tName:
		return p.name()
	case tString:
		return p.stringLiterals()
	case tNumber:
		return p.numberLiteral()
	case '(', '[', '{':
		p.enter()
		r := p.display()
		p.nesting--
		return r
	case tEllipsis:
		p.next()
		return p.leaf(Ellipsis, "")
	case '`':
		p.next()
		var items list
		for more := true; more; more = p.accept(',') {
			p.push(&items, p.test())
		}
		p.expect('`')
		shown := items.first
		if items.length > 1 {
			shown = p.parent(Tuple, "", items)
		}
		return p.pair(Call, "", p.leaf(Name, "repr"), shown)
	}
	return p.bad()
}

func (p *parser) name() ref {
	switch word := p.identifier(); word {
	case "None":
		return p.leaf(None, word)
	case "True":
		return p.leaf(True, word)
	case "False":
		return p.leaf(False, word)
	default:
		p.names++
		return p.leaf(Name, p.mangle(word))
	}
}

func (p *parser) numberLiteral() ref {
	digits := strings.TrimRight(p.word(), "lL")
	p.next()
	p.data++
	if strings.Contains(digits, ".") {
		return p.leaf(Unknown, "")
	}
	value, err := strconv.ParseInt(digits, 0, 64) // Go spells integers as Python 2 and 3 together do
	if err != nil {
		return p.leaf(Unknown, "")
	}
	r := p.leaf(Int, "")
	p.nodes[r].value = value
	return r
}

func (p *parser) lambdaExpression(body func(*parser) ref) ref {
	p.names++
	params, unpacked := p.parameters(':')
	p.expect(':')
	outer := p.scope
	p.scope = scope{}
	result := body(p)
	generator := p.scope.generator
	p.scope = outer
	for _, tuple := range unpacked {
		// lambda (a, b): x is lambda p: [x for a, b in (p,)][0].
		clause := p.pair(ForClause, "", tuple.target, p.wrap(Tuple, "", tuple.param))
		result = p.pair(Subscript, "", p.pair(Comprehension, "list", result, clause), p.leaf(Int, ""))
	}
	r := p.pair(Lambda, "", result, params.first)
	p.nodes[r].generator = generator
	return r
}

// A tupleParameter is Python 2's def f((a, b)).
type tupleParameter struct{ target, param ref }

// parameters reads up to the closing token, which is a colon for a lambda.
func (p *parser) parameters(closing token) (params list, unpacked []tupleParameter) {
	plain, slashed := Positional, false
	for more := p.tok != closing; more; more = p.accept(',') && p.tok != closing {
		kind := plain
		switch {
		case p.word() == "/" && !slashed:
			p.next()
			slashed = true
			for r := params.first; r != 0; r = p.nodes[r].next {
				p.nodes[r].param = PositionalOnly
			}
			continue
		case p.accept(tPower):
			kind = VarKeywords
		case p.accept('*'):
			kind, plain = VarArgs, KeywordOnly
			if p.tok == ',' {
				continue
			}
		}
		var name string
		if p.tok == '(' && params.length < 255 { // Python 2's limit
			name = "." + strconv.Itoa(params.length)
			unpacked = append(unpacked, tupleParameter{p.target(p.atom()), p.leaf(Name, name)})
		} else {
			name = p.mangle(p.identifier())
		}
		if closing != ':' && p.accept(':') {
			p.item()
		}
		var value ref
		if p.accept('=') {
			value = p.test()
		}
		r := p.wrap(parameter, name, value)
		p.nodes[r].param = kind
		p.push(&params, r)
	}
	return params, unpacked
}
