package pyscan

import "bytes"

var mutators = words(".append(", ".extend(", ".insert(", ".remove(", ".pop(", ".update(", ".add(", ".clear(")

// indexWriters finds the lines that give each variable its value.
func indexWriters(all []*line) map[variable][]*line {
	writers := map[variable][]*line{}
	for _, l := range all {
		if l.parent.keyword == "class" {
			continue // an attribute, not a variable
		}
		switch l.keyword {
		case "def":
			v := variable{l.function(), secondWord(l)}
			writers[v] = append(writers[v], l)
		case "global":
			for _, name := range variables(tokenize(l.text))[1:] {
				// The function may run at any time, so the module's value is never known.
				v := variable{nil, name}
				writers[v] = append(writers[v], l)
			}
		case "":
			for _, name := range targets(l.text) {
				v := variable{l.function(), name}
				writers[v] = append(writers[v], l)
			}
		}
	}
	return writers
}

// targets lists the variables that a simple statement assigns to or changes in place.
func targets(text []byte) []string {
	end := wordEnd(text, 0)
	if end == 0 || end == len(text) {
		return nil
	}
	name, rest := text[:end], bytes.TrimLeft(text[end:], " ")
	if len(rest) < 2 {
		return nil
	}
	switch {
	case rest[0] == '=' || rest[0] == ':' || rest[0] == '[' || rest[1] == '=':
		return []string{string(name)}
	case rest[0] == ',':
		if left, _, assigns := bytes.Cut(text, []byte("=")); assigns {
			return variables(tokenize(left))
		}
	case rest[0] == '.':
		for _, call := range mutators {
			if bytes.HasPrefix(rest, call) {
				return []string{string(name)}
			}
		}
	}
	return nil
}
