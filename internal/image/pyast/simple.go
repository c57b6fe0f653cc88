package pyast

// simpleStatements reads the rest of a line.
func (p *parser) simpleStatements() {
	for more := true; more; more = p.accept(';') && p.tok != tNewline {
		p.nodes = p.nodes[:1]
		p.simpleStatement()
		if p.written > maxWritten {
			p.fail()
		}
	}
	p.endLine()
}

func (p *parser) atStatementEnd() bool { return p.tok == tNewline || p.tok == ';' }

func (p *parser) simpleStatement() {
	switch {
	case p.tok == tName:
		p.wordStatement()
	case p.accept(tReturn):
		p.stmt(Return, false)
		p.emit(p.optionalExpressions())
	case p.tok == tImport || p.tok == tFrom:
		p.importStatement(false)
	case p.accept(tPass):
	case p.accept(tBreak):
		p.stmt(Break, false)
	case p.accept(tContinue):
		p.stmt(Continue, false)
	case p.accept(tRaise):
		p.operands(Raise)
	case p.accept(tAssert):
		if p.atStatementEnd() {
			p.fail()
		}
		p.operands(Assert)
	case p.accept(tDel):
		var targets list
		for more := true; more; more = p.accept(',') && !p.atStatementEnd() {
			p.push(&targets, p.target(p.binary(precOr)))
		}
		p.stmt(Delete, false)
		p.emitAll(targets)
	case p.accept(tGlobal):
		p.scope.globals = p.declared(p.scope.globals)
	default:
		p.assignment()
	}
}

// wordStatement reads a statement that begins with a name, which may be a keyword here.
func (p *parser) wordStatement() {
	switch p.word() {
	case "nonlocal":
		if p.peek() == tName {
			p.next()
			p.scope.nonlocals = p.declared(p.scope.nonlocals)
			return
		}
	case "lazy":
		if after := p.peek(); after == tImport || after == tFrom {
			p.next()
			p.importStatement(true)
			return
		}
	case "type":
		if p.peek() == tName {
			p.typeAlias()
			return
		}
	case "print", "exec":
		start := p.mark()
		if p.peek() != tShift {
			p.assignment()
			if p.atStatementEnd() {
				return
			}
		}
		p.rewind(start)
		p.printOrExec()
		return
	}
	p.assignment()
}

func (p *parser) typeAlias() {
	p.next()
	p.stmt(Assign, false)
	p.number(1)
	p.emit(p.leaf(Name, p.mangle(p.identifier())))
	p.typeParameters()
	p.expect('=')
	p.test()
	p.emit(p.leaf(Unknown, ""))
}

// printOrExec reads Python 2's statements as the calls that replaced them.
func (p *parser) printOrExec() {
	var call list
	name := p.identifier()
	p.push(&call, p.leaf(Name, name))
	var file ref
	if name == "exec" {
		p.push(&call, p.binary(precOr))
		p.accept(tIn)
	} else if p.accept(tShift) {
		file = p.wrap(Keyword, "file", p.test())
		p.accept(',')
	}
	for more := !p.atStatementEnd(); more; more = p.accept(',') && !p.atStatementEnd() {
		p.push(&call, p.test())
	}
	p.push(&call, file)
	p.stmt(Evaluate, false)
	p.emit(p.parent(Call, "", call))
}

func (p *parser) declared(names []string) []string {
	for more := true; more; more = p.accept(',') {
		names = append(names, p.mangle(p.identifier()))
	}
	return names
}

// operands reads what follows raise or assert.
func (p *parser) operands(kind StmtKind) {
	p.stmt(kind, false)
	var first ref
	var rest list
	if !p.atStatementEnd() {
		first = p.test()
	}
	for p.accept(',') || kind == Raise && p.accept(tFrom) {
		p.push(&rest, p.test())
	}
	p.emit(first)
	p.emitAll(rest)
}

func (p *parser) importStatement(lazy bool) {
	p.scope.imports = true
	p.imported = p.imported[:0]
	if p.accept(tImport) {
		p.stmt(Import, lazy)
		for more := true; more; more = p.accept(',') {
			p.alias(p.dottedName())
		}
		p.aliases(p.imported)
		return
	}
	p.next()
	level, module := 0, ""
	for p.tok == '.' || p.tok == tEllipsis {
		level += p.end - p.start
		p.next()
	}
	if p.tok != tImport || level == 0 {
		module = p.mangle(p.dottedName())
	}
	p.expect(tImport)
	if p.accept('*') {
		p.imported = append(p.imported, Alias{Name: "*"})
	} else {
		bracketed := p.accept('(')
		for more := true; more; more = p.accept(',') && p.tok != ')' {
			p.alias(p.identifier())
		}
		if bracketed {
			p.expect(')')
		}
	}
	p.stmt(From, lazy)
	p.text(module)
	p.number(level)
	p.aliases(p.imported)
}

func (p *parser) alias(name string) {
	alias := Alias{Name: p.mangle(name)}
	if p.accept(tAs) {
		alias.As = p.mangle(p.identifier())
	}
	p.imported = append(p.imported, alias)
}

func (p *parser) dottedName() string {
	first := p.identifier()
	if p.tok != '.' {
		return first
	}
	name := append(make([]byte, 0, 64), first...)
	for p.accept('.') {
		name = append(append(name, '.'), p.identifier()...)
	}
	return string(name)
}

// assignment reads an expression, and whatever is assigned to it.
func (p *parser) assignment() {
	first := p.yieldOrExpressions()
	if p.failed() {
		return
	}
	switch p.tok {
	case '=':
		var targets list
		var at usage
		value := first
		for p.accept('=') {
			p.push(&targets, p.target(value))
			at |= when(!p.failed() && p.namesSecret(value), secret)
			value = p.yieldOrExpressions()
		}
		p.stmt(Assign, false)
		p.emitAll(targets)
		p.emitAs(value, at)
	case tAugmented:
		operator := p.src[p.start : p.end-1]
		p.next()
		p.stmt(AugAssign, false)
		p.emit(p.target(first))
		p.text(operator)
		p.emitAs(p.yieldOrExpressions(), when(p.namesSecret(first), secret))
	case ':':
		p.next()
		annotation := p.test()
		if !p.scope.class {
			annotation = 0
		}
		var value ref
		if p.accept('=') {
			value = p.yieldOrExpressions()
		}
		p.stmt(AnnAssign, false)
		p.emit(p.target(first))
		p.emit(annotation)
		p.emitAs(value, when(p.namesSecret(first), secret))
	default:
		if kind := p.nodes[first].kind; kind == Str || kind == Bytes {
			return // a docstring
		}
		p.stmt(Evaluate, false)
		p.emit(first)
	}
}

// targets reads what a for assigns to.
func (p *parser) targets() ref {
	first := p.starred(precOr)
	if p.tok != ',' {
		return p.target(first)
	}
	var items list
	p.push(&items, first)
	for p.accept(',') && p.tok != tIn {
		p.push(&items, p.starred(precOr))
	}
	return p.target(p.parent(Tuple, "", items))
}

// target checks that an expression can be assigned to.
func (p *parser) target(r ref) ref {
	switch n := &p.nodes[r]; n.kind {
	case Name, Attribute, Subscript:
	case True, False: // plain names in Python 2
		n.kind = Name
	case Tuple, List, Star:
		for item := n.first; item != 0 && !p.failed(); item = p.nodes[item].next {
			p.target(item)
		}
	default:
		p.fail()
	}
	return r
}
