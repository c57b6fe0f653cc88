package python

import (
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/image/pyscan"
	"github.com/imgcheck/imgcheck/internal/startup/state"
)

func (in *Interpreter) changeList(f *frame, method *pyscan.Expr, list value, args arguments) {
	isPath := list.items == in.path.items
	if holder := method.Items[0]; !isPath && in.local&conditional != 0 && holder.Kind == pyscan.Name {
		f.scope[holder.Text] = value{} // its content now depends on the condition
		return
	}
	first, items := args.first(), *list.items
	switch second, _ := args.get(1, ""); {
	case len(items) > state.MaxItems:
	case method.Text == "append":
		items = append(items, first)
	case method.Text == "insert":
		items = slices.Insert(items, min(max(first.number, 0), len(items)), second)
	case method.Text == "extend" && first.kind == listValue:
		items = append(items, *first.items...)
	case method.Text == "extend":
		items = append(items, value{})
	case !isPath && method.Items[0].Kind == pyscan.Name:
		f.scope[method.Items[0].Text] = value{}
	}
	*list.items = items
}

func textMethod(text, method string, args arguments) value {
	first := args.first()
	switch {
	case method == "format":
		return fillIn(text, "{}", listOf(args.positional))
	case method == "join" && first.kind == listValue:
		parts := make([]string, len(*first.items))
		for i, item := range *first.items {
			parts[i] = item.String()
		}
		return textOf(strings.Join(parts, text))
	case !state.IsKnown(text):
	case method == "lower":
		return textOf(strings.ToLower(text))
	case method == "upper":
		return textOf(strings.ToUpper(text))
	case method == "strip" && len(args.positional) == 0:
		return textOf(strings.TrimSpace(text))
	case method == "split" && len(args.positional) == 1 && first.isExact():
		return textsOf(strings.Split(text, first.text))
	case method == "startswith" || method == "endswith":
		return hasAffix(text, method == "startswith", first)
	}
	return value{}
}

func hasAffix(text string, atStart bool, affixes value) value {
	if affixes.kind != listValue {
		affixes = listOf([]value{affixes})
	}
	for _, affix := range *affixes.items {
		if !affix.isExact() {
			return value{}
		}
		if atStart && strings.HasPrefix(text, affix.text) || !atStart && strings.HasSuffix(text, affix.text) {
			return boolOf(true)
		}
	}
	return boolOf(false)
}
