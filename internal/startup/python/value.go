package python

import (
	"slices"
	"strconv"

	"github.com/imgcheck/imgcheck/internal/startup/state"
)

type valueKind uint8

const (
	unknownValue valueKind = iota
	noneValue
	numberValue // True and False too
	textValue   // may hold unknownText
	pathValue   // a pathlib.Path
	listValue
	dictValue // keys and values in turn
	functionValue
	symbolValue // a module, or something in one that is known only by its dotted name
	specValue   // what importlib.util.find_spec returns; the text is its origin
	errorValue  // an exception; the text is its message
	objectValue // not None, and no more is known
)

// A value is what is known of a Python object.
type value struct {
	kind     valueKind
	text     string
	number   int
	items    *[]value // shared, as a list is
	function *function
}

func textOf(text string) value   { return value{kind: textValue, text: text} }
func pathOf(text string) value   { return value{kind: pathValue, text: text} }
func numberOf(number int) value  { return value{kind: numberValue, number: number} }
func listOf(items []value) value { return value{kind: listValue, items: &items} }
func symbolOf(name string) value { return value{kind: symbolValue, text: name} }

func boolOf(holds bool) value {
	if holds {
		return numberOf(1)
	}
	return numberOf(0)
}

func textsOf(texts []string) value {
	items := make([]value, len(texts))
	for i, text := range texts {
		items[i] = textOf(text)
	}
	return listOf(items)
}

// length counts the items of a list or a dictionary, and is 0 for all else.
func (v value) length() int {
	if v.items == nil {
		return 0
	}
	return len(*v.items)
}

func (v value) isText() bool { return v.kind == textValue || v.kind == pathValue }

// isExact tells whether all of the value is known, so that it can be compared.
func (v value) isExact() bool {
	return v.kind == noneValue || v.kind == numberValue || v.isText() && state.IsKnown(v.text)
}

// String is what str() gives.
func (v value) String() string {
	switch v.kind {
	case textValue, pathValue, errorValue:
		return v.text
	case numberValue:
		return strconv.Itoa(v.number)
	}
	return state.Unknown
}

func (v value) truth() (holds, known bool) {
	switch v.kind {
	case noneValue:
		return false, true
	case numberValue:
		return v.number != 0, true
	case textValue:
		return v.text != "", v.text != state.Unknown
	case listValue:
		return len(*v.items) > 0, !slices.Contains(*v.items, value{})
	case pathValue, functionValue, specValue, objectValue:
		return true, true
	}
	return false, false
}
