package python

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/imgcheck/imgcheck/internal/image/pyscan"
	"github.com/imgcheck/imgcheck/internal/startup/state"
)

func (in *Interpreter) evaluate(f *frame, e *pyscan.Expr) value {
	v := in.evaluateUnbounded(f, e)
	in.Spend(1 + v.length())
	in.SpendOn(v.text)
	if len(v.text) > state.MaxItems || v.length() > state.MaxItems {
		return value{}
	}
	return v
}

func (in *Interpreter) evaluateUnbounded(f *frame, e *pyscan.Expr) value {
	if e == nil || in.raised != 0 || !in.Within(in.nesting, f.module.path) {
		return value{}
	}
	switch e.Kind {
	case pyscan.Name:
		return in.variable(f, e.Text)
	case pyscan.Number:
		if number, err := strconv.ParseInt(e.Text, 0, 0); err == nil {
			return numberOf(int(number))
		}
	case pyscan.String:
		return textOf(e.Text)
	case pyscan.Format:
		var text strings.Builder
		for _, part := range e.Items {
			text.WriteString(in.evaluate(f, part).String())
		}
		return textOf(text.String())
	case pyscan.List, pyscan.Dict:
		args := in.arguments(f, e.Items)
		if args.open {
			return value{}
		}
		v := listOf(args.positional)
		if e.Kind == pyscan.Dict {
			v.kind = dictValue
		}
		return v
	case pyscan.Comprehension:
		return in.comprehension(f, e)
	case pyscan.Attribute:
		return in.attribute(in.evaluate(f, e.Items[0]), e.Text)
	case pyscan.Call:
		return in.evaluateCall(f, e)
	case pyscan.Index:
		return in.subscript(in.evaluate(f, e.Items[0]), in.evaluate(f, e.Items[1]))
	case pyscan.Slice:
		return in.slice(f, e)
	case pyscan.Binary:
		return in.evaluateBinary(f, e)
	case pyscan.Not:
		if holds, known := in.evaluate(f, e.Items[0]).truth(); known {
			return boolOf(!holds)
		}
	case pyscan.Conditional:
		if holds, known := in.evaluate(f, e.Items[1]).truth(); known && holds {
			return in.evaluate(f, e.Items[0])
		} else if known {
			return in.evaluate(f, e.Items[2])
		}
	}
	return value{}
}

func (in *Interpreter) comprehension(f *frame, e *pyscan.Expr) value {
	source := in.evaluate(f, e.Items[2])
	if source.kind != listValue || len(*source.items) > maxIterations {
		return value{}
	}
	inner := &frame{module: f.module, scope: map[string]value{}, outer: f}
	var items []value
	for _, item := range *source.items {
		in.assign(inner, e.Items[1], item)
		holds, known := in.evaluate(inner, e.Items[3]).truth()
		if e.Items[3] != nil && !known {
			return value{}
		}
		if holds || !known {
			items = append(items, in.evaluate(inner, e.Items[0]))
		}
	}
	return listOf(items)
}

func (in *Interpreter) variable(f *frame, name string) value {
	m := f.module
	if m.program != nil && m.program.Globals[name] {
		return value{}
	}
	for ; f != nil; f = f.outer {
		if v, bound := f.scope[name]; bound {
			return v
		}
	}
	switch name {
	case "None":
		return value{kind: noneValue}
	case "True", "False":
		return boolOf(name == "True")
	case "__name__":
		return textOf(m.name)
	case "__package__":
		return textOf(m.pkg)
	case "__file__":
		return textOf(cmp.Or(m.path, state.Unknown))
	case "__path__":
		return textsOf(m.dirs)
	case "TYPE_CHECKING":
		return in.symbol("typing.TYPE_CHECKING")
	case "str", "len", "list", "tuple", "sorted", "int", "bool", "hasattr", "getattr", "__import__":
		return symbolOf("builtins." + name)
	}
	return value{}
}

func (in *Interpreter) attribute(v value, name string) value {
	switch {
	case v.kind == pathValue:
		return pathAttribute(v.text, name)
	case v.kind == specValue && name == "origin", v.kind == errorValue && name == "msg":
		return textOf(v.text)
	case v.kind == specValue && name == "submodule_search_locations" && v.items != nil:
		return listOf(*v.items)
	case v.kind == listValue && v.text == "version_info" && (name == "major" || name == "minor"):
		return (*v.items)[slices.Index([]string{"major", "minor"}, name)]
	case v.kind != symbolValue:
		return value{}
	}
	if m := in.modules[v.text]; m != nil && !modelled[topLevel(v.text)] {
		if member := in.variable(&frame{module: m, scope: m.scope}, name); member.kind != unknownValue && !strings.HasPrefix(member.text, "builtins.") {
			return member
		}
	}
	return in.symbol(v.text + "." + name)
}

func (in *Interpreter) subscript(v, key value) value {
	switch {
	case v.kind == symbolValue && v.text == "os.environ" && key.isExact():
		if setting, set := in.command.Env.Lookup(key.text); set {
			return textOf(setting)
		}
	case v.kind == dictValue:
		for pair := range slices.Chunk(*v.items, 2) {
			if pair[0] == key {
				return pair[1]
			}
		}
	case v.kind == listValue && key.kind == numberValue:
		if count := len(*v.items); -count <= key.number && key.number < count {
			return (*v.items)[(key.number+count)%count]
		}
	}
	return value{}
}

func (in *Interpreter) slice(f *frame, e *pyscan.Expr) value {
	v := in.evaluate(f, e.Items[0])
	size := len(v.text)
	if v.kind == listValue {
		size = len(*v.items)
	} else if v.kind != textValue || !v.isExact() {
		return value{}
	}
	bounds := [2]int{0, size}
	for i, bound := range e.Items[1:] {
		if bound == nil {
			continue
		}
		at := in.evaluate(f, bound)
		if at.kind != numberValue {
			return value{}
		}
		bounds[i] = min(at.number, size)
		if at.number < 0 {
			bounds[i] = max(size+at.number, 0)
		}
	}
	from, to := bounds[0], max(bounds[0], bounds[1])
	if v.kind == listValue {
		return listOf(slices.Clone((*v.items)[from:to]))
	}
	return textOf(v.text[from:to])
}
