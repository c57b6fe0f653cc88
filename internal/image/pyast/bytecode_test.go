package pyast

import (
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/imgcheck/imgcheck/internal/dev/testenv"
)

func compile(t *testing.T, python string, paths []string, each func(path string, m *Module)) {
	t.Helper()
	askPython(t, python, paths, func(path, text string) {
		pyc, _ := hex.DecodeString(text)
		module := Decode(SummarizeBytecode(pyc))
		if module.Incomplete || !module.ImportsOnly {
			t.Errorf("%s: its bytecode was not read", path)
		}
		each(path, module)
	}, "testdata/compile.py", filepath.Join(t.TempDir(), "a.pyc"))
}

const everyKindOfImport = `
import a.b
from ..c import d, e
if x:
    import f
else:
    import g
try:
    import h
    import i
except ImportError:
    import j
else:
    import k
for y in x:
    import l
import m
def n():
    import o
if x:
    raise ImportError
import p
`

func TestBytecodeTellsHowSureAnImportIs(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.py")
	if err := os.WriteFile(path, []byte(everyKindOfImport), 0o600); err != nil {
		t.Fatal(err)
	}
	got := map[string]string{}
	compile(t, testenv.Need(t, *pythonFlag), []string{path}, func(_ string, m *Module) {
		eachImport(m.Body, "", func(name, under string) { got[name] = under })
	})
	want := map[string]string{"a.b": "", "..c:d": "", "..c:e": "", "f": "If", "g": "If", "h": "Try", "i": "Try", "j": "If", "k": "If", "l": "If", "m": "", "o": "If", "p": "If"}
	if strings.HasPrefix(got["j"], "If") {
		got["j"] = "If" // from 3.11 a handler has a handler of its own
	}
	if strings.HasPrefix(got["k"], "If") {
		got["k"] = "If"
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf(" got %v\nwant %v", got, want)
	}
}

// eachImport names each import, with the kinds of the statements around it.
func eachImport(block []*Stmt, under string, visit func(name, under string)) {
	for _, s := range block {
		for _, alias := range s.Aliases {
			switch s.Kind {
			case Import:
				visit(alias.Name, under)
			case From:
				visit(strings.Repeat(".", s.Level)+s.Name+":"+alias.Name, under)
			}
		}
		blocks := [][]*Stmt{s.Body, s.Else, s.Finally}
		for _, clause := range s.Clauses {
			blocks = append(blocks, clause.Body)
		}
		if s.Kind == Def {
			blocks = append(blocks, s.Function.Body())
		}
		for _, inner := range blocks {
			eachImport(inner, under+stmtNames[s.Kind], visit)
		}
	}
}

func TestBytecodeHasTheImportsOfItsSource(t *testing.T) {
	python, paths := sources(t)
	files, imports, dead := 0, 0, 0
	compile(t, python, paths, func(path string, m *Module) {
		files++
		inSource, inBytecode := map[string]bool{}, map[string]bool{} // true for what is at the top
		eachImport(Decode(Summarize(readFile(t, path))).Body, "", func(name, under string) { inSource[name] = inSource[name] || under == "" })
		eachImport(m.Body, "", func(name, under string) { inBytecode[name] = inBytecode[name] || under == "" })
		for name := range inBytecode {
			if _, ok := inSource[name]; !ok && !strings.Contains(name, "__") { // older versions leave some names unmangled
				t.Errorf("%s: the source does not import %s", path, name)
			}
		}
		for name, atTop := range inSource {
			imports++
			if _, ok := inBytecode[name]; !ok && atTop {
				t.Errorf("%s: the import of %s is lost", path, name)
			} else if !ok {
				dead++ // the compiler drops "if False:"
			}
		}
	})
	t.Logf("%d files with %d imports, of which %d are not in the bytecode", files, imports, dead)
	if files == 0 || dead > imports/100 {
		t.Error("too few imports were found")
	}
}

// tinyBytecode is "import a" for Python 3.12.
const tinyBytecode = "\xcb\r\r\n" + "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00" + "c" +
	"\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\x00\x00\x00\x00\x00\x00" +
	"s\x0a\x00\x00\x00d\x00d\x01l\x00Z\x00y\x01" + ")\x02i\x00\x00\x00\x00N" + ")\x01z\x01a" + ")\x00z\x00z\x00z\x00z\x00" + "\x01\x00\x00\x00z\x00z\x00"

func TestDamagedBytecodeIsNotRead(t *testing.T) {
	if got := dump(Decode(SummarizeBytecode([]byte(tinyBytecode)))); got != "(Import [:a :])" {
		t.Fatalf("got %s", got)
	}
	for n := range len(tinyBytecode) {
		if SummarizeBytecode([]byte(tinyBytecode[:n])) != nil {
			t.Errorf("the first %d bytes pass for bytecode", n)
		}
	}
}

func FuzzSummarizeBytecode(f *testing.F) {
	f.Add([]byte(tinyBytecode))
	f.Fuzz(func(t *testing.T, pyc []byte) {
		if summary := SummarizeBytecode(pyc); summary != nil && Decode(summary).Incomplete {
			t.Error("the summary does not decode")
		}
	})
}
