package pyast

// Past these sizes a table is data, and becomes Unknown. Names in quotes count only as nodes,
// so that the tables by which packages import lazily survive.
const (
	maxTableData  = 5000
	maxTableNodes = 100_000
)

// display reads what brackets hold: a group, a tuple, list, set or dict, or a comprehension.
func (p *parser) display() ref {
	kind, closing, comprehension := Tuple, token(')'), "generator"
	switch p.tok {
	case '[':
		kind, closing, comprehension = List, ']', "list"
	case '{':
		kind, closing, comprehension = Dict, '}', "dict"
	}
	p.next()
	if kind == Tuple && p.tok == tYield {
		r := p.yieldOrExpressions()
		p.expect(')')
		return r
	}
	var items list
	startData, startNodes, huge := p.data, len(p.nodes), false
	for first := true; p.tok != closing; first = false {
		names, nodes := p.names, len(p.nodes)
		var key, value ref
		if kind == Dict && p.accept(tPower) {
			key, value = p.leaf(absent, ""), p.test()
		} else {
			value = p.item()
			if kind == Dict && first && p.tok != ':' {
				kind, comprehension = Set, "set"
			} else if kind == Dict {
				p.expect(':')
				key, value = value, p.test()
			}
		}
		if first && p.atFor() {
			r := p.comprehension(comprehension, p.element(key, value))
			p.expect(closing)
			return r
		}
		if first && kind == Tuple && p.accept(')') {
			return value
		}
		if huge && p.names == names {
			p.nodes = p.nodes[:nodes]
		} else {
			p.push(&items, key)
			p.push(&items, value)
		}
		huge = huge || p.data-startData > p.maxData || len(p.nodes)-startNodes > max(maxTableNodes, p.maxData)
		if !p.accept(',') {
			break
		}
	}
	p.expect(closing)
	if !huge || p.failed() {
		return p.parent(kind, "", items)
	}
	var evaluated list
	p.collectEvaluated(&evaluated, items.first)
	if evaluated.length == 0 {
		p.nodes = p.nodes[:startNodes]
	}
	p.data = startData // the table around this one may be small
	return p.parent(Unknown, "", evaluated)
}

// collectEvaluated takes what is not a literal out of a table.
func (p *parser) collectEvaluated(into *list, r ref) {
	for r != 0 {
		n := p.nodes[r]
		switch n.kind {
		case absent, None, True, False, Ellipsis, Int, Str, Bytes:
		case Unknown, Tuple, List, Set, Dict, Unary, Star:
			p.collectEvaluated(into, n.first)
		default:
			p.nodes[r].next = 0
			p.push(into, r)
		}
		r = n.next
	}
}

// element returns what a comprehension yields. Only a dict's has a key.
func (p *parser) element(key, value ref) ref {
	switch {
	case key == 0:
		return value
	case p.nodes[key].kind == absent:
		return p.wrap(DoubleStar, "", value)
	}
	return p.pair(Tuple, "", key, value)
}

func (p *parser) atFor() bool { return p.tok == tFor || p.isWord("async") }

func (p *parser) comprehension(kind string, element ref) ref {
	var items list
	p.push(&items, element)
	for p.atFor() {
		p.accept(tName)
		p.expect(tFor)
		var clause list
		p.push(&clause, p.targets())
		p.expect(tIn)
		iterable := p.condition()
		if kind == "list" && p.tok == ',' { // Python 2 takes a bare tuple here
			var tuple list
			p.push(&tuple, iterable)
			for p.accept(',') && p.startsExpression() {
				p.push(&tuple, p.condition())
			}
			iterable = p.parent(Tuple, "", tuple)
		}
		p.push(&clause, iterable)
		for p.accept(tIf) {
			p.push(&clause, p.condition())
		}
		p.push(&items, p.parent(ForClause, "", clause))
	}
	return p.parent(Comprehension, kind, items)
}

// condition reads an expression that a following "if" does not continue.
func (p *parser) condition() ref {
	if !p.accept(tLambda) {
		return p.binary(precEither)
	}
	p.enter()
	r := p.lambdaExpression((*parser).condition)
	p.nesting--
	return r
}
