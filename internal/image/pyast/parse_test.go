package pyast

import (
	"fmt"
	"strings"
	"testing"
)

// trees holds what the python3 on PATH may not be able to judge: other versions' syntax, and errors.
var trees = []struct{ source, want string }{
	{`f"{s.split("(")[0]}"` + "\nimport a", `(Evaluate (Format (Subscript (Call (Attribute :split (Name :s)) "(") (Int 0)))) (Import [:a :])`},
	{`f"lib{a}.{b!r}{{{c:>{w}}" ".so"`, `(Evaluate (Format "lib" (Name :a) "." (Unknown (Name :b)) "{" (Unknown (Name :c) (Name :w)) ".so"))`},
	{`f"{a:=5}{(b:=5)}"`, `(Evaluate (Format (Unknown (Name :a)) (Walrus :b (Int 5))))`},
	{`t"a{b()}"`, `(Evaluate (Unknown (Call (Name :b))))`},
	{"lazy import a.b as c; lazy from ..d import (e,)\nlazy = 1", `(Import lazy [:a.b :c]) (From lazy :d 2 [:e :]) (Assign [(Name :lazy)] (Int 1))`},
	{"type A[T: int = str] = T\ntype(a)", `(Assign [(Name :A)] (Unknown)) (Evaluate (Call (Name :type) (Name :a)))`},
	{"def f[*T](a, /, *b: *T, c=1) -> x: global g", `(Def [] (:f [(:a 1 nil) (:b 3 nil) (:c 2 (Int 1))] [:g] [] []))`},
	{"{**a for a in b}", `(Evaluate (Comprehension :dict (DoubleStar (Name :a)) (ForClause (Name :a) (Name :b))))`},
	{"try: pass\nexcept* A, KeyError: pass", `(Try [] [((Tuple (Name :A) (Name :KeyError)) nil nil [])] [] [])`},
	{"match(a)\nmatch a:\n case [1, *b] | {**c} as d if e: pass", `(Evaluate (Call (Name :match) (Name :a))) ` +
		`(Match (Name :a) [((Walrus :d (Or (Tuple (Int 1) (Star (Name :b))) (Dict nil (Name :c)))) nil (Name :e) [])])`},
	{"with (a as b, c): pass\nwith (a).b: pass", `(With [((Name :a) (Name :b) nil []) ((Name :c) nil nil [])] []) (With [((Attribute :b (Name :a)) nil nil [])] [])`},
	{"a < b() <= -1", `(Evaluate (And (Compare :< (Name :a) (Walrus :.chain (Call (Name :b)))) (Compare :<= (Name :.chain) (Int -1))))`},
	{"class _A:\n __b: int = c.__d(__e=1)\n global g", `(Class :_A [] [] [(AnnAssign [(Name :_A__b) (Name :int)] (Call (Attribute :_A__d (Name :c)) (Keyword :__e (Int 1))))] [:g :global])`},

	{"try: pass\nexcept A, e: raise B, e", `(Try [] [((Name :A) (Name :e) nil [(Raise (Name :B) [(Name :e)])])] [] [])`},
	{"print >>f, `a`, 017L,", `(Evaluate (Call (Name :print) (Call (Name :repr) (Name :a)) (Int 15) (Keyword :file (Name :f))))`},
	{"exec a in b\nasync = await <> ur'c'", `(Evaluate (Call (Name :exec) (Name :a) (Name :b))) (Assign [(Name :async)] (Compare :!= (Name :await) "c"))`},
	{"[a for a in b, lambda: c if d]", `(Evaluate (Comprehension :list (Name :a) (ForClause (Name :a) (Tuple (Name :b) (Lambda (:<lambda> [] [] [] [(Return (Name :c))]))) (Name :d))))`},
	{"def f((a, b)): pass", `(Def [] (:f [(:.0 0 nil)] [] [] [(Assign [(Tuple (Name :a) (Name :b))] (Name :.0))]))`},
	{"\ufeffif a:\r\n\tb\r\n        c \\\r\n()\r", `(If (Name :a) [(Evaluate (Name :b)) (Evaluate (Call (Name :c)))] [])`},

	{"a = (1,\nimport b", `(Invalid) (Import [:b :])`},
	{"a = f(1 2,\n3,\n)\nimport b", `(Invalid) (Evaluate (Tuple (Int 3))) (Invalid) (Import [:b :])`},
	{"a = 'b\nimport b", `(Invalid) (Import [:b :])`},
	{"a $ '''\nimport a\n'''\nimport b", `(Invalid) (Import [:b :])`},
	{"if a b:\n import a\nelse:\n import a\nimport b", `(Invalid) (Import [:b :])`},
	{"def f():\n f() = 1\n import a\nimport b", `(Def [] (:f imports [] [] [] [(Invalid) (Import [:a :])])) (Import [:b :])`},
	{"if a:\nimport b", `(Invalid) (Import [:b :])`},
	{"a\n  b\nimport b", `(Evaluate (Name :a)) (Invalid) (Import [:b :])`},
}

func TestTrees(t *testing.T) {
	for _, test := range trees {
		module := Decode(Summarize([]byte(test.source)))
		if got := dump(module); got != test.want {
			t.Errorf("%s\n got %s\nwant %s", test.source, got, test.want)
		}
		if module.Incomplete != strings.Contains(test.want, "Invalid") {
			t.Errorf("%s\nIncomplete is %v", test.source, module.Incomplete)
		}
	}
}

func TestLimitsLoseOnlyTheStatement(t *testing.T) {
	const n = 20_000
	var indented strings.Builder
	for i := range 200 {
		indented.WriteString(strings.Repeat(" ", i) + "if a:\n")
	}
	for _, source := range []string{
		strings.Repeat("(", n), strings.Repeat("-", n) + "a", strings.Repeat("not ", n) + "a", strings.Repeat("lambda:", n) + "a",
		strings.Repeat("a**", n) + "a", strings.Repeat("a+", n) + "a", strings.Repeat("a.", n) + "a", strings.Repeat("f'{", n),
		"f'" + strings.Repeat("{a:", n), strings.Repeat("[a for a in ", n), "match a:\n case " + strings.Repeat("[", n),
		"if a: b" + strings.Repeat("\nelif a: b", n), indented.String(),
	} {
		module := Decode(Summarize([]byte(source + "\nimport b")))
		if last := module.Body[len(module.Body)-1]; !module.Incomplete || last.Kind != Import {
			t.Errorf("%.30q: Incomplete is %v, and the last statement is %s", source, module.Incomplete, stmtNames[last.Kind])
		}
	}
}

func TestHugeTables(t *testing.T) {
	numbers := strings.Repeat("(1, 'a b'), ", maxTableData)
	got := dump(Decode(Summarize([]byte("a = {'b': [f(), " + numbers + "g()]}"))))
	if want := `(Assign [(Name :a)] (Dict "b" (Unknown (Call (Name :f)) (Call (Name :g)))))`; got != want {
		t.Errorf("got %.200s, want %s", got, want)
	}
	var lazy strings.Builder
	for i := range maxTableData {
		fmt.Fprintf(&lazy, "'models.m%d': ['A%[1]d', 'B%[1]d'],", i)
	}
	if table := Decode(Summarize([]byte("a = {" + lazy.String() + "}"))).Body[0].Value; len(table.Items) != 2*maxTableData {
		t.Errorf("a table of names kept %d items", len(table.Items))
	}
}

func FuzzSummarize(f *testing.F) {
	for _, test := range trees {
		f.Add([]byte(test.source))
	}
	f.Fuzz(func(t *testing.T, source []byte) {
		module := Decode(Summarize(source))
		if !module.Incomplete && strings.Contains(dump(module), "(Invalid)") && !strings.Contains(string(source), "Invalid") {
			t.Error("a function's body does not decode")
		}
		// Damage would take the first statement with it.
		if module := Decode(Summarize(append([]byte("break\nbreak\n"), source...))); module.Body[0].Kind != Break {
			t.Error("the summary does not decode")
		}
	})
}

func FuzzDecode(f *testing.F) {
	for _, test := range trees {
		f.Add(Summarize([]byte(test.source)))
	}
	f.Fuzz(func(_ *testing.T, summary []byte) { dump(Decode(summary)) })
}

func TestTruncatedSummariesAreIncomplete(t *testing.T) {
	summary := Summarize([]byte("import a\ndef f(b=1): return [c for c in b]"))
	for n := 1; n < len(summary); n++ {
		if !Decode(summary[:n]).Incomplete {
			t.Errorf("the first %d bytes pass for a summary", n)
		}
	}
}
