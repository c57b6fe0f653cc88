package python

import (
	"strings"

	"github.com/imgcheck/imgcheck/internal/image/pyast"
)

// A loop is where break and continue go.
type loop struct{ end, turn target }

const (
	// maxTurns bounds a while loop and a range. Other sequences are as long as the source or the image makes them.
	maxTurns = 64
	// maxUnsureTurns bounds the turns after one that may have been the last.
	maxUnsureTurns = 16
)

// A generator is a call that has yet to run. It runs when it is iterated, with the loop's body in place of each yield.
type generator struct {
	run     func(yield func(value))
	started bool
}

func (*generator) builtin() string { return "generator" }

func (in *Interpreter) runGenerator(g *generator, yield func(value)) {
	if g.started {
		in.unknownTurns(yield)
		return
	}
	g.started = true
	g.run(yield)
}

// iterate calls body with each item.
func (in *Interpreter) iterate(v value, body func(value)) {
	switch v := v.(type) {
	case *generator:
		// The handlers inside a generator do not stand around the loop's body.
		run, blocks, frame, depth := in.run, in.run.blocks, in.run.frame, in.run.depth
		in.runGenerator(v, func(item value) {
			ownBlocks, ownFrame, ownDepth := run.blocks, run.frame, run.depth
			run.blocks, run.frame, run.depth = blocks, frame, depth
			body(item)
			run.blocks, run.frame, run.depth = ownBlocks, ownFrame, ownDepth
		})
		return
	case *object:
		if inner := in.iteratorOf(v); inner != value(v) {
			in.iterate(inner, body)
			return
		}
	}
	all, waiting, unsure := in.itemsOf(v), in.run.waiting, 0
	for i, item := range all.items {
		isSure := i < len(all.items)-all.unsure
		if !isSure || in.run.waiting > waiting {
			unsure++
		}
		switch {
		case in.run.ended:
			return
		case unsure > maxUnsureTurns:
			in.unknownTurns(body)
			return
		case isSure:
			body(item)
		default:
			in.perhaps(func() { body(item) })
		}
	}
	if all.open && !in.run.ended {
		in.unknownTurns(body)
	}
}

// unknownTurns stands for any number of turns with items that are not known.
func (in *Interpreter) unknownTurns(body func(value)) {
	in.merge(in.runArms([]func() value{func() value { body(nil); return nil }, func() value { return nil }}), true)
}

// iteratorOf returns what an instance's __iter__ gives.
func (in *Interpreter) iteratorOf(o *object) value {
	for _, name := range []string{"__iter__", "__aiter__"} {
		if _, defined := o.class.lookUp(name).(*function); defined {
			inner := in.callMethod(o, name)
			if _, custom := inner.(*object); custom {
				return nil
			}
			return inner
		}
	}
	return o.payload
}

var unknownItems = &tuple{open: true}

// itemsOf returns all that iterating a value gives.
func (in *Interpreter) itemsOf(v value) *tuple {
	switch v := v.(type) {
	case *tuple:
		return v
	case *list:
		return v.content()
	case *dict:
		return v.keys()
	case str:
		if v.isKnown() {
			return textsOf(strings.Split(string(v), ""))
		}
	case *either:
		all := in.itemsOf((*v)[0].value)
		for _, one := range (*v)[1:] {
			all = joinContents(all, in.itemsOf(one.value))
		}
		return all
	case *class:
		if members, ok := v.attributes.own("_members_").(*list); ok {
			return members.content()
		}
	case *object:
		return in.itemsOf(in.iteratorOf(v))
	case *generator:
		items := in.newList(tupleOf())
		in.iterate(v, func(item value) { in.set(&items.cell, listContent{items.content().plus(tupleOf(item))}) })
		return items.content()
	}
	return unknownItems
}

// looping runs the turns of a loop, and then its else clause unless it was left by break.
func (in *Interpreter) looping(f *frame, s *pyast.Stmt, turns func(l *loop, turn func())) {
	l, outer := &loop{end: in.newTarget()}, f.loop
	turns(l, func() {
		l.turn, f.loop = in.newTarget(), l
		in.runBlock(f, s.Body)
		f.loop = outer
		in.arrive(&l.turn, nil)
	})
	in.runBlock(f, s.Else)
	in.arrive(&l.end, nil)
}

func (in *Interpreter) runFor(f *frame, s *pyast.Stmt) {
	over := in.evaluate(f, s.Value)
	if in.run.ended {
		return
	}
	in.looping(f, s, func(_ *loop, turn func()) {
		in.iterate(over, func(item value) {
			in.assign(f, s.Exprs[0], item)
			turn()
		})
	})
}

func (in *Interpreter) runWhile(f *frame, s *pyast.Stmt) {
	in.looping(f, s, func(l *loop, turn func()) {
		waiting, discoveries := in.run.waiting, in.discoveries
		for count := 0; !in.run.ended; count++ {
			holds := in.truth(in.evaluate(f, s.Value))
			isIdle := count >= 2 && s.Value.Kind == pyast.True && in.discoveries == discoveries && in.run.mayRaise != 0
			switch {
			case holds == no || in.run.ended:
				return
			case holds == maybe || count == maxTurns || in.run.waiting > waiting || isIdle:
				in.unknownTurns(func(value) { turn() })
				if holds == yes && s.Value.Kind == pyast.True && in.run.waiting > waiting {
					in.run.ended = true // only a jump leaves this loop
				}
				return
			}
			turn()
		}
	})
}

func (in *Interpreter) comprehension(f *frame, e *pyast.Expr) value {
	inner := &frame{module: f.module, variables: in.newDict(), outer: f, def: f.def}
	first := in.evaluate(f, e.Items[1].Items[1])
	var loop func(clauses []*pyast.Expr, over value, yield func(value))
	loop = func(clauses []*pyast.Expr, over value, yield func(value)) {
		in.iterate(over, func(item value) {
			in.assign(inner, clauses[0].Items[0], item)
			holds := yes
			for _, condition := range clauses[0].Items[2:] {
				if holds != no {
					holds = both(holds, in.truth(in.evaluate(inner, condition)))
				}
			}
			in.decide(holds, func() {
				if len(clauses) > 1 {
					loop(clauses[1:], in.evaluate(inner, clauses[1].Items[1]), yield)
				} else if element := in.evaluate(inner, e.Items[0]); !in.run.ended {
					yield(element)
				}
			}, func() {})
		})
	}
	g := &generator{run: func(yield func(value)) { loop(e.Items[1:], first, yield) }}
	switch e.Text {
	case "list":
		return in.newList(in.itemsOf(g))
	case "set":
		return in.newSet(in.itemsOf(g))
	case "dict":
		d := in.newDict()
		in.updateFrom(d, g)
		return d
	}
	return g
}

// first returns the first item, or [unbound]. A generator runs only as far as that.
func (in *Interpreter) first(v value) value {
	found := in.newTarget()
	in.iterate(v, func(item value) { in.jump(&found, item) })
	return in.arrive(&found, unbound)
}
