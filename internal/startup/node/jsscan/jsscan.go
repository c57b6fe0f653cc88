// Package jsscan reduces JavaScript to what it loads and starts, and how surely. It keeps no other text.
package jsscan

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"
)

// A Module is what one file loads, in the order of its text.
type Module struct {
	Loads []Load `json:",omitempty"`
	// Insists is set when it throws unless some call has given it a value, as one does that tries several builds of an add-on.
	Insists bool `json:",omitempty"`
	// Hooks is set when it changes how modules are found.
	Hooks bool `json:",omitempty"`
}

// A Load is a call or a statement that loads or starts something.
type Load struct {
	Kind Kind   `json:",omitempty"`
	Name string // with [Any] for each part that is computed
	Guard
}

// Any stands in a name for a part that is not known.
const Any = "*"

// Kind is the way in which a [Load] is made.
type Kind uint8

// The kinds of load.
const (
	Require Kind = iota
	Import
	Addon // a helper such as "bindings" finds the package's own add-on, or process.dlopen opens it
	Spawn // Name is a program
)

// A Guard is what stands between the start of a file and a load.
type Guard struct {
	Flags Flags `json:",omitempty"`
	// When is a condition that the deployment decides: "main", "NODE_ENV=value", or one of those after "!".
	When string `json:",omitempty"`
}

// Flags are the circumstances of a load. A larger value is less sure.
type Flags uint8

// The circumstances.
const (
	Handed      Flags = 1 << iota // in a function that is passed to another
	Exported                      // in the function or class that is the module's whole export
	Conditional                   // under a test that cannot be evaluated
	Tried                         // under a handler that may swallow the error
	Uncalled                      // in a function that nothing is seen to call
)

// Has tells whether any of some flags is set.
func (g Guard) Has(flags Flags) bool { return g.Flags&flags != 0 }

func (g Guard) and(other Guard) Guard {
	g.Flags |= other.Flags
	if g.When == "" {
		g.When = other.When
	} else if other.When != "" && other.When != g.When {
		g.Flags |= Conditional
	}
	return g
}

// Scan returns nil for a file that does not parse, or nests too deep.
func Scan(source []byte) *Module {
	if bytes.HasPrefix(source, []byte("#!")) {
		_, source, _ = bytes.Cut(source, []byte("\n"))
	}
	// Most files load all that they need in their first lines, and parsing the rest would be most of a cold check.
	switch head := loadingPart(source); {
	case len(head) == 0:
		return &Module{}
	case len(head) < len(source)/2:
		if m := scan(bytes.Clone(head)); m != nil && !slices.ContainsFunc(m.Loads, dependsOnRest) {
			return m
		}
	}
	return scan(source)
}

// loadingPart returns a file up to the end of the last line that may load something.
func loadingPart(source []byte) []byte {
	last := bytes.LastIndex(source, []byte("dlopen"))
	for _, keyword := range []struct{ word, next string }{{"require", "(.;,)"}, {"import", "(\"'"}, {"from", "\"'"}} {
		for at := 0; ; {
			found := bytes.Index(source[at:], []byte(keyword.word))
			if found < 0 {
				break
			}
			at += found + len(keyword.word)
			if rest := bytes.TrimLeft(source[at:], " \t\r\n"); len(rest) > 0 && strings.IndexByte(keyword.next, rest[0]) >= 0 {
				last = max(last, len(source)-len(rest))
			}
		}
	}
	if last < 0 {
		return nil
	}
	if end := bytes.IndexByte(source[last:], '\n'); end >= 0 {
		return source[:last+end]
	}
	return source
}

// dependsOnRest tells whether later code could make a load surer, or use what it gives to load more.
func dependsOnRest(load Load) bool {
	name := strings.TrimPrefix(load.Name, "node:")
	return load.Guard != Guard{} || strings.Contains(name, Any) || name == "module" || name == "child_process" || addonHelper.MatchString(name)
}

func scan(source []byte) *Module {
	program, err := js.Parse(parse.NewInputBytes(source), js.Options{})
	if err != nil { // CommonJS is the body of a function, and may return
		program, err = js.Parse(parse.NewInputBytes(source), js.Options{Inline: true})
	}
	if err != nil {
		return nil
	}
	s := &scanner{values: map[*js.Var][]js.IExpr{}, origins: map[string]string{}, bodies: map[*js.BlockStmt]*function{}}
	js.Walk(&collector{scanner: s}, program)
	if s.tooDeep {
		return nil
	}
	top := &function{}
	js.Walk(&walker{scanner: s, in: top, leaves: new(int)}, program)
	top.enter()
	seen := map[Load]bool{}
	for _, site := range s.sites {
		load := site.Load
		load.Guard = load.and(site.in.entry)
		if !seen[load] {
			seen[load], s.module.Loads = true, append(s.module.Loads, load)
		}
	}
	return &s.module
}

type scanner struct {
	module  Module
	values  map[*js.Var][]js.IExpr // all that is assigned to a variable
	origins map[string]string      // imported names -> "module" or "module.member"
	bodies  map[*js.BlockStmt]*function
	sites   []site
	depth   int
	tooDeep bool
}

// maxDepth keeps a chain of a million operators from exhausting the stack.
const maxDepth = 10_000

type site struct {
	Load
	in *function
}

// A function is one of the file's own, or its top level.
type function struct {
	entry Guard // the surest way in which it is called
	calls []call
}

type call struct {
	callee *function
	guard  Guard
}

func (s *scanner) function(body *js.BlockStmt) *function {
	if s.bodies[body] == nil {
		s.bodies[body] = &function{entry: Guard{Flags: Uncalled}}
	}
	return s.bodies[body]
}

// enter finds the surest way from f into each function.
func (f *function) enter() {
	for queue := []*function{f}; len(queue) > 0; queue = queue[1:] {
		for _, c := range queue[0].calls {
			if way := queue[0].entry.and(c.guard); way.Flags < c.callee.entry.Flags {
				c.callee.entry, queue = way, append(queue, c.callee)
			}
		}
	}
}

// plainName matches what can be the name of a module or a program. Anything else may be private, and is not kept.
var plainName = regexp.MustCompile(`^(node:|file:)?[\w@#.~+*/\[\]()$-]{1,200}$`)
