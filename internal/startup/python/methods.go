package python

import "maps"

// on makes a method of a built-in class. It also serves the instances of a subclass.
func on[T value](run func(in *Interpreter, self T, args arguments) value) nativeFunc {
	return func(in *Interpreter, args arguments) value {
		if self, ok := payload(args.at(0)).(T); ok {
			return run(in, self, args.from(1))
		}
		return in.skip(args)
	}
}

func containerMethods() map[string]nativeFunc {
	return map[string]nativeFunc{
		"__len__":      builtinLength,
		"__iter__":     func(in *Interpreter, args arguments) value { return in.iterator(in.itemsOf(payload(args.at(0)))) },
		"__getitem__":  func(in *Interpreter, args arguments) value { return in.builtinItem(args.at(0), args.at(1)) },
		"__contains__": func(in *Interpreter, args arguments) value { return in.contains(plain(args.at(0)), args.at(1)).value() },
	}
}

// plain is [payload], but unknown for an instance that has none.
func plain(v value) value {
	if o, ok := v.(*object); ok {
		return o.payload
	}
	return v
}

func mutableMethods(own map[string]nativeFunc) map[string]nativeFunc {
	all := containerMethods()
	all["__setitem__"] = func(in *Interpreter, args arguments) value {
		in.setBuiltinItem(args.at(0), args.at(1), args.at(2))
		return none
	}
	all["__delitem__"] = func(in *Interpreter, args arguments) value {
		in.setBuiltinItem(args.at(0), args.at(1), unbound)
		return none
	}
	maps.Copy(all, own)
	return all
}

func sequenceMethods() map[string]nativeFunc {
	all := containerMethods()
	all["index"] = func(in *Interpreter, args arguments) value {
		if at, known := in.indexOf(in.itemsOf(plain(args.at(0))), args.at(1)); known && at >= 0 {
			return integer(at)
		} else if known {
			return in.raiseBuiltin("ValueError")
		}
		return in.skip(arguments{})
	}
	return all
}

// indexOf returns the place of the first item that equals a value, or -1.
func (in *Interpreter) indexOf(all *tuple, wanted value) (at int, known bool) {
	in.Spend(len(all.items) / 8)
	for i, item := range all.items {
		if same := in.equal(item, wanted); same != no {
			return i, same == yes && i < len(all.sure())
		}
	}
	return -1, !all.open
}

func listMethods() map[string]nativeFunc {
	changing := func(change func(in *Interpreter, old *tuple, args arguments) *tuple) nativeFunc {
		return on(func(in *Interpreter, l *list, args arguments) value {
			in.setContent(l, change(in, l.content(), args))
			return none
		})
	}
	return mutableMethods(map[string]nativeFunc{
		"index":    sequenceMethods()["index"],
		"copy":     on(func(in *Interpreter, l *list, _ arguments) value { return in.newList(l.content()) }),
		"__init__": changing(func(in *Interpreter, _ *tuple, args arguments) *tuple { return in.argumentItems(args) }),
		"append":   changing(func(_ *Interpreter, old *tuple, args arguments) *tuple { return old.plus(tupleOf(args.at(0))) }),
		"extend":   changing(func(in *Interpreter, old *tuple, args arguments) *tuple { return old.plus(in.itemsOf(args.at(0))) }),
		"clear":    changing(func(*Interpreter, *tuple, arguments) *tuple { return tupleOf() }),
		"reverse":  changing(func(_ *Interpreter, old *tuple, _ arguments) *tuple { return reversed(old) }),
		"sort": changing(func(in *Interpreter, old *tuple, args arguments) *tuple {
			return in.itemsOf(sorted(in, args.after(old)))
		}),
		"insert": changing(func(_ *Interpreter, old *tuple, args arguments) *tuple {
			at := args.at(0)
			if places, ok := at.(*either); ok { // one of them is nearer the truth than an unknown order
				at = (*places)[0].value
			}
			return old.replacing(slice{at, at, none}, tupleOf(args.at(1)))
		}),
		"remove": changing(func(in *Interpreter, old *tuple, args arguments) *tuple {
			if at, known := in.indexOf(old, args.at(0)); known && at >= 0 {
				return old.replacing(slice{integer(at), integer(at + 1), none}, tupleOf())
			} else if known {
				in.raiseBuiltin("ValueError")
				return old
			}
			return joinContents(old, tupleOf())
		}),
		"pop": on(func(in *Interpreter, l *list, args arguments) value {
			at := orElse(args.get(0, ""), integer(-1))
			item := in.builtinItem(l, at)
			if !in.run.ended {
				in.setBuiltinItem(l, at, unbound)
			}
			return item
		}),
	})
}

func newDictFrom(in *Interpreter, args arguments) value {
	d := in.newDict()
	updateDict(in, d, args)
	return d
}

func updateDict(in *Interpreter, d *dict, args arguments) value {
	for _, source := range args.positional {
		in.updateFrom(d, source)
	}
	for _, k := range args.keywords {
		in.store(d, str(k.name), k.value)
	}
	d.open = d.open || args.open || args.openNames
	return none
}

// lookUpKey is [dict.lookUp], also for a key with alternatives and for sys.modules.
func (in *Interpreter) lookUpKey(d *dict, key value) value {
	if e, ok := key.(*either); ok {
		return in.each(e, func(one value) value { return in.lookUpKey(d, one) })
	}
	found := d.lookUp(key)
	if m, ok := found.(*module); ok && d == in.modules && !m.isSure && m.event != nil {
		return &either{{m, []step{{event: m.event}}}, {value: unbound}}
	}
	return found
}

func keyedMethods(own map[string]nativeFunc) map[string]nativeFunc {
	all := mutableMethods(own)
	all["__init__"], all["update"] = on(updateDict), on(updateDict)
	all["copy"] = on(func(in *Interpreter, d *dict, _ arguments) value { return in.operateOnSets("|", d, tupleOf()) })
	all["clear"] = on(func(in *Interpreter, d *dict, _ arguments) value {
		for _, e := range d.entries {
			in.set(&e.cell, unbound)
		}
		return none
	})
	return all
}

func removeAny(in *Interpreter, d *dict, _ arguments) value {
	for _, e := range d.entries {
		in.set(&e.cell, join(alternative{value: e.value}, alternative{value: unbound}))
	}
	return in.skip(arguments{})
}

func dictMethods() map[string]nativeFunc {
	viewing := func(pick func(*entry) value) nativeFunc {
		return on(func(in *Interpreter, d *dict, _ arguments) value {
			in.Spend(len(d.entries) / 4)
			return d.view(pick)
		})
	}
	return keyedMethods(map[string]nativeFunc{
		"keys":    on(func(in *Interpreter, d *dict, _ arguments) value { return in.newSet(d.keys()) }),
		"values":  viewing(func(e *entry) value { return bound(e.value) }),
		"items":   viewing(func(e *entry) value { return tupleOf(e.keyValue(), bound(e.value)) }),
		"popitem": on(removeAny),
		"get": on(func(in *Interpreter, d *dict, args arguments) value {
			return orElse(in.lookUpKey(d, args.at(0)), orElse(args.get(1, "default"), none))
		}),
		"setdefault": on(func(in *Interpreter, d *dict, args arguments) value {
			v := orElse(d.lookUp(args.at(0)), orElse(args.get(1, ""), none))
			in.setBuiltinItem(d, args.at(0), v)
			return v
		}),
		"pop": on(func(in *Interpreter, d *dict, args arguments) value {
			found := d.lookUp(args.at(0))
			if _, known := keyName(args.at(0)); known && found != unbound {
				in.setBuiltinItem(d, args.at(0), unbound)
			}
			return in.expect(orElse(found, args.get(1, "")), lookupError, "KeyError")
		}),
		"fromkeys": func(in *Interpreter, args arguments) value {
			d := in.newDict()
			in.iterate(args.at(0), func(key value) { in.store(d, key, orElse(args.get(1, ""), none)) })
			return d
		},
	})
}

func setMethods() map[string]nativeFunc {
	storing := func(v value) nativeFunc {
		return on(func(in *Interpreter, set *dict, args arguments) value {
			in.setBuiltinItem(set, args.at(0), v)
			return none
		})
	}
	operating := func(operator string) nativeFunc {
		return on(func(in *Interpreter, set *dict, args arguments) value {
			result := value(set)
			for _, other := range args.positional {
				result = in.operate(operator, result, other)
			}
			return result
		})
	}
	return keyedMethods(map[string]nativeFunc{
		"add": storing(none), "discard": storing(unbound), "remove": storing(unbound),
		"union": operating("|"), "intersection": operating("&"), "difference": operating("-"),
		"pop": on(removeAny), "difference_update": on(removeAny), "intersection_update": on(removeAny),
	})
}
