package pyast

// match reads a match statement, or reports false where the word is a plain name.
func (p *parser) match(indent int) bool {
	start := p.mark()
	p.next()
	subject := p.expressions()
	if !p.accept(':') || p.tok != tNewline {
		p.rewind(start)
		return false
	}
	p.stmt(Match, false)
	p.emit(subject)
	p.indented(indent)
	for cases := p.indent; p.indent > indent && !p.failed(); {
		if p.indent != cases || !p.isWord("case") {
			p.fail()
		}
		p.next()
		p.nodes = p.nodes[:1]
		p.emit(p.patterns(':', false))
		var guard ref
		if p.accept(tIf) {
			guard = p.named()
		}
		p.emit(guard)
		p.block(cases)
	}
	p.byte(endMark)
	return true
}

// patterns reads up to a closing token. One pattern without a comma is a sequence only if the brackets say so.
func (p *parser) patterns(closing token, sequence bool) ref {
	var items list
	for p.tok != closing && p.tok != tIf {
		p.push(&items, p.pattern())
		if !p.accept(',') {
			break
		}
		sequence = true
	}
	if items.length == 1 && !sequence {
		return items.first
	}
	return p.parent(Tuple, "", items)
}

func (p *parser) pattern() ref {
	if p.accept('*') {
		return p.wrap(Star, "", p.name())
	}
	p.enter()
	r := p.closedPattern()
	for p.accept('|') {
		r = p.pair(Or, "", r, p.closedPattern())
	}
	if p.accept(tAs) {
		r = p.wrap(Walrus, p.mangle(p.identifier()), r)
	}
	p.nesting--
	return r
}

func (p *parser) closedPattern() (r ref) {
	switch {
	case p.accept('('):
		r = p.patterns(')', false)
		p.expect(')')
	case p.accept('['):
		r = p.patterns(']', true)
		p.expect(']')
	case p.accept('{'):
		r = p.mappingPattern()
	case p.tok == tName:
		r = p.name()
		for p.accept('.') {
			r = p.wrap(Attribute, p.mangle(p.identifier()), r)
		}
		if p.accept('(') {
			r = p.classPattern(r)
		}
	default:
		r = p.binary(precSum) // a literal, which may be signed or complex
	}
	return r
}

func (p *parser) mappingPattern() ref {
	var items list
	for more := p.tok != '}'; more; more = p.accept(',') && p.tok != '}' {
		if p.accept(tPower) {
			p.push(&items, p.leaf(absent, ""))
		} else {
			p.push(&items, p.binary(precSum))
			p.expect(':')
		}
		p.push(&items, p.pattern())
	}
	p.expect('}')
	return p.parent(Dict, "", items)
}

func (p *parser) classPattern(class ref) ref {
	var items list
	p.push(&items, class)
	for more := p.tok != ')'; more; more = p.accept(',') && p.tok != ')' {
		if p.tok == tName && p.peek() == '=' {
			attribute := p.identifier()
			p.next()
			p.push(&items, p.wrap(Keyword, attribute, p.pattern()))
		} else {
			p.push(&items, p.pattern())
		}
	}
	p.expect(')')
	return p.parent(Call, "", items)
}
