package jsscan

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tdewolff/parse/v2/js"
)

// A walker finds the loads and calls in a part of one function.
type walker struct {
	*scanner
	in    *function
	guard Guard
	// leaves is shared by a function's walkers. It counts the statements so far that may have ended the function.
	leaves *int
}

func (w *walker) walk(node js.INode, guard *Guard) {
	if guard != nil {
		js.Walk(&walker{w.scanner, w.in, w.guard.and(*guard), w.leaves}, node)
	}
}

var (
	always    = &Guard{}
	sometimes = &Guard{Flags: Conditional}
)

func (w *walker) Exit(js.INode) {}

func (w *walker) Enter(node js.INode) js.IVisitor {
	if w.branches(node) || w.definition(node) {
		return nil
	}
	switch n := node.(type) {
	case *js.ImportStmt:
		w.load(Import, unquote(n.Module), Guard{})
	case *js.ExportStmt:
		if n.Module != nil {
			w.load(Import, unquote(n.Module), Guard{})
		} else if n.Default {
			w.call(n.Decl, Exported)
		}
	case *js.NewExpr:
		w.call(n.X, 0)
	case *js.CallExpr:
		w.callExpression(n)
	case *js.BinaryExpr:
		if n.Op == js.EqToken {
			w.assignment(n)
		}
	case *js.ReturnStmt:
		*w.leaves++
	}
	return w
}

// definition walks the code of a function apart from its surroundings.
func (w *walker) definition(node js.INode) bool {
	var body *js.BlockStmt
	switch n := node.(type) {
	case *js.FuncDecl:
		body = &n.Body
	case *js.ArrowFunc:
		body = &n.Body
	case *js.MethodDecl:
		body = &n.Body
	case *js.Field:
		w.walk(n.Init, &Guard{Flags: Uncalled})
		return true
	default:
		return false
	}
	js.Walk(&walker{scanner: w.scanner, in: w.function(body), leaves: new(int)}, body)
	return true
}

// branches walks a node whose parts do not all run.
func (w *walker) branches(node js.INode) bool {
	switch n := node.(type) {
	case *js.BlockStmt:
		before, guard := *w.leaves, always
		for _, statement := range n.List {
			w.walk(statement, guard)
			if *w.leaves > before {
				guard = sometimes
			}
		}
	case *js.IfStmt:
		w.module.Insists = w.module.Insists || w.in.entry.Flags == 0 && w.testsResult(n.Cond, newSteps()) && (throws(n.Body) || throws(n.Else))
		w.choice(n.Cond, n.Body, n.Else)
	case *js.CondExpr:
		w.choice(n.Cond, n.X, n.Y)
	case *js.BinaryExpr:
		switch n.Op {
		case js.AndToken, js.AndEqToken:
			w.choice(n.X, n.Y, nil)
		case js.OrToken, js.OrEqToken, js.NullishToken, js.NullishEqToken:
			w.choice(n.X, nil, n.Y)
		default:
			return false
		}
	case *js.SwitchStmt:
		w.walk(n.Init, always)
		for i := range n.List {
			w.walk(&n.List[i], sometimes)
		}
	case *js.ForStmt:
		w.loop(n.Init, n.Body)
	case *js.ForInStmt:
		w.loop(n.Value, n.Body)
	case *js.ForOfStmt:
		w.loop(n.Value, n.Body)
	case *js.WhileStmt:
		w.loop(n.Cond, n.Body)
	case *js.DoWhileStmt:
		w.loop(n.Cond, n.Body)
	case *js.LabelledStmt:
		w.loop(nil, n.Value) // a break may leave it
	case *js.TryStmt:
		w.try(n)
	case *js.CallExpr:
		return w.promiseHandler(n)
	default:
		return false
	}
	return true
}

func (w *walker) choice(test js.IExpr, then, otherwise js.INode) {
	w.walk(test, always)
	holds, fails := w.arms(test, newSteps())
	w.walk(then, holds)
	w.walk(otherwise, fails)
}

func (w *walker) loop(head js.IExpr, body js.IStmt) {
	w.walk(head, always)
	w.walk(body, sometimes)
}

func (w *walker) try(n *js.TryStmt) {
	w.walk(n.Body, w.under(n.Catch))
	if n.Catch != nil {
		w.walk(n.Catch, sometimes)
	}
	if n.Finally != nil {
		w.walk(n.Finally, always)
	}
}

// promiseHandler walks promise.catch(handler).
func (w *walker) promiseHandler(n *js.CallExpr) bool {
	dot, ok := n.X.(*js.DotExpr)
	if !ok || member(dot) != "catch" || len(n.Args.List) != 1 {
		return false
	}
	guard := &Guard{Flags: Tried}
	if handler := w.body(n.Args.List[0].Value); handler != nil {
		guard = w.under(handler)
	}
	w.walk(dot.X, guard)
	w.walk(&n.Args, always)
	return true
}

// under returns the guard that a handler gives. One that always throws again, or exits, gives none.
func (w *walker) under(handler *js.BlockStmt) *Guard {
	if handler == nil {
		return always
	}
	for _, statement := range handler.List[:min(len(handler.List), maxDepth)] {
		switch n := statement.(type) {
		case *js.ThrowStmt:
			return always
		case *js.VarDecl:
		case *js.IfStmt:
			if n.Else != nil || !throws(n.Body) {
				return &Guard{Flags: Tried}
			}
		case *js.ExprStmt:
			if exit, ok := n.Value.(*js.CallExpr); ok && w.origin(exit.X, newSteps()) == "process.exit" {
				return always
			}
		default:
			return &Guard{Flags: Tried}
		}
	}
	return &Guard{Flags: Tried}
}

// testsResult tells whether a test asks if a variable has been given the result of a call.
func (w *walker) testsResult(test js.IExpr, left *steps) bool {
	if left.spent() {
		return false
	}
	switch n := test.(type) {
	case *js.UnaryExpr:
		return w.testsResult(n.X, left)
	case *js.BinaryExpr:
		return w.testsResult(n.X, left)
	case *js.Var:
		values := w.values[declared(n)]
		return slices.ContainsFunc(values[:min(len(values), maxDepth)], func(value js.IExpr) bool {
			_, isCall := value.(*js.CallExpr)
			return isCall
		})
	}
	return false
}

func throws(statement js.IStmt) bool {
	if block, ok := statement.(*js.BlockStmt); ok && len(block.List) > 0 {
		statement = block.List[len(block.List)-1]
	}
	_, ok := statement.(*js.ThrowStmt)
	return ok
}

var (
	addonHelper = regexp.MustCompile(`^(bindings|node-gyp-build(-optional-packages)?|pkg-prebuilds(/bindings)?|require[.-]addon|process\.dlopen)$`)
	hookCall    = regexp.MustCompile(`^module\.(Module\.)?(register(Hooks)?|_initPaths|(globalPaths|paths)\.(push|unshift))$|^require\.main\.paths\.`)
	hookMembers = []string{"_resolveFilename", "_findPath", "_nodeModulePaths"}
)

func (w *walker) callExpression(n *js.CallExpr) {
	first := func() string {
		if len(n.Args.List) == 0 {
			return Any
		}
		return w.text(n.Args.List[0].Value, newSteps())
	}
	switch callee := w.origin(n.X, newSteps()); {
	case callee == "require" || callee == "module.require":
		w.load(Require, first(), Guard{})
	case callee == "import":
		w.load(Import, first(), Guard{})
	case addonHelper.MatchString(callee):
		w.load(Addon, first(), Guard{})
	case hookCall.MatchString(callee):
		w.module.Hooks = true
	case callee == "child_process.execSync" || callee == "child_process.execFileSync":
		w.spawn(first(), Guard{})
	case callee == "child_process.spawn" || callee == "child_process.spawnSync" || callee == "child_process.exec" || callee == "child_process.execFile":
		w.spawn(first(), Guard{Flags: Tried}) // the error goes to a listener or a callback
	}

	method := ""
	if dot, ok := n.X.(*js.DotExpr); ok {
		method = member(dot)
		if method == "call" || method == "apply" {
			w.call(dot.X, 0)
		}
	}
	w.call(n.X, 0)
	if method != "on" && method != "once" { // the event may never come
		for _, arg := range n.Args.List {
			w.call(arg.Value, Handed)
		}
	}
}

func (w *walker) assignment(n *js.BinaryExpr) {
	target := n.X
	if index, ok := target.(*js.IndexExpr); ok {
		target = index.X
	}
	dot, ok := target.(*js.DotExpr)
	switch {
	case !ok:
	case w.origin(n.X, newSteps()) == "module.exports":
		w.call(n.Y, Exported)
	case member(dot) == "extensions" || member(dot) == "_load" || member(dot) == "_extensions": // also the names of other things
		owner := w.origin(dot.X, newSteps())
		w.module.Hooks = w.module.Hooks || owner == "require" || strings.HasPrefix(owner, "module") && owner != "module.exports"
	case slices.Contains(hookMembers, member(dot)):
		w.module.Hooks = true
	}
}

func (w *walker) call(callee js.IExpr, flags Flags) {
	if body := w.body(callee); body != nil {
		w.in.calls = append(w.in.calls, call{w.function(body), w.guard.and(Guard{Flags: flags})})
	}
}

// spawn keeps the program of a command line that is no more than a program and its arguments.
func (w *walker) spawn(line string, guard Guard) {
	program, _, _ := strings.Cut(strings.TrimSpace(line), " ")
	if plainName.MatchString(program) && !strings.ContainsAny(line, "|;&") && !strings.HasPrefix(program, ".") && !strings.Contains(program, Any) {
		w.load(Spawn, program, guard)
	}
}

func (w *walker) load(kind Kind, name string, guard Guard) {
	if !plainName.MatchString(name) {
		name = Any
	}
	w.sites = append(w.sites, site{Load{kind, name, w.guard.and(guard)}, w.in})
}
