package pyast

import (
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
)

var (
	stmtNames = strings.Fields("Invalid Evaluate Assign AugAssign AnnAssign Delete Import From If While For With Try Match Def Class Return Raise Assert Break Continue")
	exprNames = strings.Fields(`Unknown None True False Ellipsis Int Str Bytes Hidden Name Attribute Subscript Slice Call Keyword Star DoubleStar
		Tuple List Set Dict Format Binary Unary Not And Or Compare IfElse Lambda Walrus Await Yield YieldFrom Comprehension ForClause`)
)

// A dumper prints trees as testdata/dump.py does.
type dumper struct {
	words   []string
	likeAST bool // strings in hex, and keywords after the other arguments
}

// dump prints a module for people to read.
func dump(m *Module) string {
	var d dumper
	for _, s := range m.Body {
		d.stmt(s)
	}
	return strings.NewReplacer("( ", "(", " )", ")", "[ ]", "[]", "[ ", "[", " ]", "]").Replace(strings.Join(d.words, " "))
}

func (d *dumper) add(words ...string) { d.words = append(d.words, words...) }

func (d *dumper) flag(word string, on bool) {
	if on {
		d.add(word)
	}
}

func (d *dumper) name(text string) {
	if !all(text, func(c byte) bool { return c < 0x80 }) {
		text = "?" // Python normalizes these
	}
	d.add(strings.Fields(":" + text)...)
}

func each[T any](d *dumper, list []T, print func(T)) {
	d.add("[")
	for _, item := range list {
		print(item)
	}
	d.add("]")
}

func (d *dumper) stmt(s *Stmt) {
	d.add("(", stmtNames[s.Kind])
	d.flag("lazy", s.Lazy)
	d.flag("async", s.Async)
	fields := map[StmtKind]string{Evaluate: "v", Assign: "xv", AugAssign: "nxv", AnnAssign: "xv", Delete: "x", Import: "a", From: "nla",
		If: "vbe", While: "vbe", For: "xvbe", With: "cb", Try: "bcef", Match: "vc", Def: "dF", Class: "ndxba", Return: "v", Raise: "vx", Assert: "vx"}
	for _, field := range fields[s.Kind] {
		switch field {
		case 'n':
			d.name(s.Name)
		case 'l':
			d.add(strconv.Itoa(s.Level))
		case 'v':
			d.expr(s.Value)
		case 'x':
			each(d, d.ordered(s.Exprs), d.expr)
		case 'd':
			each(d, s.Decorators, d.expr)
		case 'a':
			each(d, s.Aliases, func(a Alias) { d.name(a.Name); d.name(a.As) })
		case 'b':
			each(d, s.Body, d.stmt)
		case 'e':
			each(d, s.Else, d.stmt)
		case 'f':
			each(d, s.Finally, d.stmt)
		case 'c':
			each(d, s.Clauses, d.clause)
		case 'F':
			d.function(s.Function)
		}
	}
	d.add(")")
}

func (d *dumper) clause(c Clause) {
	d.add("(")
	d.expr(c.Test)
	d.expr(c.Target)
	d.expr(c.Guard)
	each(d, c.Body, d.stmt)
	d.add(")")
}

func (d *dumper) function(f *Function) {
	d.add("(")
	d.name(f.Name)
	d.flag("async", f.Async)
	d.flag("generator", f.Generator)
	d.flag("imports", f.Imports)
	each(d, f.Params, func(p Param) {
		d.add("(")
		d.name(p.Name)
		d.add(strconv.Itoa(int(p.Kind)))
		d.expr(p.Default)
		d.add(")")
	})
	each(d, f.Globals, d.name)
	each(d, f.Nonlocals, d.name)
	each(d, f.Body(), d.stmt)
	d.add(")")
}

func (d *dumper) ordered(items []*Expr) []*Expr {
	isKeyword := func(e *Expr) bool { return e != nil && (e.Kind == Keyword || e.Kind == DoubleStar) }
	if !d.likeAST || !slices.ContainsFunc(items, isKeyword) {
		return items
	}
	keywords := slices.DeleteFunc(slices.Clone(items), func(e *Expr) bool { return !isKeyword(e) })
	return append(slices.DeleteFunc(slices.Clone(items), isKeyword), keywords...)
}

func (d *dumper) expr(e *Expr) {
	switch {
	case e == nil:
		d.add("nil")
	case e.Kind == Hidden:
		d.add("hidden")
	case (e.Kind == Str || e.Kind == Bytes) && d.likeAST:
		d.add("'" + hex.EncodeToString([]byte(e.Text)))
	case e.Kind == Str:
		d.add(strconv.Quote(e.Text))
	case e.Kind == Bytes:
		d.add("b" + strconv.Quote(e.Text))
	default:
		d.add("(", exprNames[e.Kind])
		switch {
		case e.Kind == Int:
			d.add(strconv.FormatInt(e.Int, 10))
		case e.Kind == Lambda:
			d.function(e.Function)
		case e.Text != "":
			d.name(e.Text)
		}
		items := e.Items
		if e.Kind == Call {
			items = d.ordered(items)
		}
		for _, item := range items {
			d.expr(item)
		}
		d.add(")")
	}
}
