package python

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/image/pyscan"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
	"github.com/imgcheck/imgcheck/internal/startup/state"
)

// A frame is a module's body or one call of a function.
type frame struct {
	module *module
	scope  map[string]value
	outer  *frame // where the function was defined

	result   value
	yielded  *[]value // set in a generator
	unsure   bool     // it may have returned already
	handling guard
	inClass  bool
}

// A jump is how a block ends, apart from by an error.
type jump uint8

const (
	onward jump = iota
	returned
	broke
	continued
)

const (
	maxIterations = 64
	// blocksPerLevel many open blocks count as one nested import, so that a chain of elifs cannot overflow the stack.
	blocksPerLevel = 100
	// definitionCost stands for the memory of a function, which is kept until its process is done.
	definitionCost = 50
)

// block runs statements until one jumps or raises.
func (in *Interpreter) block(f *frame, body []*pyscan.Statement) jump {
	in.openBlocks++
	defer func() { in.openBlocks-- }()
	for _, s := range body {
		if !in.Within(max(in.nesting, in.openBlocks/blocksPerLevel), f.module.path) {
			return returned
		}
		if j := in.statement(f, s); j != onward || in.raised != 0 {
			return j
		}
	}
	return onward
}

func (in *Interpreter) statement(f *frame, s *pyscan.Statement) jump {
	switch s.Kind {
	case pyscan.Import:
		for _, alias := range s.Names {
			name := in.absoluteName(f.module, alias.Name, 0)
			in.importModule(name)
			if in.raised != 0 {
				break
			}
			if alias.As != "" {
				f.scope[alias.As] = symbolOf(name)
			} else {
				f.scope[topLevel(alias.Name)] = symbolOf(topLevel(name))
			}
		}
	case pyscan.From:
		in.importFrom(f, s)
	case pyscan.If:
		return in.runIf(f, s)
	case pyscan.Try:
		return in.runTry(f, s)
	case pyscan.For:
		return in.runFor(f, s)
	case pyscan.Block:
		if s.Name == "class" {
			f = &frame{module: f.module, scope: map[string]value{}, outer: f, inClass: true}
		} else if f.module.mentions("setdlopenflags") {
			// Such a module's context manager is there to make the imports within it global.
			defer func(mode ldso.Mode) { in.dlopenMode = mode }(in.dlopenMode)
			in.dlopenMode |= ldso.Global
		}
		return in.block(f, s.Body)
	case pyscan.Def:
		fn := &function{def: s, frame: f}
		if f.inClass {
			fn.frame = f.outer
		}
		f.scope[s.Name] = value{kind: functionValue, function: fn}
		in.uncalled = append(in.uncalled, fn)
		in.Spend(definitionCost)
	case pyscan.Assign:
		if v := in.evaluate(f, s.Value); in.raised == 0 {
			in.assign(f, s.Target, v)
		}
	case pyscan.Evaluate:
		in.evaluate(f, s.Value)
	case pyscan.Return:
		f.result = in.evaluate(f, s.Value)
		return returned
	case pyscan.Raise:
		// A class is the first of the errors that a handler for it would take.
		failure := errorsCaught(s.Name) & -errorsCaught(s.Name)
		if s.Name == "" && f.handling != 0 {
			failure = f.handling
		} else {
			in.errorText = state.Unknown
		}
		in.raise(failure)
	case pyscan.Yield:
		if v := in.evaluate(f, s.Value); f.yielded != nil && len(*f.yielded) < maxIterations {
			*f.yielded, f.unsure = append(*f.yielded, v), f.unsure || in.local&conditional != 0
		}
	case pyscan.Break:
		return broke
	case pyscan.Continue:
		return continued
	}
	return onward
}

// raise starts an error on its way up. One that nothing catches counts only where a load has just failed, as in
// "if not loaded: raise". Any other is a fault of the Python code or of this model: go on, to find the native ones behind it.
func (in *Interpreter) raise(failure guard) {
	if in.guard().stops(failure) || in.blameSwallowed() {
		in.raised = failure
	}
}

func (in *Interpreter) assign(f *frame, target *pyscan.Expr, v value) {
	switch target.Kind {
	case pyscan.Name:
		f.scope[target.Text] = v
	case pyscan.List:
		for i, item := range target.Items {
			if v.kind == listValue && len(*v.items) == len(target.Items) {
				in.assign(f, item, (*v.items)[i])
			} else {
				in.assign(f, item, value{})
			}
		}
	case pyscan.Attribute:
		if in.evaluate(f, target).items != in.path.items {
			return
		}
		in.pathOpaque = in.pathOpaque || v.kind != listValue
		if v.kind == listValue {
			*in.path.items = slices.Clone(*v.items)
		}
	case pyscan.Slice, pyscan.Index:
		switch holder := in.evaluate(f, target.Items[0]); {
		case holder.items == in.path.items && v.kind == listValue:
			*in.path.items = append(slices.Clone(*v.items), *in.path.items...)
		case holder.items == in.path.items:
			in.pathOpaque = true
		case holder.kind == symbolValue && holder.text == "os.environ":
			in.setEnvironment(in.evaluate(f, target.Items[1]), v)
		case target.Items[0].Kind == pyscan.Name:
			f.scope[target.Items[0].Text] = value{}
		}
	}
}

func (in *Interpreter) runIf(f *frame, s *pyscan.Statement) jump {
	condition := in.evaluate(f, s.Value)
	if in.raised != 0 {
		return onward
	}
	if holds, known := condition.truth(); known && holds {
		return in.block(f, s.Body)
	} else if known {
		if condition.text == "TYPE_CHECKING" {
			f.module.typeOnly = appendImports(f.module.typeOnly, s.Body)
		}
		return in.block(f, s.Else)
	}
	// An arm that raises is a check that is expected to pass, so the other arm is the way on.
	if alwaysRaises(s.Body) {
		return in.block(f, s.Else)
	} else if alwaysRaises(s.Else) {
		return in.block(f, s.Body)
	}
	in.maybe(f, func() jump { return in.block(f, s.Body) })
	in.maybe(f, func() jump { return in.block(f, s.Else) })
	in.Spend(len(s.Body) * len(s.Else))
	for _, one := range s.Body {
		if one.Kind != pyscan.Import && one.Kind != pyscan.From || !in.Within(in.nesting, f.module.path) {
			continue
		}
		inBoth := slices.ContainsFunc(s.Else, func(other *pyscan.Statement) bool { return reflect.DeepEqual(one, other) })
		if inBoth && in.raised == 0 {
			in.statement(f, one)
		}
	}
	return onward
}

func appendImports(list, body []*pyscan.Statement) []*pyscan.Statement {
	for _, s := range body {
		if s.Kind == pyscan.From {
			list = append(list, s)
		}
		list = appendImports(appendImports(list, s.Body), s.Else)
	}
	return list
}

// maybe runs code that may or may not run. Whatever it assigns is unknown afterwards.
func (in *Interpreter) maybe(f *frame, run func() jump) {
	in.Spend(len(f.scope))
	before := maps.Clone(f.scope)
	var j jump
	in.guarded(conditional, func() { j = run() })
	for name, v := range f.scope {
		// What was unbound can only be used where it has been bound, as with an import inside an if.
		if old, bound := before[name]; bound && old != v || !bound && v.kind != symbolValue && v.kind != functionValue {
			f.scope[name] = value{}
		}
	}
	if j != onward {
		in.local |= conditional // what follows may be skipped; the function or loop restores this
		f.unsure = f.unsure || j == returned
	}
}

func alwaysRaises(body []*pyscan.Statement) bool {
	if len(body) == 0 {
		return false
	}
	last := body[len(body)-1]
	raises := last.Kind == pyscan.Raise || last.Kind == pyscan.If && alwaysRaises(last.Body) && alwaysRaises(last.Else)
	return raises && !mayJump(body[:len(body)-1])
}

// mayJump tells whether statements hold a way out of their block.
func mayJump(body []*pyscan.Statement) bool {
	return slices.ContainsFunc(body, func(s *pyscan.Statement) bool {
		switch s.Kind {
		case pyscan.Return, pyscan.Break, pyscan.Continue:
			return true
		case pyscan.Def:
			return false
		}
		return mayJump(s.Body) || mayJump(s.Else) || slices.ContainsFunc(s.Handlers, func(h pyscan.Handler) bool { return mayJump(h.Body) })
	})
}

func caughtBy(handler pyscan.Handler) guard {
	if len(handler.Catches) == 0 {
		return anyError
	}
	var caught guard
	for _, class := range handler.Catches {
		caught |= errorsCaught(class)
	}
	return caught
}

// asksForBuildFlag matches "try: __FLAG__; except NameError: __FLAG__ = False", where only a setup script defines the name.
func asksForBuildFlag(s *pyscan.Statement) bool {
	return len(s.Body) == 0 && len(s.Handlers) > 0 && slices.Equal(s.Handlers[0].Catches, []string{"NameError"}) &&
		!slices.ContainsFunc(s.Handlers[0].Body, func(inner *pyscan.Statement) bool {
			return inner.Kind != pyscan.Assign || !strings.HasPrefix(inner.Target.Text, "__")
		})
}

func (in *Interpreter) runTry(f *frame, s *pyscan.Statement) jump {
	var swallowed, taken guard
	for _, handler := range s.Handlers {
		if !alwaysRaises(handler.Body) {
			swallowed |= caughtBy(handler) &^ taken
		}
		taken |= caughtBy(handler)
	}
	outer := in.local
	in.local |= swallowed
	j := in.block(f, s.Body)
	in.local = outer | in.local&conditional

	if asksForBuildFlag(s) {
		j = in.block(f, s.Handlers[0].Body)
	} else if in.raised == 0 && j == onward {
		j = in.block(f, s.Else)
	} else if at := slices.IndexFunc(s.Handlers, func(h pyscan.Handler) bool { return caughtBy(h)&in.raised != 0 }); at >= 0 {
		f.handling, in.raised = in.raised, 0
		f.scope[cmp.Or(s.Handlers[at].As, "_")] = value{kind: errorValue, text: in.errorText}
		j = in.block(f, s.Handlers[at].Body)
		f.handling = 0
	}
	if in.raised == 0 && j == onward {
		j = in.block(f, s.Finally)
	}
	return j
}

func (in *Interpreter) runFor(f *frame, s *pyscan.Statement) jump {
	outer := in.local
	defer func() {
		if !f.unsure {
			in.local = outer
		}
	}()
	over := in.evaluate(f, s.Value)
	if over.kind != listValue || len(*over.items) > maxIterations {
		in.maybe(f, func() jump {
			in.assign(f, s.Target, value{})
			return in.block(f, s.Body)
		})
		return onward
	}
	for _, item := range slices.Clone(*over.items) {
		in.assign(f, s.Target, item)
		switch j := in.block(f, s.Body); {
		case j == broke || in.raised != 0:
			return onward
		case j == returned:
			return j
		}
	}
	return in.block(f, s.Else)
}
