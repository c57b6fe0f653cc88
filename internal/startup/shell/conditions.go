package shell

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"

	"github.com/imgcheck/imgcheck/internal/startup/state"
)

// testExpression evaluates [[ ... ]].
func (sh *shell) testExpression(at position, expr syntax.TestExpr, s *branch) status {
	switch e := expr.(type) {
	case *syntax.Word:
		return sh.unaryTest("-n", sh.word(at, e, s), s)
	case *syntax.ParenTest:
		return sh.testExpression(at, e.X, s)
	case *syntax.UnaryTest:
		if e.Op == syntax.TsNot {
			return sh.testExpression(at, e.X, s).negated()
		}
		if word, ok := e.X.(*syntax.Word); ok {
			return sh.unaryTest(e.Op.String(), sh.word(at, word, s), s)
		}
	case *syntax.BinaryTest:
		left, isWord := e.X.(*syntax.Word)
		right, bothWords := e.Y.(*syntax.Word)
		switch operator := e.Op.String(); {
		case e.Op == syntax.AndTest:
			return sh.testExpression(at, e.X, s).and(sh.testExpression(at, e.Y, s))
		case e.Op == syntax.OrTest:
			return sh.testExpression(at, e.X, s).or(sh.testExpression(at, e.Y, s))
		case !isWord || !bothWords:
		case operator == "==" || operator == "=":
			return sh.matches(at, sh.word(at, left, s), right, s)
		case operator == "!=":
			return sh.matches(at, sh.word(at, left, s), right, s).negated()
		default:
			return binaryTest(sh.word(at, left, s), operator, sh.word(at, right, s))
		}
	}
	return uncertain
}

// testArguments evaluates test and [ ... ].
func (sh *shell) testArguments(args []string, s *branch) status {
	if len(args) > 3 {
		if at := slices.Index(args, "-o"); at > 0 {
			return sh.testArguments(args[:at], s).or(sh.testArguments(args[at+1:], s))
		}
		if at := slices.Index(args, "-a"); at > 0 {
			return sh.testArguments(args[:at], s).and(sh.testArguments(args[at+1:], s))
		}
	}
	switch {
	case len(args) == 0:
		return failed
	case len(args) == 1:
		return sh.unaryTest("-n", args[0], s)
	case args[0] == "!":
		return sh.testArguments(args[1:], s).negated()
	case len(args) == 2:
		return sh.unaryTest(args[0], args[1], s)
	case len(args) == 3:
		return binaryTest(args[0], args[1], args[2])
	}
	return uncertain
}

func (sh *shell) unaryTest(operator, operand string, s *branch) status {
	switch {
	case operator == "-z":
		return sh.unaryTest("-n", operand, s).negated()
	case operator == "-n" && strings.ReplaceAll(operand, state.Unknown, "") != "":
		return succeeded
	case !state.IsKnown(operand):
		return uncertain
	case operator == "-n" || operand == "":
		return failed
	case operator == "-v":
		return statusOf(s.vars[operand].Set)
	}
	name := s.absolute(operand)
	file, err := sh.System.Tree.Stat(name)
	if sh.isUnknowable(name) || err != nil && sh.MayBeMade(name) {
		return uncertain
	}
	switch operator {
	case "-e", "-a", "-r":
		return statusOf(err == nil)
	case "-f":
		return statusOf(err == nil && file.Mode.IsRegular())
	case "-d":
		return statusOf(err == nil && file.IsDir())
	case "-s":
		return statusOf(err == nil && file.Size > 0)
	case "-x":
		return statusOf(err == nil && file.Mode&0o111 != 0)
	case "-L", "-h":
		file, err = sh.System.Tree.Lstat(name)
		return statusOf(err == nil && file.IsLink())
	}
	return uncertain
}

// isUnknowable tells whether the image's files say nothing about a path.
func (sh *shell) isUnknowable(name string) bool {
	_, mounted := sh.Graph.UnknownMount(name)
	return mounted || state.MadeAtRunTime(name) || !state.IsKnown(name)
}

func binaryTest(left, operator, right string) status {
	if !state.IsKnown(left) || !state.IsKnown(right) {
		return uncertain
	}
	switch operator {
	case "=", "==":
		return statusOf(left == right)
	case "!=":
		return statusOf(left != right)
	}
	a, leftErr := strconv.Atoi(left)
	b, rightErr := strconv.Atoi(right)
	holds, known := map[string][3]bool{
		"-eq": {false, true, false}, "-ne": {true, false, true}, "-lt": {true, false, false},
		"-le": {true, true, false}, "-gt": {false, false, true}, "-ge": {false, true, true},
	}[operator]
	if leftErr != nil || rightErr != nil || !known {
		return uncertain
	}
	return statusOf(holds[cmp.Compare(a, b)+1])
}

func (sh *shell) matches(at position, text string, word *syntax.Word, s *branch) status {
	glob, err := expand.Pattern(sh.expansion(at, s), word)
	if glob == "*" {
		return succeeded
	}
	if err != nil || !state.IsKnown(text) || !state.IsKnown(glob) {
		return uncertain
	}
	expression, err := pattern.Regexp(glob, pattern.EntireString|pattern.ExtendedOperators)
	if err != nil {
		return uncertain
	}
	matched, err := regexp.MatchString(expression, text)
	if err != nil {
		return uncertain
	}
	return statusOf(matched)
}
