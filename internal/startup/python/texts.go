package python

import (
	"cmp"
	"maps"
	"regexp"
	"strconv"
	"strings"

	"github.com/imgcheck/imgcheck/internal/startup/state"
)

const otherTextMethods = `casefold center count expandtabs format_map isalnum isalpha isascii isdecimal isnumeric isprintable isspace istitle
	ljust rjust rindex swapcase translate maketrans zfill __add__ __mod__`

// textOf is str().
func (in *Interpreter) textOf(v value) value {
	if method, ok := overload(v, "str"); ok {
		return cmp.Or(in.call(method, positional(v)), value(unknownText))
	}
	switch v := payload(v).(type) {
	case str:
		return v
	case integer:
		return str(strconv.FormatInt(int64(v), 10))
	case noneType:
		return str("None")
	case boolean:
		return map[boolean]str{true: "True", false: "False"}[v]
	case *either:
		return in.each(v, in.textOf)
	}
	return unknownText
}

func (in *Interpreter) plainText(v value) str {
	if text, ok := in.textOf(v).(str); ok {
		return text
	}
	return unknownText
}

// bounded makes unknown a string that code has doubled too often.
func (in *Interpreter) bounded(text str) str {
	in.SpendOn(string(text))
	if len(text) > state.MaxItems {
		return hiddenText
	}
	return text
}

var (
	percentField = regexp.MustCompile(`%(\([^)]*\))?[-#0 +]*[\d.*]*[a-zA-Z%]`)
	braceField   = regexp.MustCompile(`\{\{|\}\}|\{[^{}]*\}`)
)

func (in *Interpreter) operateOnText(operator string, left str, right value) value {
	switch operator {
	case "+":
		text, ok := payload(right).(str)
		if !ok {
			text = unknownText
		}
		return in.bounded(left + text)
	case "%":
		values, isTuple := right.(*tuple)
		if !isTuple {
			values = tupleOf(right)
		}
		args := arguments{positional: values.sure()}
		return in.fillFields(left, percentField, func(field string) str {
			if field == "%%" {
				return "%"
			}
			v := args.at(0)
			args = args.from(1)
			if key, rest, named := strings.Cut(strings.TrimPrefix(field, "%("), ")"); named {
				v, field = in.item(right, str(key)), "%"+rest
			}
			if field != "%s" && field != "%d" && field != "%i" {
				return hiddenText
			}
			return in.plainText(v)
		})
	}
	return unknownText
}

func (in *Interpreter) fillFields(template str, fields *regexp.Regexp, fill func(string) str) value {
	if !template.isKnown() {
		return hiddenText
	}
	return in.bounded(str(fields.ReplaceAllStringFunc(string(template), func(field string) string { return string(fill(field)) })))
}

func format(in *Interpreter, template str, args arguments) value {
	next := 0
	return in.fillFields(template, braceField, func(field string) str {
		if field == "{{" || field == "}}" {
			return str(field[:1])
		}
		name := field[1 : len(field)-1]
		index, err := strconv.Atoi(name)
		if name == "" || name[0] == ':' || name[0] == '!' {
			index = next
			next++
		} else if err != nil {
			index = -1
		}
		if strings.ContainsAny(name, ":![.") {
			return hiddenText
		}
		return in.plainText(bound(args.get(index, name)))
	})
}

func (in *Interpreter) joinTexts(separator str, parts *tuple) value {
	texts := make([]string, len(parts.sure()))
	for i, part := range parts.sure() {
		texts[i] = string(in.plainText(part))
	}
	joined := str(strings.Join(texts, string(separator)))
	if !parts.isExact() {
		joined += unknownText
	}
	return in.bounded(joined)
}

func decode(_ *Interpreter, args arguments) value {
	if text, ok := args.at(0).(bytesValue); ok {
		return str(text)
	}
	return unknownText
}

// exact makes a method that needs its string, and the strings among its arguments, to be known. Otherwise it gives the fallback.
func exact(fallback value, run func(in *Interpreter, text string, texts []string, args arguments) value) nativeFunc {
	return distributed(on(func(in *Interpreter, text str, args arguments) value {
		var texts []string
		for _, v := range args.positional {
			one, known := knownText(v)
			if _, isNumber := v.(integer); !known && !isNumber && v != none {
				return fallback
			} else if known {
				texts = append(texts, one)
			}
		}
		if !text.isKnown() || args.open {
			return fallback
		}
		in.SpendOn(string(text))
		return run(in, string(text), append(texts, "", ""), args)
	}))
}

func textMethods() map[string]nativeFunc {
	mapping := func(change func(text string, texts []string) string) nativeFunc {
		return exact(unknownText, func(in *Interpreter, text string, texts []string, _ arguments) value {
			return in.bounded(str(change(text, texts)))
		})
	}
	stripping := func(trim func(string, string) string) nativeFunc {
		return mapping(func(text string, texts []string) string { return trim(text, cmp.Or(texts[0], " \t\r\n")) })
	}
	testing := func(pattern string) nativeFunc {
		matcher := regexp.MustCompile(pattern)
		return exact(nil, func(_ *Interpreter, text string, _ []string, _ arguments) value {
			return boolean(matcher.MatchString(text))
		})
	}
	finding := func(index func(string, string) int) nativeFunc {
		return exact(nil, func(_ *Interpreter, text string, texts []string, args arguments) value {
			if len(args.positional) > 1 {
				return nil
			}
			return integer(index(text, texts[0]))
		})
	}
	capitalize := func(text string, _ []string) string {
		return strings.ToUpper(text[:min(1, len(text))]) + strings.ToLower(text[min(1, len(text)):])
	}
	all := containerMethods()
	maps.Copy(all, map[string]nativeFunc{
		"lower":        mapping(func(text string, _ []string) string { return strings.ToLower(text) }),
		"upper":        mapping(func(text string, _ []string) string { return strings.ToUpper(text) }),
		"removeprefix": mapping(func(text string, texts []string) string { return strings.TrimPrefix(text, texts[0]) }),
		"removesuffix": mapping(func(text string, texts []string) string { return strings.TrimSuffix(text, texts[0]) }),
		"capitalize":   mapping(capitalize),
		"title": mapping(func(text string, _ []string) string {
			return letters.ReplaceAllStringFunc(text, func(word string) string { return capitalize(word, nil) })
		}),
		"replace": exact(unknownText, func(in *Interpreter, text string, texts []string, args arguments) value {
			return in.bounded(str(strings.Replace(text, texts[0], texts[1], countOf(args.get(2, "count")))))
		}),
		"strip": stripping(strings.Trim), "lstrip": stripping(strings.TrimLeft), "rstrip": stripping(strings.TrimRight),
		"isdigit": testing(`^\d+$`), "isupper": testing(`^\P{Ll}*\p{Lu}\P{Ll}*$`), "islower": testing(`^\P{Lu}*\p{Ll}\P{Lu}*$`),
		"isidentifier": testing(`^[\pL_][\pL\d_]*$`),
		"find":         finding(strings.Index), "rfind": finding(strings.LastIndex), "index": finding(strings.Index),
		"split": exact(nil, splitting(false)), "rsplit": exact(nil, splitting(true)),
		"partition": exact(nil, partitioning(false)), "rpartition": exact(nil, partitioning(true)),
		"splitlines": exact(nil, func(in *Interpreter, text string, _ []string, _ arguments) value {
			return in.newList(textsOf(strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })))
		}),
		"startswith": on(hasAffix(true)), "endswith": on(hasAffix(false)),
		"format":  distributed(on(format)),
		"encode":  on(func(_ *Interpreter, text str, _ arguments) value { return bytesValue(text) }),
		"__str__": on(func(_ *Interpreter, text str, _ arguments) value { return text }),
		"join": on(func(in *Interpreter, separator str, args arguments) value {
			return in.joinTexts(separator, in.itemsOf(args.at(0)))
		}),
	})
	return all
}

var letters = regexp.MustCompile(`[a-zA-Z]+`)

// countOf reads a limit on splits or replacements. There is none where it is negative.
func countOf(v value) int {
	if count, ok := v.(integer); ok {
		return int(count)
	}
	return -1
}

func splitting(fromRight bool) func(*Interpreter, string, []string, arguments) value {
	return func(in *Interpreter, text string, texts []string, args arguments) value {
		separator, _ := knownText(args.get(0, "sep"))
		parts := strings.Split(text, cmp.Or(separator, texts[0]))
		if separator == "" {
			separator, parts = " ", strings.Fields(text)
		}
		switch most := countOf(args.get(1, "maxsplit")); {
		case most < 0 || len(parts) <= most+1:
		case fromRight:
			parts = append([]string{strings.Join(parts[:len(parts)-most], separator)}, parts[len(parts)-most:]...)
		default:
			parts = append(parts[:most:most], strings.Join(parts[most:], separator))
		}
		return in.newList(textsOf(parts))
	}
}

func partitioning(fromRight bool) func(*Interpreter, string, []string, arguments) value {
	return func(_ *Interpreter, text string, texts []string, _ arguments) value {
		at, absent := strings.Index(text, texts[0]), []string{text, "", ""}
		if fromRight {
			at, absent = strings.LastIndex(text, texts[0]), []string{"", "", text}
		}
		if at < 0 {
			return textsOf(absent)
		}
		return textsOf([]string{text[:at], texts[0], text[at+len(texts[0]):]})
	}
}

func hasAffix(atStart bool) func(*Interpreter, str, arguments) value {
	return func(_ *Interpreter, text str, args arguments) value {
		affixes, ok := args.at(0).(*tuple)
		if !ok {
			affixes = tupleOf(args.at(0))
		}
		prefix, suffix := text.knownEnds()
		end, has := suffix, strings.HasSuffix
		if atStart {
			end, has = prefix, strings.HasPrefix
		}
		found := no
		for _, v := range affixes.items {
			switch affix, known := knownText(v); {
			case known && has(end, affix) && len(args.positional) == 1:
				return boolean(true)
			case !known || !text.isKnown() && has(affix, end) || len(args.positional) > 1 || affixes.open:
				found = maybe
			}
		}
		return found.value()
	}
}
