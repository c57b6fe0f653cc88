package python

import (
	"cmp"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/image/pyscan"
	"github.com/imgcheck/imgcheck/internal/startup/state"
)

func (in *Interpreter) evaluateBinary(f *frame, e *pyscan.Expr) value {
	left := in.evaluate(f, e.Items[0])
	if e.Text != "and" && e.Text != "or" {
		return in.operate(e.Text, left, in.evaluate(f, e.Items[1]))
	}
	deciding := e.Text == "or"
	if holds, known := left.truth(); known && holds == deciding {
		return left
	} else if known {
		return in.evaluate(f, e.Items[1])
	}
	var right value
	in.guarded(conditional, func() { right = in.evaluate(f, e.Items[1]) })
	if holds, known := right.truth(); known && holds == deciding && right.kind == numberValue {
		return right
	}
	return value{}
}

func (in *Interpreter) operate(operator string, left, right value) value {
	numbers := left.kind == numberValue && right.kind == numberValue
	switch operator {
	case "+":
		switch {
		case numbers:
			return numberOf(left.number + right.number)
		case left.kind == listValue && right.kind == listValue:
			return listOf(slices.Concat(*left.items, *right.items))
		case left.kind == textValue || right.kind == textValue:
			return textOf(left.String() + right.String())
		}
	case "/":
		if left.kind == pathValue || right.kind == pathValue {
			return pathOf(joinPath(left, right))
		}
	case "%":
		if left.kind == textValue {
			return fillIn(left.text, "%s", right)
		}
	case "|":
		if numbers {
			return numberOf(left.number | right.number)
		}
	case "in":
		return in.contains(right, left)
	case "==", "is", "!=", "<", "<=", ">", ">=":
		if order, known := compare(left, right); known {
			return boolOf(order == 0 && operator != "!=" && operator != "<" && operator != ">" ||
				order < 0 && (operator[0] == '<' || operator == "!=") || order > 0 && (operator[0] == '>' || operator == "!="))
		}
	}
	return value{}
}

func (in *Interpreter) contains(whole, part value) value {
	switch {
	case !part.isExact():
	case whole.kind == textValue && whole.isExact():
		return boolOf(strings.Contains(whole.text, part.text))
	case whole.kind == symbolValue && whole.text == "os.environ":
		return in.operate("!=", in.getenv(arguments{positional: []value{part}}), value{kind: noneValue})
	case whole.kind == symbolValue && whole.text == "sys.builtin_module_names" && (part.text == "posix" || part.text == "nt"):
		return boolOf(part.text == "posix")
	case whole.kind == listValue && slices.Contains(*whole.items, part):
		return boolOf(true)
	case whole.kind == listValue && !slices.ContainsFunc(*whole.items, func(v value) bool { return !v.isExact() }):
		return boolOf(false)
	}
	return value{}
}

func compare(left, right value) (order int, known bool) {
	switch {
	case left.kind == listValue && right.kind == listValue:
		for i := range min(len(*left.items), len(*right.items)) {
			a, b := (*left.items)[i], (*right.items)[i]
			if !a.isExact() || !b.isExact() {
				return 0, false
			}
			order, _ = compare(a, b)
			if order != 0 {
				return order, true
			}
		}
		return cmp.Compare(len(*left.items), len(*right.items)), true
	case left.isExact() && right.isExact():
		return cmp.Or(cmp.Compare(left.kind, right.kind), cmp.Compare(left.number, right.number), cmp.Compare(left.text, right.text)), true
	case right.kind == noneValue:
		return 1, left.kind != unknownValue && left.kind != symbolValue
	}
	return 0, false
}

// fillIn puts values in the places that a format leaves for them.
func fillIn(format, place string, values value) value {
	items := []value{values}
	if values.kind == listValue {
		items = *values.items
	}
	if strings.Count(format, place[:1]) != len(items) || strings.Count(format, place) != len(items) {
		return textOf(state.Unknown)
	}
	for _, item := range items {
		format = strings.Replace(format, place, item.String(), 1)
	}
	return textOf(format)
}
