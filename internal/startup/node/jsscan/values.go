package jsscan

import (
	"path"
	"strings"

	"github.com/tdewolff/parse/v2/js"
)

// A collector notes what each variable is given, before anything is followed.
type collector struct{ *scanner }

func (c *collector) Exit(js.INode) { c.depth-- }

func (c *collector) Enter(node js.INode) js.IVisitor {
	if c.depth > maxDepth {
		c.tooDeep = true
		return nil
	}
	c.depth++
	switch n := node.(type) {
	case *js.BindingElement:
		c.assign(n.Binding, n.Default)
	case *js.BinaryExpr:
		switch n.Op {
		case js.EqToken:
			c.assign(n.X, n.Y)
		case js.AddEqToken:
			c.assign(n.X, n)
		}
	case *js.FuncDecl:
		if n.Name != nil {
			c.assign(n.Name, n)
		}
	case *js.ClassDecl:
		if n.Name != nil {
			c.assign(n.Name, n)
		}
	case *js.ImportStmt:
		module := strings.TrimPrefix(unquote(n.Module), "node:")
		c.origins[string(n.Default)] = module
		for _, alias := range n.List {
			member := alias.Name
			if member == nil {
				member = alias.Binding
			}
			c.origins[string(alias.Binding)] = strings.TrimSuffix(module+"."+string(member), ".*")
		}
	}
	return c
}

func (c *collector) assign(target js.INode, value js.IExpr) {
	if value == nil {
		return
	}
	switch t := target.(type) {
	case *js.Var:
		c.values[declared(t)] = append(c.values[declared(t)], value)
	case *js.BindingObject:
		for _, item := range t.List {
			if item.Key != nil && item.Key.Computed == nil {
				c.assign(item.Value.Binding, &js.DotExpr{X: value, Y: &item.Key.Literal})
			}
		}
	}
}

func declared(v *js.Var) *js.Var {
	for v.Link != nil {
		v = v.Link
	}
	return v
}

func unquote(literal []byte) string { return strings.Trim(string(literal), "\"'`") }

// steps bounds the work of one evaluation, since variables can refer to each other.
type steps int

func newSteps() *steps {
	left := steps(64)
	return &left
}

func (left *steps) spent() bool {
	*left--
	return *left < 0
}

// value sees through brackets, and through variables that are given only one value.
func (s *scanner) value(e js.IExpr, left *steps) js.IExpr {
	for !left.spent() {
		switch n := e.(type) {
		case *js.GroupExpr:
			e = n.X
		case *js.CommaExpr:
			e = n.List[len(n.List)-1]
		case *js.Var:
			values := s.values[declared(n)]
			if len(values) != 1 || declared(n).Decl == js.ArgumentDecl {
				return e
			}
			e = values[0]
		default:
			return e
		}
	}
	return nil
}

func member(dot *js.DotExpr) string {
	switch name := dot.Y.(type) {
	case *js.LiteralExpr:
		return string(name.Data)
	case js.LiteralExpr:
		return string(name.Data)
	}
	return ""
}

// origin spells where a value comes from, as "path.join", "process.platform" or "require", or returns "".
func (s *scanner) origin(e js.IExpr, left *steps) string {
	if v, ok := e.(*js.Var); ok && string(v.Name()) == "__require" {
		return "require" // esbuild's stand-in
	}
	switch n := s.value(e, left).(type) {
	case *js.Var:
		if declared(n).Decl != js.NoDecl {
			return ""
		} else if module, ok := s.origins[string(n.Name())]; ok {
			return module
		}
		return string(n.Name())
	case *js.LiteralExpr:
		if n.TokenType == js.ImportToken {
			return "import"
		}
	case *js.DotExpr:
		if owner := s.origin(n.X, left); owner != "" {
			return strings.TrimSuffix(owner+"."+member(n), ".default")
		}
	case *js.CallExpr:
		switch callee := s.origin(n.X, left); {
		case callee == "module.createRequire":
			return "require"
		case callee == "os.platform":
			return "process.platform"
		case len(n.Args.List) == 0:
		case callee == "require":
			return strings.TrimPrefix(s.text(n.Args.List[0].Value, left), "node:")
		case isInterop(n.X):
			return s.origin(n.Args.List[0].Value, left)
		}
	}
	return ""
}

// isInterop recognises what TypeScript, Babel and esbuild wrap around a require.
func isInterop(callee js.IExpr) bool {
	v, ok := callee.(*js.Var)
	return ok && (strings.HasPrefix(string(v.Name()), "__import") || strings.HasPrefix(string(v.Name()), "_interop") || string(v.Name()) == "__toESM")
}

// text evaluates a string, with the file's own folder as ".".
func (s *scanner) text(e js.IExpr, left *steps) string {
	if v, ok := e.(*js.Var); ok && string(v.Name()) == "__dirname" {
		return "."
	}
	switch n := s.value(e, left).(type) {
	case *js.LiteralExpr:
		if n.TokenType == js.StringToken && len(n.Data) < maxDepth {
			return unquote(n.Data)
		}
	case *js.BinaryExpr:
		if n.Op == js.AddToken {
			return s.text(n.X, left) + s.text(n.Y, left)
		}
	case *js.TemplateExpr:
		return s.template(n, left)
	case *js.CallExpr:
		if callee := s.origin(n.X, left); (callee == "path.join" || callee == "path.resolve") && len(n.Args.List) > 0 && len(n.Args.List) < int(*left) {
			return s.joined(n.Args.List, callee == "path.resolve", left)
		}
	}
	return Any
}

func (s *scanner) template(n *js.TemplateExpr, left *steps) string {
	if n.Tag != nil || len(n.List) > int(*left) || len(n.Tail) > maxDepth {
		return Any
	}
	var text strings.Builder
	for _, part := range n.List {
		text.Write(part.Value[1:min(len(part.Value)-len("${"), maxDepth)])
		text.WriteString(s.text(part.Expr, left))
	}
	return text.String() + string(n.Tail[1:len(n.Tail)-1])
}

func (s *scanner) joined(args []js.Arg, fromWorkDir bool, left *steps) string {
	var parts []string
	for _, arg := range args {
		parts = append(parts, s.text(arg.Value, left))
	}
	whole := strings.Join(parts, "/")
	first, isVariable := args[0].Value.(*js.Var)
	switch {
	case strings.Contains(whole, Any):
		return whole
	case isVariable && string(first.Name()) == "__dirname":
		return "./" + path.Clean(whole)
	case fromWorkDir && !path.IsAbs(whole):
		return Any + "/" + whole
	}
	return whole
}

// body returns the code that calling a value runs, if that is one of the file's own functions or classes.
func (s *scanner) body(e js.IExpr) *js.BlockStmt {
	switch n := s.value(e, newSteps()).(type) {
	case *js.FuncDecl:
		return &n.Body
	case *js.ArrowFunc:
		return &n.Body
	case *js.ClassDecl:
		for _, element := range n.List[:min(len(n.List), maxDepth)] {
			if element.Method != nil && string(element.Method.Name.Literal.Data) == "constructor" {
				return &element.Method.Body
			}
		}
	}
	return nil
}

// arms returns the guards of what runs when a test holds and when it does not. One that never runs is nil.
func (s *scanner) arms(test js.IExpr, left *steps) (then, otherwise *Guard) {
	switch n := s.value(test, left).(type) {
	case *js.UnaryExpr:
		if n.Op == js.NotToken {
			otherwise, then = s.arms(n.X, left)
			return then, otherwise
		}
	case *js.BinaryExpr:
		switch n.Op {
		case js.EqEqToken, js.EqEqEqToken:
			return s.equality(n.X, n.Y)
		case js.NotEqToken, js.NotEqEqToken:
			otherwise, then = s.equality(n.X, n.Y)
			return then, otherwise
		}
	}
	return &Guard{Flags: Conditional}, &Guard{Flags: Conditional}
}

func (s *scanner) equality(x, y js.IExpr) (equal, unequal *Guard) {
	for _, sides := range [][2]js.IExpr{{x, y}, {y, x}} {
		switch subject, value := s.origin(sides[0], newSteps()), s.text(sides[1], newSteps()); {
		case subject == "require.main" && s.origin(sides[1], newSteps()) == "module":
			return &Guard{When: "main"}, &Guard{When: "!main"}
		case strings.Contains(value, Any):
		case subject == "process.platform" && value == "linux":
			return &Guard{}, nil
		case subject == "process.platform":
			return nil, &Guard{}
		case subject == "process.env.NODE_ENV":
			return &Guard{When: "NODE_ENV=" + value}, &Guard{When: "!NODE_ENV=" + value}
		}
	}
	return &Guard{Flags: Conditional}, &Guard{Flags: Conditional}
}
