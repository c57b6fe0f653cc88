// Package pyscan reduces Python source to the statements that decide which native code it loads.
//
// [Scan] runs as a layer streams by and returns a much shorter Python program: the imports, the calls that
// open libraries or move the import path, the blocks around them, and the assignments that feed them.
// All else is dropped, so the cache holds neither the application's logic nor its other strings.
// [Parse] turns that program into a tree. Running it is left to package launch/python.
package pyscan

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Version changes whenever Scan's output does. It is part of the cache key.
const Version = 1

// Truncated is among the [Module.Mentions] of a file that was too long to be read to its end.
const Truncated = "truncated"

const (
	unknown          = "_" // stands for an expression that was dropped
	maxStatementSize = 2000
	maxConditionSize = 300
	maxSettingsSize  = 16 << 10
)

// effects are the calls and variables through which a statement changes what is loaded.
var effects = newWordSet(words("CDLL(", "PyDLL(", "LoadLibrary(", "load_library(", "load_op_library(", "dlopen(", "setdlopenflags(",
	"import_module(", "__import__(", "sys.path", "addsitedir(", "chdir(", "preload_dlls(", "run_module(", "run_path(",
	"uvicorn.run(", "os.execv", "LD_LIBRARY_PATH"))

// mentions are words whose mere presence says something: that a file uses a framework's feature, or loads things in ways of its own.
var mentions = newWordSet(words("CUDAExecutionProvider", "TensorrtExecutionProvider", "torch.compile", "triton.jit", ".Builder(", "def __getattr__(", "_LazyModule(",
	"CDLL(", "LoadLibrary(", "setdlopenflags("))

// settings are variables that build tools generate, in small files that have the marker.
var settings = []struct{ marker, name string }{
	{"_EditableFinder", "MAPPING"},  // setuptools: where an editable install's packages are
	{"is_cuda_build", "build_info"}, // TensorFlow
	{"git_version", "cuda"},         // PyTorch
}

// startsSomething matches the names of functions, defined elsewhere, whose call is worth following.
var startsSomething = regexp.MustCompile(`^(?:sys\.exit\(|raise SystemExit\()?[\w.]*(?i:main|load|import|init|setup|bootstrap|run|cli|start|serve)\w*\(\)\)?$`)

// assignsLibrary matches "lib = other.load_library()".
var assignsLibrary = regexp.MustCompile(`^\w+ *= *[\w.]*(?i:load|open)_?(?i:lib|dll)\w*\(\)$`)

var (
	askedOfThePlatform = words("sys.", "os.name", "platform.", "TYPE_CHECKING", "WINDOWS", "__name__")
	shortCircuits      = words(" if ", " and ", " or ", "lambda")
	exitCalls          = words("sys.exit(", "exit(", "os._exit(", "quit(")
)

// Scan returns the reduced program. It accepts any bytes.
func Scan(source []byte) []byte {
	root, all := splitLines(source)
	r := reducer{all: all, needed: map[variable]bool{}}
	present := effects.presentIn(source)
	for _, l := range all {
		if hasEffect(l, present) {
			for f := l.function(); f != nil; f = f.function() {
				f.detailed = true
			}
			r.pending = append(r.pending, l)
		} else if l.keyword == "import" || l.keyword == "from" || l.parent == root && isSwitch(l.text) {
			r.pending = append(r.pending, l)
		}
	}
	for _, setting := range settings {
		if len(source) < maxSettingsSize && bytes.Contains(source, []byte(setting.marker)) {
			r.need(variable{nil, setting.name})
		}
	}
	r.settle()
	r.keepFallbacks(root)
	r.keepCalls()
	r.keepExits(root)
	r.settle()

	var out bytes.Buffer
	for _, word := range mentions.presentIn(source) {
		out.WriteString("assert '" + strings.Trim(strings.TrimPrefix(string(word), "def "), ".(") + "'\n")
	}
	if len(all) == maxStatements {
		out.WriteString("assert '" + Truncated + "'\n")
	}
	write(&out, root, 0)
	return out.Bytes()
}

// isSwitch matches "USE_THING = False", which other modules import and test.
func isSwitch(text []byte) bool {
	name := text[:wordEnd(text, 0)]
	rest := string(bytes.TrimPrefix(text[len(name):], []byte(": bool")))
	return (rest == " = True" || rest == " = False") && !bytes.ContainsFunc(name, unicode.IsLower)
}

func hasEffect(l *line, present [][]byte) bool {
	if l.keyword != "" && l.keyword != "return" || len(l.text) > maxStatementSize || !containsAny(l.text, present) {
		return false
	}
	// The word may stand in a message or a docstring. The variable's name is only ever a string.
	var code bytes.Buffer
	writeTokens(&code, slices.DeleteFunc(tokenize(l.text), func(t token) bool {
		return t.kind == stringToken && strings.Trim(t.text, `'"`) != "LD_LIBRARY_PATH"
	}))
	return containsAny(code.Bytes(), present)
}

// A variable is a name in a function, or in the module when the scope is nil.
type variable struct {
	scope *line
	name  string
}

type reducer struct {
	all     []*line
	pending []*line // to be kept
	needed  map[variable]bool
	writers map[variable][]*line // built on first use: most files need no variable
}

// settle keeps the pending lines, and all that they depend on.
func (r *reducer) settle() {
	for len(r.pending) > 0 {
		l := r.pending[len(r.pending)-1]
		r.pending = r.pending[:len(r.pending)-1]
		if l.kept || l.parent == nil {
			continue
		}
		l.kept = true
		r.pending = append(r.pending, l.parent)
		if l.isCompound() {
			r.keepClauses(l)
		}
		if l.shortened == "" {
			l.shortened = shorten(l)
		}
		if l.shortened == "" && readsVariables(l) {
			r.needAll(l)
		}
	}
}

// keepClauses keeps what gives a clause its meaning: the tests before an else, the handlers after a try.
func (r *reducer) keepClauses(l *line) {
	if l.keyword == "def" || l.keyword == "class" {
		return
	}
	siblings, at := l.parent.block, l.index
	switch l.keyword {
	case "elif", "else", "except", "finally":
		if at > 0 {
			r.pending = append(r.pending, siblings[at-1])
		}
	}
	if (l.keyword == "try" || l.keyword == "except") && at+1 < len(siblings) && siblings[at+1].keyword == "except" {
		r.pending = append(r.pending, siblings[at+1])
	}
}

func readsVariables(l *line) bool {
	switch l.keyword {
	case "", "return", "yield", "if", "elif", "for":
		return true
	}
	return l.keyword == "def" && l.detailed
}

// shorten returns the text that replaces a line whose details cannot matter, or "" to keep it whole.
func shorten(l *line) string {
	function := l.function()
	matters := function == nil || function.detailed
	switch l.keyword {
	case "if", "elif":
		if len(l.text) > maxConditionSize || !matters && !containsAny(l.text, askedOfThePlatform) {
			return l.keyword + " " + unknown
		}
	case "for":
		if len(l.text) > maxStatementSize || !matters {
			return "for _ in _"
		}
	case "while":
		if string(l.text) != "while True" {
			return "while _"
		}
	case "yield":
		if len(l.text) > maxStatementSize {
			return "yield " + unknown
		}
	case "match":
		return "with _"
	case "case":
		return "if _"
	case "with":
		if !bytes.Contains(l.text, []byte("suppress(")) {
			return "with _"
		}
	case "class":
		return "class _"
	case "def":
		if !l.detailed || len(l.text) > maxConditionSize {
			return "def " + secondWord(l) + "()"
		}
	}
	return ""
}

func secondWord(l *line) string {
	rest := bytes.TrimLeft(l.text[len(l.keyword):], " \t")
	return string(rest[:wordEnd(rest, 0)])
}

// needAll keeps whatever writes a variable that the line reads.
func (r *reducer) needAll(l *line) {
	for _, name := range variables(tokenize(l.text[len(l.keyword):])) {
		for scope := l.function(); ; scope = scope.function() {
			r.need(variable{scope, name})
			if scope == nil {
				break
			}
		}
	}
}

func (r *reducer) need(v variable) {
	if r.needed[v] || v.name == "sys" || v.name == "os" || v.name == "__name__" || v.name == "TYPE_CHECKING" {
		return
	}
	r.needed[v] = true
	if r.writers == nil {
		r.writers = indexWriters(r.all)
	}
	for _, writer := range r.writers[v] {
		switch {
		case writer.keyword == "def":
			r.keepResults(writer)
		case writer.kept:
		case writer.keyword == "" && len(writer.text) > maxStatementSize:
			writer.shortened = v.name + "=" + unknown
		}
		r.pending = append(r.pending, writer)
	}
}

// keepResults keeps what a short function returns or yields. A long one is unlikely to be evaluable.
func (r *reducer) keepResults(function *line) {
	const maxLines = 40
	var results []*line
	count := 0
	walk(function, func(l *line) {
		if count++; l.keyword == "return" || l.keyword == "yield" {
			results = append(results, l)
		}
	})
	if count <= maxLines && (!function.kept || function.detailed) {
		function.detailed = true
		r.pending = append(r.pending, results...)
	}
}

// walk visits the lines of a block, without entering nested functions.
func walk(l *line, visit func(*line)) {
	for _, inner := range l.block {
		visit(inner)
		if inner.keyword != "def" {
			walk(inner, visit)
		}
	}
}

func write(out *bytes.Buffer, parent *line, depth int) {
	for _, l := range parent.block {
		if !l.kept {
			continue
		}
		out.WriteString(strings.Repeat(" ", depth))
		if l.shortened != "" {
			out.WriteString(l.shortened)
		} else {
			writeTokens(out, tokenize(l.text))
		}
		if l.isCompound() {
			out.WriteByte(':')
		}
		out.WriteByte('\n')
		write(out, l, depth+1)
	}
}
