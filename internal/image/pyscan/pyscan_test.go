package pyscan

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var reductions = []struct{ name, source, want string }{
	{"imports alone", "import a.b as c, d  # why\nfrom . import (x,\n    y as z)\nprint(x)\n", "import a.b as c,d\nfrom.import(x,y as z)\n"},
	{"strings are not code", "'''\nimport a\n'''\ntext = \"import b; \\\" import c\"\nlog('import_module(x) failed')\n", ""},
	{"byte order mark and CRLF", "\xef\xbb\xbfimport a\r\nif b:\r\n\timport \\\r\n c\r\n", "import a\nif b:\n import c\n"},
	{"one-line blocks", "try: import a; import b\nexcept ImportError: pass\n", "try:\n import a\n import b\nexcept ImportError:\n"},
	{"an else keeps its tests", "if x: pass\nelif y: pass\nelse:\n    import a\n", "if x:\nelif y:\nelse:\n import a\n"},
	{"a handler keeps its raise", "try:\n    import a\nexcept Exception as e:\n    raise ImportError('help') from e\n", "try:\n import a\nexcept Exception as e:\n raise ImportError\n"},
	{"a stand-in is kept without its value", "try:\n    import a\nexcept ImportError:\n    a = Fake('key')\n", "try:\n import a\nexcept ImportError:\n a=_\n"},
	{
		"only what feeds a load is kept",
		"TOKEN = 'secret'\nNAME = 'liba.so'\nclient = Client(TOKEN)\nlib = ctypes.CDLL(f'{HERE}/' + NAME)\nHERE = '/opt'\n",
		"assert 'CDLL'\nNAME='liba.so'\nlib=ctypes.CDLL(f'{HERE}/'+NAME)\nHERE='/opt'\n",
	},
	{
		"a function that only imports loses its details",
		"async def f(password='secret'):\n    if password == 'secret':\n        return 1\n    import a\n    return 2\n",
		"def f():\n if _:\n  return _\n import a\n",
	},
	{"a call leads to a load", "def load(n):\n    return CDLL(n)\nload('liba.so')\nother('secret')\n", "assert 'CDLL'\ndef load(n):\n return CDLL(n)\nload('liba.so')\n"},
	{"a call that may be skipped is not followed", "def f():\n    import a\nx = f() if y else None\n", "def f():\n import a\n"},
	{"a console script", "from a import main\nif __name__ == '__main__':\n    sys.exit(main())\n", "from a import main\nif __name__=='__main__':\n main()\n"},
	{"match is also a name", "match = 1\nmatch x:\n    case 1:\n        import a\n", "with _:\n if _:\n  import a\n"},
	{"a feature is noted", "s = Session(providers=['CUDAExecutionProvider'])\n", "assert 'CUDAExecutionProvider'\n"},
}

func TestScan(t *testing.T) {
	for _, c := range reductions {
		if diff := cmp.Diff(c.want, string(Scan([]byte(c.source)))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.name, diff)
		}
	}
}

func TestParse(t *testing.T) {
	name := func(text string) *Expr { return &Expr{Kind: Name, Text: text} }
	binary := func(operator string, left, right *Expr) *Expr {
		return &Expr{Kind: Binary, Text: operator, Items: []*Expr{left, right}}
	}
	got := Parse([]byte("from..a.b import(c as d,e)\nif a or b not in c:\n try:\n  f(x,mode=y)\n except(A,B)as e:\n  raise\nelif a<b<c:\n"))
	want := []*Statement{
		{Kind: From, Name: "a.b", Level: 2, Names: []Alias{{"c", "d"}, {"e", ""}}},
		{
			Kind:  If,
			Value: binary("or", name("a"), &Expr{Kind: Not, Items: []*Expr{binary("in", name("b"), name("c"))}}),
			Body: []*Statement{{
				Kind: Try,
				Body: []*Statement{{Kind: Evaluate, Value: &Expr{Kind: Call, Items: []*Expr{
					name("f"), name("x"), {Kind: Keyword, Text: "mode", Items: []*Expr{name("y")}},
				}}}},
				Handlers: []Handler{{Catches: []string{"A", "B"}, As: "e", Body: []*Statement{{Kind: Raise}}}},
			}},
			Else: []*Statement{{Kind: If, Value: binary("and", binary("<", name("a"), name("b")), binary("<", name("b"), name("c")))}},
		},
	}
	if diff := cmp.Diff(want, got.Body); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// FuzzScan checks that any bytes are accepted, and that an import on the first line survives whatever follows it.
func FuzzScan(f *testing.F) {
	for _, c := range reductions {
		f.Add(c.source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		Parse([]byte(source))
		body := Parse(Scan([]byte("import first\n" + source))).Body
		if len(body) == 0 || body[0].Kind != Import || body[0].Names[0].Name != "first" {
			t.Errorf("the first import was lost: %q", Scan([]byte("import first\n"+source)))
		}
	})
}

func BenchmarkScan(b *testing.B) {
	var source []byte
	for _, c := range reductions[3:] {
		source = append(source, c.source+strings.Repeat("def other(self, x):\n    '''Says what it does.'''\n    return self.value[x] + compute(x, 2)\n", 50)...)
	}
	b.SetBytes(int64(len(source)))
	for b.Loop() {
		Scan(source)
	}
}

func TestEveryWordIsFoundAtEveryOffset(t *testing.T) {
	for _, set := range []*wordSet{effects, mentions} {
		for _, word := range set.words {
			for _, before := range []string{"", " ", "  "} {
				if got := set.presentIn([]byte(before + string(word))); len(got) != 1 || string(got[0]) != string(word) {
					t.Errorf("%q after %d spaces: found %q", word, len(before), got)
				}
			}
		}
	}
}
