package pyast

import (
	"encoding/binary"
	"slices"
	"strings"
)

// A summary is a tag, a string table (the count, each length, the bytes) and a body.
// A body is the number of its statements and of its expressions, by which the decoder allocates, and a block.
// A statement or an expression is its kind and then its fields in the source's order; numbers are varints.
// A function holds its body with a length, so that the decoder can step over it.
const (
	tagSource     = 'S'
	tagIncomplete = 'I'
	tagBytecode   = 'B'

	endMark = 0xff // ends a block, or a list whose length is not known at its start

	absent    ExprKind = 0x7e // a nil expression
	parameter ExprKind = 0x7f // a node for a parameter, with its default as the item

	modifier = 0x80 // on a statement's kind: lazy or async

	isAsync     = 1
	isGenerator = 2
	hasImports  = 4

	maxDepth = 2000 // of a tree; chains of operators and of elif nest without brackets or indentation
)

// A layout says what follows an expression's kind.
type layout struct {
	text     bool
	items    uint8 // the least number of items
	variadic bool  // the number of items is written
}

var layouts = [256]layout{
	Unknown: {variadic: true}, Str: {text: true}, Bytes: {text: true}, Name: {text: true},
	Attribute: {text: true, items: 1}, Subscript: {items: 2}, Slice: {items: 3}, Call: {items: 1, variadic: true},
	Keyword: {text: true, items: 1}, Star: {items: 1}, DoubleStar: {items: 1},
	Tuple: {variadic: true}, List: {variadic: true}, Set: {variadic: true}, Dict: {variadic: true}, Format: {variadic: true},
	Binary: {text: true, items: 2}, Unary: {text: true, items: 1}, Not: {items: 1}, And: {items: 2}, Or: {items: 2},
	Compare: {text: true, items: 2}, IfElse: {items: 3}, Walrus: {text: true, items: 1},
	Await: {items: 1}, Yield: {items: 1}, YieldFrom: {items: 1},
	Comprehension: {text: true, items: 2, variadic: true}, ForClause: {items: 2, variadic: true},
}

// A ref is the index of a node, and 0 is none.
type ref int32

// A node is an expression of the statement being parsed.
type node struct {
	kind        ExprKind
	raw         bool // a raw string
	generator   bool // a lambda that yields
	param       ParamKind
	first, next ref
	value       int64
	text        string
}

type counts struct{ stmts, exprs int }

// An encoder writes one summary.
type encoder struct {
	nodes      []node
	out        []byte
	index      map[string]int
	strings    []string
	body       counts // of the innermost body
	written    int    // statements and expressions in all
	incomplete bool
}

func (e *encoder) byte(b byte)  { e.out = append(e.out, b) }
func (e *encoder) number(n int) { e.out = binary.AppendUvarint(e.out, uint64(n)) }

func (e *encoder) text(s string) {
	i, ok := e.index[s]
	if !ok {
		i = len(e.strings)
		e.index[s], e.strings = i, append(e.strings, s)
	}
	e.number(i)
}

func (e *encoder) texts(list []string) {
	e.number(len(list))
	for _, s := range list {
		e.text(s)
	}
}

func (e *encoder) aliases(list []Alias) {
	e.number(len(list))
	for _, alias := range list {
		e.text(alias.Name)
		e.text(alias.As)
	}
}

func (e *encoder) stmt(kind StmtKind, modified bool) {
	e.body.stmts++
	e.written++
	if modified {
		kind |= modifier
	}
	e.byte(byte(kind))
}

func (e *encoder) unknown() { e.out = append(e.out, byte(Unknown), 0) }

func (e *encoder) length(first ref) (n int) {
	for ; first != 0; first = e.nodes[first].next {
		n++
	}
	return n
}

func (e *encoder) expr(r ref, at usage, depth int) {
	if r == 0 {
		e.byte(byte(absent))
		return
	}
	e.body.exprs++
	e.written++
	n := &e.nodes[r]
	switch n.kind {
	case Name:
		e.byte(byte(Name))
		e.text(n.text)
		return
	case Int:
		e.out = binary.AppendVarint(append(e.out, byte(Int)), n.value)
		return
	case Str, Bytes:
		text, keep := screen(n.text, n.raw, at)
		if !keep {
			e.byte(byte(Hidden))
			return
		}
		e.byte(byte(n.kind))
		e.text(text)
		return
	case Lambda:
		e.lambda(n, depth)
		return
	}
	if depth >= maxDepth && n.first != 0 && n.kind != ForClause {
		e.incomplete = true
		e.unknown()
		return
	}
	e.byte(byte(n.kind))
	shape := layouts[n.kind]
	if shape.text {
		e.text(n.text)
	}
	if shape.variadic {
		e.number(e.length(n.first))
	}
	var previous ref
	for i, item := 0, n.first; item != 0; i, previous, item = i+1, item, e.nodes[item].next {
		e.expr(item, e.usageOf(n, i, previous, item, at), depth+1)
	}
}

// usageOf says how the strings in the i-th item of a parent are used.
func (e *encoder) usageOf(parent *node, i int, previous, item ref, at usage) usage {
	before := &e.nodes[previous]
	switch parent.kind {
	case Attribute:
		return at&secret | when(parent.text == "split", split)
	case Subscript:
		return when(i == 0, at&secret)
	case Call:
		// In get("DB_PASSWORD", "hunter2") the name tells what its default is.
		isDefault := i == 2 && before.kind == Str && isVariableName(before.text) && isSecretName(before.text)
		return at&secret | argument | when(isDefault, secret)
	case Keyword, Walrus:
		return at | when(isSecretName(parent.text), secret)
	case Compare:
		return when(i == 1 && e.namesSecret(previous), secret)
	case Dict:
		if i%2 == 0 {
			return 0
		}
		// A list under such a key is rather the names that a module called "token" exports.
		kind := e.nodes[item].kind
		return at&secret | when(kind != List && kind != Tuple && before.kind == Str && isSecretName(before.text), secret)
	case List, Tuple:
		followsOption := before.kind == Str && strings.HasPrefix(before.text, "--") && isSecretName(before.text)
		return at&secret | when(followsOption, secret)
	}
	return at
}

// namesSecret reports whether a target is called something like password.
func (e *encoder) namesSecret(target ref) bool {
	switch n := &e.nodes[target]; n.kind {
	case Name, Attribute:
		return isSecretName(n.text)
	case Subscript:
		key := &e.nodes[e.nodes[n.first].next]
		return key.kind == Str && isSecretName(key.text)
	case Tuple, List:
		for item := n.first; item != 0; item = e.nodes[item].next {
			if e.namesSecret(item) {
				return true
			}
		}
	}
	return false
}

func (e *encoder) params(first ref, depth int) {
	e.number(e.length(first))
	for ; first != 0; first = e.nodes[first].next {
		n := &e.nodes[first]
		e.text(n.text)
		e.byte(byte(n.param))
		e.expr(n.first, when(n.first != 0 && isSecretName(n.text), secret), depth+1)
	}
}

// lambda writes a node whose first item is the result, and whose others are the parameters.
func (e *encoder) lambda(n *node, depth int) {
	e.byte(byte(Lambda))
	e.text("<lambda>")
	e.params(e.nodes[n.first].next, depth)
	start, outer := e.beginBody()
	e.stmt(Return, false)
	e.expr(n.first, 0, depth+1)
	e.byte(endMark)
	e.endBody(start, outer, &scope{generator: n.generator})
}

func (e *encoder) beginBody() (start int, outer counts) {
	outer, e.body = e.body, counts{}
	return len(e.out), outer
}

// endBody puts the length and counts before a function's block, and what its scope turned out to hold after it.
func (e *encoder) endBody(start int, outer counts, s *scope) {
	var a, b [3 * binary.MaxVarintLen64]byte
	sizes := e.body.append(a[:0])
	header := append(binary.AppendUvarint(b[:0], uint64(len(sizes)+len(e.out)-start)), sizes...)
	e.out, e.body = slices.Insert(e.out, start, header...), outer
	e.byte(when[byte](s.async, isAsync) | when[byte](s.generator, isGenerator) | when[byte](s.imports, hasImports))
	e.texts(s.globals)
	e.texts(s.nonlocals)
}

func (c counts) append(out []byte) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(out, uint64(c.stmts)), uint64(c.exprs))
}

// finish returns the summary whose block has been written.
func (e *encoder) finish(tag byte) []byte {
	size := len(e.out) + 16
	for _, s := range e.strings {
		size += len(s) + 1 + min(len(s)>>7, 1)
	}
	summary := binary.AppendUvarint(append(make([]byte, 0, size), tag), uint64(len(e.strings)))
	for _, s := range e.strings {
		summary = binary.AppendUvarint(summary, uint64(len(s)))
	}
	for _, s := range e.strings {
		summary = append(summary, s...)
	}
	return append(e.body.append(summary), e.out...)
}

// when returns the flags if the condition holds, and else none.
func when[T ~uint8](condition bool, flags T) T {
	if condition {
		return flags
	}
	return 0
}
