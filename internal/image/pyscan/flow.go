package pyscan

import (
	"bytes"
	"slices"
	"strings"
)

// keepFallbacks keeps the stand-ins that a module assigns when one of its imports fails or is skipped.
func (r *reducer) keepFallbacks(root *line) {
	imported := map[string]bool{}
	walk(root, func(l *line) {
		if l.parent == root {
			return
		}
		switch l.keyword {
		case "import", "from":
			for _, name := range variables(tokenize(l.text)) {
				imported[name] = true
			}
		case "":
			if names := targets(l.text); len(imported) > 0 && len(names) == 1 && !l.kept && imported[names[0]] {
				if l.shortened = names[0] + "=" + unknown; bytes.HasSuffix(l.text, []byte("None")) {
					l.shortened = names[0] + "=None"
				}
				r.pending = append(r.pending, l)
			}
		}
	})
}

// keepCalls keeps the calls that lead to the kept functions, and those that may lead to another module's.
func (r *reducer) keepCalls() {
	const maxCallDepth = 4
	searched := map[*line]bool{}
	for round := range maxCallDepth {
		callees := map[string]*line{}
		for _, l := range r.all {
			if l.kept && l.keyword == "def" && l.parent.keyword != "class" && !searched[l] {
				searched[l], callees[secondWord(l)] = true, l
			}
		}
		if round > 0 && len(callees) == 0 {
			return
		}
		for _, l := range r.all {
			if l.kept || len(callees) == 0 && l.function() != nil || l.keyword != "" && l.keyword != "return" && l.keyword != "raise" || l.parent.keyword == "class" {
				continue
			}
			if r.keepsCall(l, callees) {
				r.pending = append(r.pending, l)
			}
		}
		r.settle()
	}
}

func (r *reducer) keepsCall(l *line, callees map[string]*line) bool {
	open := bytes.IndexByte(l.text, '(')
	if open < 0 || len(l.text) > maxStatementSize {
		return false
	}
	start := open
	for start > 0 && isWordByte(l.text[start-1]) {
		start--
	}
	caller := l.function()
	if callee := callees[string(l.text[start:open])]; callee != nil && (start == 0 || l.text[start-1] == ' ') && l.keyword != "raise" {
		if !callee.detailed {
			if containsAny(l.text, shortCircuits) {
				return false // the call may not be made
			}
			l.shortened = secondWord(callee) + "()"
			return caller == nil || caller.kept
		}
		if caller != nil && !caller.kept {
			caller.detailed = true
		}
		return true
	}
	if caller == nil && (bytes.HasSuffix(l.text, []byte("()")) || bytes.HasSuffix(l.text, []byte("())"))) && startsSomething.Match(l.text) {
		call := strings.TrimPrefix(strings.TrimPrefix(string(l.text), "sys.exit("), "raise SystemExit(")
		l.shortened = call[:strings.IndexByte(call, '(')] + "()"
		return true
	}
	return caller == nil && bytes.HasSuffix(l.text, []byte("()")) && assignsLibrary.Match(l.text)
}

// keepExits keeps the statements that can skip a kept one, and those that make a handler fatal.
func (r *reducer) keepExits(scope *line) {
	var exits []*line
	walk(scope, func(l *line) {
		inHandler := false
		for up := l.parent; l.keyword == "raise" && up != scope; up = up.parent {
			inHandler = inHandler || up.keyword == "except" && up.kept
		}
		if exit := exitStatement(l); exit != "" && !l.kept {
			l.shortened = exit
			if inHandler || l.parent.kept && l.parent.keyword != "def" || (scope.parent == nil || scope.detailed) && l.keyword == "raise" {
				r.pending = append(r.pending, l)
			} else if l.keyword != "raise" && l.keyword != "" { // what follows a guard clause is the expected path
				exits = append(exits, l)
			}
		}
		if l.kept && !l.isCompound() {
			r.pending, exits = append(r.pending, exits...), nil
		}
		if l.kept && l.keyword == "def" {
			r.keepExits(l)
		}
	})
}

func exitStatement(l *line) string {
	switch l.keyword {
	case "return":
		return "return " + unknown
	case "break", "continue":
		return l.keyword
	case "raise":
		if name := secondWord(l); strings.HasSuffix(name, "Error") {
			return "raise " + name
		}
		return "raise"
	case "":
		if slices.ContainsFunc(exitCalls, func(call []byte) bool { return bytes.HasPrefix(l.text, call) }) {
			return "raise SystemExit"
		}
	}
	return ""
}
