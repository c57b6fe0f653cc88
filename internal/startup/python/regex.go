package python

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

// Python's flags for regular expressions.
const (
	ignoreCase = 2
	multiLine  = 8
	dotAll     = 16
	verbose    = 64
)

// ignoredInVerbose matches an escape, a class, a comment or white space. Only the last two are dropped.
var ignoredInVerbose = regexp.MustCompile(`\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|#.*|\s+`)

// compiled translates a regular expression. It returns nil for one that Go does not have, as with a look-ahead.
func (r *Runner) compiled(pattern string, flags integer, template string) *regexp.Regexp {
	if rest, ok := strings.CutPrefix(strings.TrimSpace(pattern), "(?x)"); ok {
		pattern, flags = rest, flags|verbose
	}
	if flags&verbose != 0 {
		pattern = ignoredInVerbose.ReplaceAllStringFunc(pattern, func(part string) string {
			if part[0] == '\\' || part[0] == '[' {
				return part
			}
			return ""
		})
	}
	letters := ""
	for i, flag := range []integer{ignoreCase, multiLine, dotAll} {
		if flags&flag != 0 {
			letters += "ims"[i : i+1]
		}
	}
	pattern = fmt.Sprintf(template, "(?"+letters+":"+strings.ReplaceAll(pattern, `\Z`, `\z`)+")")
	matcher, done := r.patterns[pattern]
	if !done {
		r.Spend(10 * len(pattern))
		matcher, _ = regexp.Compile(pattern)
		r.patterns[pattern] = matcher
	}
	return matcher
}

// findMatches takes a pattern, its flags, a text, and "search", "match", "fullmatch" or "all". It gives a list of
// (start, end, groups), where groups is a dictionary by number and by name.
func findMatches(in *Interpreter, args arguments) value {
	pattern, hasPattern := knownText(args.at(0))
	flags, hasFlags := args.at(1).(integer)
	text, hasText := knownText(args.at(2))
	mode, _ := knownText(args.at(3))
	if !hasPattern || !hasFlags || !hasText || len(text) != utf8.RuneCountInString(text) {
		return nil
	}
	matcher := in.compiled(pattern, flags, cmp.Or(map[string]string{"match": `\A%s`, "fullmatch": `\A%s\z`}[mode], "%s"))
	if matcher == nil {
		return nil
	}
	in.Spend(len(text))
	limit := 1
	if mode == "all" {
		limit = -1
	}
	var matches []value
	for _, at := range matcher.FindAllStringSubmatchIndex(text, limit) {
		groups := in.newDict()
		for i, name := range matcher.SubexpNames() {
			group := none
			if at[2*i] >= 0 {
				group = str(text[at[2*i]:at[2*i+1]])
			}
			in.store(groups, integer(i), group)
			if name != "" {
				in.store(groups, str(name), group)
			}
		}
		matches = append(matches, tupleOf(integer(at[0]), integer(at[1]), groups))
	}
	return tupleOf(matches...)
}
