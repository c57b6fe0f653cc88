package pyast

import (
	"strings"
	"sync"
)

const (
	maxIndentation = 100 // CPython's own limit
	maxNesting     = 400 // of expressions being parsed; CPython allows 200 brackets
	// These two bound the memory that one file can take. The largest generated modules stay below them.
	maxNodes   = 1 << 20 // in one statement
	maxWritten = 1 << 21 // statements and expressions in the file
)

// A parser writes each statement as it reads it, holding only that statement's expressions as nodes.
type parser struct {
	lexer
	encoder
	scope       scope
	private     string // "_Class", which goes before private names
	nesting     int
	indentation int
	blocks      int // indentation, and the elifs so far
	names       int // how many names expressions have read
	data        int // how many literals other than names in quotes
	maxData     int // in one table
	imported    []Alias

	fieldBrackets int // the brackets open directly within the innermost field of an f-string, or -1
}

// A scope is the innermost function or class.
type scope struct {
	class, async, generator, imports bool
	globals, nonlocals               []string
}

var parsers = sync.Pool{New: func() any { return &parser{encoder: encoder{index: map[string]int{}}} }}

// Summarize parses a source file. It accepts any bytes: what Python would refuse becomes Invalid statements.
func Summarize(source []byte) []byte { return summarize(source, maxTableData) }

func summarize(source []byte, maxData int) []byte {
	src := strings.TrimPrefix(string(source), "\ufeff")
	if strings.Contains(src, "\r") {
		src = strings.ReplaceAll(strings.ReplaceAll(src, "\r\n", "\n"), "\r", "\n")
	}
	p := parsers.Get().(*parser)
	*p = parser{lexer: lexer{src: src}, maxData: maxData, fieldBrackets: -1, imported: p.imported,
		encoder: encoder{nodes: append(p.nodes[:0], node{}), out: p.out[:0], index: p.index, strings: p.strings[:0]}}
	p.beginLine(0)
	p.statements(0, -1)
	p.byte(endMark)
	tag := byte(tagSource)
	if p.incomplete {
		tag = tagIncomplete
	}
	summary := p.finish(tag)
	// Clearing costs as much as the largest file took, and what is left in the buffers would pin the source.
	if len(p.strings) < 1<<12 && cap(p.nodes) < 1<<12 {
		clear(p.index)
		clear(p.strings)
		clear(p.nodes[:cap(p.nodes)])
		clear(p.imported[:cap(p.imported)])
		p.src = ""
		parsers.Put(p)
	}
	return summary
}

// statements reads the lines that are indented more than outer.
func (p *parser) statements(indent, outer int) {
	for p.indent > outer {
		if p.written > maxWritten {
			p.invalid()
			p.beginLine(len(p.src))
			return
		}
		start, written := p.start, len(p.out)
		if p.indent == indent {
			p.statement()
		} else {
			p.fail()
		}
		if p.failed() {
			p.out = p.out[:written]
			p.invalid()
			p.recover(max(start+1, p.start), indent)
		}
	}
}

func (p *parser) invalid() {
	p.stmt(Invalid, false)
	p.incomplete = true
}

// recover finds the next line from an offset on that can begin a statement. It ignores brackets, since one may be left open.
func (p *parser) recover(from, indent int) {
	for p.beginLine(p.line); p.tok != tEOF; p.endLine() {
		continues := p.tok == ')' || p.tok == ']' || p.tok == '}' || p.tok == tElif || p.tok == tElse || p.tok == tExcept || p.tok == tFinally
		if p.start >= from && p.indent <= indent && !continues {
			return
		}
		for p.tok != tNewline {
			if p.tok == tString {
				quote := p.openQuote()
				p.end, _ = p.stringEnd(p.end+len(quote), quote)
			}
			p.brackets = 0
			p.next()
		}
	}
}

// A mark is a state to go back to when a guess at the grammar was wrong.
type mark struct {
	cursor
	written int
}

func (p *parser) mark() mark    { return mark{p.cursor, len(p.out)} }
func (p *parser) rewind(m mark) { p.cursor, p.out = m.cursor, p.out[:m.written] }

// emit writes an expression, or a nil one for 0.
func (p *parser) emit(r ref) { p.emitAs(r, 0) }

func (p *parser) emitAs(r ref, at usage) {
	if !p.failed() {
		p.expr(r, at, 0)
	}
}

func (p *parser) emitAll(items list) {
	p.number(items.length)
	for r := items.first; r != 0 && !p.failed(); r = p.nodes[r].next {
		p.expr(r, 0, 0)
	}
}

func (p *parser) statement() {
	p.nodes = p.nodes[:1]
	indent := p.indent
	var decorators list
	for p.accept('@') {
		p.push(&decorators, p.named())
		p.endLine()
		if p.indent != indent {
			p.fail()
		}
	}
	async := false
	if p.isWord("async") {
		after := p.peek()
		async = (after == tDef || after == tFor || after == tWith) && p.accept(tName)
	}
	switch {
	case p.tok == tDef:
		p.def(indent, decorators, async)
	case p.tok == tClass:
		p.class(indent, decorators)
	case decorators.length > 0:
		p.fail()
	case p.tok == tIf:
		p.ifStatement(indent)
	case p.accept(tWhile):
		p.stmt(While, false)
		p.emit(p.named())
		p.block(indent)
		p.optionalBlock(tElse, indent)
	case p.accept(tFor):
		p.stmt(For, async)
		p.emit(p.targets())
		p.expect(tIn)
		p.emit(p.expressions())
		p.block(indent)
		p.optionalBlock(tElse, indent)
	case p.accept(tWith):
		p.with(indent, async)
	case p.accept(tTry):
		p.try(indent)
	case p.isWord("match") && p.match(indent):
	case p.tok == tNewline: // a continuation that led to an empty line
		p.endLine()
	default:
		p.simpleStatements()
	}
}

// block reads a colon and the statements that it governs.
func (p *parser) block(outer int) {
	p.expect(':')
	if p.tok != tNewline {
		p.simpleStatements()
	} else if p.indented(outer) {
		p.indentation++
		p.blocks++
		p.statements(p.indent, outer)
		p.indentation--
		p.blocks--
	}
	p.byte(endMark)
}

// indented steps to the next line, which must be indented more than outer.
func (p *parser) indented(outer int) bool {
	p.endLine()
	if p.indent <= outer || p.indentation >= maxIndentation {
		p.fail()
	}
	return !p.failed()
}

// clause steps over a keyword that continues the compound statement at an indentation.
func (p *parser) clause(keyword token, indent int) bool {
	p.nodes = p.nodes[:1]
	return p.indent == indent && p.accept(keyword)
}

func (p *parser) optionalBlock(keyword token, indent int) bool {
	if !p.clause(keyword, indent) {
		p.byte(endMark)
		return false
	}
	p.block(indent)
	return true
}

func (p *parser) ifStatement(indent int) {
	outer := p.blocks
	for more := p.accept(tIf); more; more = p.clause(tElif, indent) {
		p.blocks++
		if p.blocks > maxDepth {
			p.fail()
		}
		p.stmt(If, false)
		p.emit(p.named())
		p.block(indent)
	}
	p.optionalBlock(tElse, indent)
	for range p.blocks - outer - 1 {
		p.byte(endMark)
	}
	p.blocks = outer
}

func (p *parser) with(indent int, async bool) {
	p.stmt(With, async)
	// A bracket opens either the list of items or only the first manager.
	start := p.mark()
	if p.accept('(') {
		p.withItems()
		p.expect(')')
	}
	if p.tok != ':' || p.start == start.start {
		p.rewind(start)
		p.withItems()
	}
	p.byte(endMark)
	p.block(indent)
}

func (p *parser) withItems() {
	for more := true; more; more = p.accept(',') && p.tok != ')' {
		p.emit(p.named())
		var target ref
		if p.accept(tAs) {
			target = p.target(p.starred(precOr))
		}
		p.emit(target)
	}
}

func (p *parser) try(indent int) {
	p.stmt(Try, false)
	p.block(indent)
	handled := false
	for p.clause(tExcept, indent) {
		handled = true
		p.accept('*')
		var class, target ref
		if p.tok != ':' {
			class, target = p.handler()
		}
		p.emit(class)
		p.emit(target)
		p.block(indent)
	}
	p.byte(endMark)
	p.optionalBlock(tElse, indent)
	if cleans := p.optionalBlock(tFinally, indent); !cleans && !handled {
		p.fail()
	}
}

func (p *parser) handler() (class, target ref) {
	var classes list
	p.push(&classes, p.test())
	for p.accept(',') && p.tok != ':' {
		p.push(&classes, p.test())
	}
	if p.accept(tAs) {
		target = p.target(p.test())
	} else if classes.length == 2 && p.looksBound(classes.last) {
		p.nodes[classes.first].next = 0
		target, classes.length = classes.last, 1
	}
	if p.nodes[target].kind != Name {
		target = 0 // Python 2 could also unpack the exception
	}
	if classes.length == 1 {
		return classes.first, target
	}
	return p.parent(Tuple, "", classes), target
}

// looksBound tells Python 2's "except A, e" from Python 3.14's "except A, B": only classes have names like KeyError.
func (p *parser) looksBound(r ref) bool {
	n := &p.nodes[r]
	name := strings.TrimLeft(n.text, "_")
	return n.kind == Tuple || n.kind == Name && (len(name) < 2 || !isUpper(name[0]))
}

func (p *parser) def(indent int, decorators list, async bool) {
	p.next()
	p.stmt(Def, false)
	p.emitAll(decorators)
	p.text(p.mangle(p.identifier()))
	p.typeParameters()
	p.expect('(')
	params, unpacked := p.parameters(')')
	p.expect(')')
	if p.accept(tArrow) {
		p.test()
	}
	if p.failed() {
		return
	}
	p.params(params.first, 0)
	outer := p.scope
	p.scope = scope{async: async}
	start, outerCounts := p.beginBody()
	for _, tuple := range unpacked {
		p.stmt(Assign, false)
		p.number(1)
		p.emit(tuple.target)
		p.emit(tuple.param)
	}
	p.block(indent)
	p.endBody(start, outerCounts, &p.scope)
	outer.imports = outer.imports || p.scope.imports
	p.scope = outer
}

func (p *parser) class(indent int, decorators list) {
	p.next()
	p.stmt(Class, false)
	p.emitAll(decorators)
	name := p.identifier()
	p.text(p.mangle(name))
	p.typeParameters()
	var bases list
	if p.accept('(') {
		p.arguments(&bases)
	}
	p.emitAll(bases)
	outer, outerPrivate := p.scope, p.private
	p.scope, p.private = scope{class: true}, "_"+strings.TrimLeft(name, "_")
	p.block(indent)
	var declared []Alias
	for _, name := range p.scope.globals {
		declared = append(declared, Alias{name, "global"})
	}
	for _, name := range p.scope.nonlocals {
		declared = append(declared, Alias{name, "nonlocal"})
	}
	p.aliases(declared)
	outer.imports = outer.imports || p.scope.imports
	p.scope, p.private = outer, outerPrivate
}

// typeParameters steps over [T: bound = default, *Ts, **P], none of which is evaluated with the definition.
func (p *parser) typeParameters() {
	if !p.accept('[') {
		return
	}
	for more := true; more; more = p.accept(',') && p.tok != ']' {
		_ = p.accept('*') || p.accept(tPower)
		p.identifier()
		if p.accept(':') {
			p.test()
		}
		if p.accept('=') {
			p.item()
		}
	}
	p.expect(']')
}

func (p *parser) identifier() string {
	name := p.word()
	p.expect(tName)
	return name
}

// mangle renames a private name as the compiler does within a class.
func (p *parser) mangle(name string) string {
	if len(name) < 3 || name[0] != '_' || name[1] != '_' {
		return name
	}
	if len(p.private) < 2 || len(p.private) > maxShort || strings.HasSuffix(name, "__") || strings.Contains(name, ".") {
		return name
	}
	return p.private + name
}
