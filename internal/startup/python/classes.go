package python

import (
	"cmp"
	"slices"

	"github.com/imgcheck/imgcheck/internal/image/pyast"
)

// A class is written in Python or built in.
type class struct {
	name       string
	attributes *dict
	bases      []value
	mro        []*class
	metaclass  *class // nil for type
	// hasUnknownBase is set when it derives from a class of an extension, whose attributes are not known.
	hasUnknownBase bool
	subclasses     []value
	construct      nativeFunc // of a built-in class
}

// An object is an instance.
type object struct {
	class      *class
	attributes *dict
	payload    value    // the built-in value, where the class derives from str, dict or their like
	cause      *failure // of an error
}

func (*class) builtin() string  { return "type" }
func (*object) builtin() string { return "object" }

func (in *Interpreter) newObject(c *class) *object {
	return &object{class: c, attributes: in.newDict()}
}

// lookUp finds an attribute in the class or its bases. It gives [unbound] also where one of those is not known.
func (c *class) lookUp(name string) value { return lookUpIn(c.mro, name) }

func lookUpIn(classes []*class, name string) value {
	for _, c := range classes {
		if v := c.attributes.own(name); v != unbound {
			return v
		}
	}
	return unbound
}

func (c *class) isOpen() bool {
	return c.hasUnknownBase || slices.ContainsFunc(c.mro, func(base *class) bool { return base.attributes.open })
}

func (c *class) derivesFrom(name string) bool {
	return slices.ContainsFunc(c.mro, func(base *class) bool { return base.name == name })
}

func (c *class) isEnum() bool { return c.attributes.own("_members_") != unbound }

// classOf returns a value's class, or nil if that is not known.
func (in *Interpreter) classOf(v value) *class {
	switch v := v.(type) {
	case nil:
		return nil
	case *object:
		return v.class
	case *class:
		if v.hasUnknownBase && v.metaclass == nil {
			return nil
		}
		return cmp.Or(v.metaclass, builtinClasses["type"])
	case *module:
		return cmp.Or(v.class, builtinClasses["module"])
	}
	return builtinClasses[v.builtin()]
}

func (in *Interpreter) builtinClass(name string) *class {
	if c, ok := in.builtins.attributes.own(name).(*class); ok {
		return c
	}
	return builtinClasses["object"] // the program has replaced it
}

func (in *Interpreter) runClass(f *frame, s *pyast.Stmt) value {
	args := in.evaluateArguments(f, s.Exprs)
	body := &frame{module: f.module, variables: in.newDict(), outer: f, caller: f, isClass: true}
	in.bind(body.variables, "__module__", str(f.module.name))
	in.bind(body.variables, "__qualname__", str(s.Name))
	for _, declared := range s.Aliases { // what it assigns to these is not followed
		in.bind(f.module.attributes, declared.Name, nil)
	}
	in.runBlock(body, s.Body)
	if in.run.ended {
		return nil
	}
	metaclass := args.take("metaclass")
	if metaclass == unbound {
		metaclass = builtinClasses["type"]
	}
	bases := &tuple{items: args.positional, open: args.open}
	for i, base := range bases.items {
		if o, ok := base.(*object); ok && o.class.lookUp("__mro_entries__") != unbound {
			bases.items[i] = bound(in.first(in.callMethod(o, "__mro_entries__", bases)))
		}
		if c, ok := bases.items[i].(*class); ok && c.metaclass != nil && in.isSubclass(c.metaclass, metaclass) == yes {
			metaclass = c.metaclass
		}
	}
	// The class exists from the moment that type.__new__ makes it, and its methods may call super() from then on.
	outer := in.classBody
	in.classBody = body
	args.positional, args.open = []value{str(s.Name), bases, body.variables}, false
	made := in.call(metaclass, args)
	if made == nil && !in.run.ended { // take a metaclass that is not followed to add to the class, and no more
		made = body.class
		if body.class == nil {
			made = in.newClass(nil, s.Name, bases.plus(unknownItems), body.variables)
		}
		body.class.attributes.open = true
	}
	in.classBody, body.caller = outer, nil
	return made
}

func (in *Interpreter) newClass(metaclass *class, name string, bases *tuple, variables *dict) *class {
	c := &class{name: name, attributes: in.newDict(), bases: bases.items, hasUnknownBase: !bases.isExact()}
	if metaclass != builtinClasses["type"] {
		c.metaclass = metaclass
	}
	in.update(c.attributes, variables)
	var orders [][]*class
	for _, base := range bases.items {
		known, ok := base.(*class)
		if !ok {
			c.hasUnknownBase = true
			continue
		}
		orders, c.hasUnknownBase = append(orders, known.mro), c.hasUnknownBase || known.hasUnknownBase
		if known.construct == nil {
			known.subclasses = append(known.subclasses, c)
		}
		if c.metaclass == nil {
			c.metaclass = known.metaclass
		}
	}
	c.mro = linearize(c, orders)
	in.Spend(len(c.mro))
	if body := in.classBody; body != nil && body.class == nil {
		body.class = c
	}
	return c
}

// linearize puts each class after all that derive from it, which is Python's order but for rare diamonds.
func linearize(c *class, orders [][]*class) []*class {
	const maxClasses = 200
	all := slices.Concat(append(orders, builtinClasses["object"].mro)...)
	mro := []*class{c}
	for i, base := range all {
		if !slices.Contains(all[i+1:], base) && len(mro) < maxClasses {
			mro = append(mro, base)
		}
	}
	return mro
}

// typeNew is type.__new__(metaclass, name, bases, namespace).
func typeNew(in *Interpreter, args arguments) value {
	metaclass, _ := args.at(0).(*class)
	name, _ := args.at(1).(str)
	variables, ok := payload(args.at(3)).(*dict)
	if !ok {
		variables = &dict{open: true}
	}
	c := in.newClass(metaclass, string(name), in.itemsOf(args.at(2)), variables)
	for _, e := range c.attributes.entries {
		if method, ok := overload(e.value, "set_name"); ok {
			in.call(method, positional(e.value, c, str(e.name)))
		}
	}
	args.positional = nil
	if hook := lookUpIn(c.mro[1:], "__init_subclass__"); hook != unbound {
		in.call(in.bindTo(hook, nil, c, true), args)
	}
	return c
}

// instantiate is type.__call__.
func (in *Interpreter) instantiate(c *class, args arguments) value {
	if c.construct != nil {
		return c.construct(in, args)
	}
	made := in.call(in.bindTo(c.lookUp("__new__"), nil, c, false), args.after(c))
	if own := in.classOf(made); own != nil && slices.Contains(own.mro, c) {
		in.call(in.bindTo(own.lookUp("__init__"), made, own, false), args)
	}
	return made
}

// objectNew is the __new__ of object and of the other built-in classes.
func objectNew(in *Interpreter, args arguments) value {
	c, ok := args.at(0).(*class)
	if !ok {
		return nil
	}
	o := in.newObject(c)
	for _, base := range c.mro {
		switch {
		case base.construct == nil || base.name == "object":
			continue
		case base.name == "module":
			return in.newModule("", c)
		case base.name == "dict" || base.name == "list" || base.name == "set":
			o.payload = base.construct(in, arguments{}) // __init__ fills it
		default:
			o.payload = base.construct(in, args.from(1))
			o.attributes.open = o.payload == nil
		}
		break
	}
	return o
}

func (in *Interpreter) isInstance(v, classes value) verdict {
	if e, ok := v.(*either); ok {
		return agreed(*e, func(one value) verdict { return in.isInstance(one, classes) })
	}
	c := in.classOf(v)
	if _, isClass := v.(*class); isClass && c == nil {
		c = builtinClasses["type"]
	}
	if c == nil {
		return maybe
	}
	return in.isSubclass(c, classes)
}

func (in *Interpreter) isSubclass(c *class, classes value) verdict {
	switch wanted := classes.(type) {
	case *tuple:
		found := no
		if wanted.open {
			found = maybe
		}
		for _, one := range wanted.items {
			found = both(found.not(), in.isSubclass(c, one).not()).not()
		}
		return found
	case *class:
		if slices.Contains(c.mro, wanted) {
			return yes
		}
		// An abstract class of the standard library names the built-in classes that count as it.
		if registered := wanted.attributes.own("_registered_"); registered != unbound {
			if c.construct != nil || in.isSubclass(c, registered) == yes {
				return in.isSubclass(c, registered)
			}
			return maybe
		}
		mayDerive := c.hasUnknownBase && (wanted.construct != nil || wanted.hasUnknownBase && !wanted.isPython())
		if mayDerive || wanted.metaclass != nil && wanted.metaclass.lookUp("__instancecheck__") != unbound {
			return maybe
		}
		return no
	case nil:
		// What is not known here comes from an extension or from the standard library, and no plain value is an instance of that.
		if !c.hasUnknownBase && c.name != "int" && c.name != "function" {
			return no
		}
	}
	return maybe
}

func (c *class) isPython() bool { return c.attributes.own("__module__") != unbound }
