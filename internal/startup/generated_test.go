package startup

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/imgcheck/imgcheck/internal/dev/testenv"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
)

// A generator writes Python programs whose one way to fail is to import a module that is absent.
type generator struct {
	random    *rand.Rand
	names     int
	uncertain bool // it also writes tests whose outcome only a real run knows
}

// shapes are statements. BODY stands for a block, TEST for a condition and NAME for a new name.
var shapes = []string{
	"if TEST:\nBODY\nelse:\nBODY",
	"if TEST:\nBODY",
	"try:\nBODY\nexcept ImportError:\nBODY",
	"try:\nBODY\nexcept KeyError:\nBODY\nelse:\nBODY",
	"try:\nBODY\nexcept Exception:\n if TEST:\n  raise",
	"try:\nBODY\nfinally:\n state['on'] = TEST",
	"for NAME in range(2):\n if TEST:\n  break\nBODY\nelse:\nBODY",
	"def NAME():\n if TEST:\n  return\nBODY\nNAME()",
	"def NAME():\nBODY",
	"def NAME():\nBODY\nTEST and {'key': NAME}['key']()",
	"@twice\ndef NAME():\nBODY\nNAME()",
	"def NAME(self):\nBODY\nclass Sub(Base):\n hook = NAME\nSub().ready",
	"def NAME():\n yield\nBODY\nlist(NAME())",
	"with Manager(TEST):\nBODY",
}

const preamble = `import importlib, os
state = {'on': False}
def twice(f):
 def wrapper():
  f()
  f()
 return wrapper
class Base:
 @property
 def ready(self):
  return self.hook()
class Manager:
 def __init__(self, swallows):
  self.swallows = swallows
 def __enter__(self):
  return self
 def __exit__(self, *error):
  return self.swallows
`

func (g *generator) pick(choices ...string) string { return choices[g.random.IntN(len(choices))] }

func (g *generator) test() string {
	if g.uncertain && g.random.IntN(2) == 0 {
		return g.pick("(os.getpid() > 0)", "(os.getpid() < 0)")
	}
	return g.pick("state['on']", "(not state['on'])", "('a' in 'ab'.split('b'))", "(len([1]) > 1)")
}

func (g *generator) statement(depth int) string {
	if depth == 0 || g.random.IntN(4) == 0 {
		return g.pick("pass", "pass", "state['on'] = True", "state['on'] = False", "state.update(on=not state['on'])", "import absent", "importlib.import_module('ab' + 'sent')")
	}
	g.names++
	var lines []string
	for line := range strings.SplitSeq(strings.ReplaceAll(g.pick(shapes...), "NAME", fmt.Sprint("name", g.names)), "\n") {
		if line == "BODY" {
			line = " " + strings.ReplaceAll(g.statement(depth-1), "\n", "\n ")
		}
		lines = append(lines, strings.ReplaceAll(line, "TEST", g.test()))
	}
	return strings.Join(lines, "\n")
}

const judge = `import json, sys
def fails(source):
    try:
        exec(source, {"__name__": "__main__"})
    except ModuleNotFoundError:
        return True
    return False
print(json.dumps([fails(source) for source in json.load(sys.stdin)]))`

// Where every test can be evaluated the verdict must be that of a real run. Elsewhere an error must be a real failure.
func TestGeneratedProgramsAgainstPython(t *testing.T) {
	python := exec.CommandContext(t.Context(), testenv.Need(t, "python3"), "-I", "-c", judge)
	programs := make([]string, 600)
	for i := range programs {
		g := &generator{random: rand.New(rand.NewPCG(uint64(i), 0)), uncertain: i%2 == 1}
		programs[i] = preamble + g.statement(3) + "\n" + g.statement(3) + "\n"
	}
	input, _ := json.Marshal(programs)
	python.Stdin = strings.NewReader(string(input))
	output, err := python.Output()
	var fails []bool
	if err != nil || json.Unmarshal(output, &fails) != nil || !slices.Contains(fails, true) || !slices.Contains(fails, false) {
		t.Fatalf("the real runs: %v, %s", err, output)
	}
	for i, program := range programs {
		got, err := follow(map[string]string{"/a.py": program, "/usr/lib/python3.11/importlib/__init__.py": ""}, 0, "python3", "/a.py")
		if err != nil {
			t.Fatal(err)
		}
		isError := slices.ContainsFunc(got.Refusals, func(r *graph.Refusal) bool { return r.Edge.PathReach() == graph.Known })
		if isError != fails[i] && (isError || i%2 == 0) {
			t.Errorf("program %d: error is %v, but its failure in a real run is %v:\n%s", i, isError, fails[i], strings.TrimPrefix(program, preamble))
		}
	}
}
