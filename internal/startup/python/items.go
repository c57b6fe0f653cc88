package python

import "slices"

// A slice holds a start, a stop and a step.
type slice [3]value

func (slice) builtin() string { return "slice" }

// within returns the range of a sequence that a slice without a step picks.
func (s slice) within(length int) (from, to int, ok bool) {
	bounds := [2]int{0, length}
	for i, bound := range s[:2] {
		at, isInteger := bound.(integer)
		switch {
		case bound == none:
		case !isInteger:
			return 0, 0, false
		case at < 0:
			bounds[i] = max(length+int(at), 0)
		default:
			bounds[i] = min(int(at), length)
		}
	}
	return bounds[0], max(bounds[0], bounds[1]), s[2] == none
}

func (in *Interpreter) item(container, key value) value {
	if in.run.ended {
		return nil
	}
	if e, ok := container.(*either); ok {
		return in.each(e, func(one value) value { return in.item(one, key) })
	}
	if e, ok := key.(*either); ok {
		return in.each(e, func(one value) value { return in.item(container, one) })
	}
	if method, ok := overload(container, "getitem"); ok {
		return in.call(method, positional(container, key))
	}
	return in.builtinItem(container, key)
}

func (in *Interpreter) builtinItem(container, key value) value {
	switch inner := payload(container).(type) {
	case *dict:
		found := inner.lookUp(key)
		if method, ok := overload(container, "missing"); ok && isBound(found) == no {
			return in.call(method, positional(container, key))
		}
		return in.expect(found, lookupError, "KeyError")
	case *tuple:
		return in.sequenceItem(inner, key, func(part *tuple) value { return part })
	case *list:
		return in.sequenceItem(inner.content(), key, func(part *tuple) value { return in.newList(part) })
	case str:
		if !inner.isKnown() {
			return unknownText
		}
		return in.sequenceItem(in.itemsOf(inner), key, func(part *tuple) value { return in.joinTexts("", part) })
	case *class:
		if inner.isEnum() {
			return in.item(bound(inner.attributes.get("__members__")), key)
		}
		if inner.metaclass == nil || inner.metaclass.lookUp("__getitem__") == unbound {
			return inner // a generic class stands for each of its kinds
		}
	}
	in.run.mayRaise |= lookupError
	return nil
}

// expect returns what a lookup found, and raises where it found nothing.
func (in *Interpreter) expect(found value, kind errorKinds, className string) value {
	switch isBound(found) {
	case no:
		return in.raiseBuiltin(className)
	case maybe:
		in.run.mayRaise |= kind
		return bound(found)
	}
	return found
}

func (in *Interpreter) sequenceItem(all *tuple, key value, wrap func(*tuple) value) value {
	switch key := asInteger(key).(type) {
	case integer:
		at := int(key)
		if at < 0 && all.isExact() {
			at += len(all.items)
		}
		if at >= 0 && at < len(all.sure()) {
			return all.items[at]
		}
		if all.isExact() {
			return in.raiseBuiltin("IndexError")
		}
	case slice:
		from, to, ok := key.within(len(all.items))
		switch {
		case key == slice{none, none, none}:
			return wrap(all)
		case key == slice{none, none, integer(-1)}:
			return wrap(reversed(all))
		case ok && all.isExact():
			return wrap(tupleOf(all.items[from:to:to]...))
		}
		return wrap(unknownItems)
	}
	in.run.mayRaise |= lookupError
	return nil
}

func reversed(all *tuple) *tuple {
	items := slices.Clone(all.items)
	slices.Reverse(items)
	return all.inOtherOrder(items)
}

// inOtherOrder returns a tuple's items in another order, in which it is no longer known which are sure.
func (t *tuple) inOtherOrder(items []value) *tuple {
	return &tuple{items: items, unsure: min(t.unsure, 1) * len(items), open: t.open}
}

// setItem also deletes, by setting [unbound].
func (in *Interpreter) setItem(container, key, v value) {
	if in.run.ended {
		return
	}
	if e, ok := container.(*either); ok {
		in.each(e, func(one value) value { in.setItem(one, key, v); return nil })
	} else if method, ok := overload(container, "setitem"); ok && v != unbound {
		in.call(method, positional(container, key, v))
	} else if method, ok := overload(container, "delitem"); ok && v == unbound {
		in.call(method, positional(container, key))
	} else {
		in.setBuiltinItem(container, key, v)
	}
}

func (in *Interpreter) setBuiltinItem(container, key, v value) {
	switch container := payload(container).(type) {
	case *dict:
		if container == in.modules {
			in.setModule(key, v)
		} else if e, ok := key.(*either); ok {
			in.each(e, func(one value) value { in.store(container, one, v); return nil })
		} else {
			in.store(container, key, v)
		}
	case *list:
		old, replacement := container.content(), tupleOf(v)
		bounds, isSlice := key.(slice)
		if at, ok := key.(integer); ok {
			bounds = slice{at, at + 1, none}
			if at == -1 {
				bounds[1] = none
			}
		}
		if v == unbound {
			replacement = tupleOf()
		} else if isSlice {
			replacement = in.itemsOf(v)
		}
		in.setContent(container, old.replacing(bounds, replacement))
	}
}

func (t *tuple) replacing(bounds slice, with *tuple) *tuple {
	from, to, ok := bounds.within(len(t.items))
	if !ok {
		return joinContents(t.plus(with).plus(unknownItems), tupleOf())
	}
	tail := &tuple{items: t.items[to:], unsure: min(t.unsure, len(t.items)-to), open: t.open && (to < len(t.items) || bounds[1] != none)}
	return (&tuple{items: t.items[:from:from], unsure: max(from-len(t.sure()), 0)}).plus(with).plus(tail)
}

func (in *Interpreter) newSet(items *tuple) *dict {
	set := &dict{born: in.clock, isSet: true}
	in.addAll(set, items)
	return set
}

func (in *Interpreter) addAll(set *dict, items *tuple) {
	in.Spend(len(items.items))
	set.open = set.open || items.open
	for i, item := range items.items {
		if i < len(items.sure()) {
			in.store(set, item, none)
		} else if isBound(set.lookUp(item)) != yes {
			in.store(set, item, mayBeUnbound)
		}
	}
}

func (in *Interpreter) operateOnSets(operator string, left *dict, right value) value {
	result := &dict{born: in.clock, isSet: left.isSet}
	in.update(result, left)
	switch operator {
	case "|":
		in.updateFrom(result, right)
	case "&", "-":
		for _, e := range result.entries {
			switch stays := in.contains(right, e.keyValue()); {
			case stays == maybe:
				in.set(&e.cell, mayBeUnbound)
			case stays != verdictOf(operator == "&"):
				in.set(&e.cell, unbound)
			}
		}
	default:
		return nil
	}
	return result
}

// updateFrom is dict.update and set.update.
func (in *Interpreter) updateFrom(d *dict, source value) {
	if e, ok := source.(*either); ok {
		in.each(e, func(one value) value { in.updateFrom(d, one); return nil })
		return
	}
	from, isDict := payload(source).(*dict)
	o, isObject := source.(*object)
	switch {
	case d.isSet:
		in.addAll(d, in.itemsOf(source))
	case isDict && !from.isSet:
		in.update(d, from)
	case isObject && o.class.lookUp("keys") != unbound:
		in.iterate(in.callMethod(o, "keys"), func(key value) { in.store(d, key, in.item(o, key)) })
	default:
		in.iterate(source, func(item value) {
			if pair := in.itemsOf(item); len(pair.sure()) == 2 {
				in.store(d, pair.items[0], pair.items[1])
			} else {
				d.open = true
			}
		})
	}
}
