package pyast

import (
	"bufio"
	"encoding/hex"
	"flag"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/imgcheck/imgcheck/internal/dev/testenv"
)

var (
	pythonFlag = flag.String("python", "python3", "the interpreter to compare with")
	treeFlag   = flag.String("tree", "", "compare every .py file under this `directory`, not a part of the standard library")
)

// sources lists real Python files.
func sources(tb testing.TB) (python string, paths []string) {
	tb.Helper()
	python = testenv.Need(tb, *pythonFlag)
	if *treeFlag != "" {
		err := filepath.WalkDir(*treeFlag, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() && strings.HasSuffix(path, ".py") {
				paths = append(paths, path)
			}
			return err
		})
		if err != nil {
			tb.Fatal(err)
		}
		return python, paths
	}
	out, err := exec.Command(python, "-c", "import os; print(os.path.dirname(os.__file__))").Output()
	if err != nil {
		tb.Fatal(err)
	}
	for _, pattern := range []string{"[a-d]*.py", "asyncio/[t-z]*.py", "test/test_grammar.py", "test/test_patma.py"} {
		found, _ := filepath.Glob(filepath.Join(strings.TrimSpace(string(out)), pattern))
		paths = append(paths, found...)
	}
	if len(paths) < 30 {
		tb.Fatalf("the standard library has only %d files", len(paths))
	}
	return python, paths
}

// askPython runs a script of testdata, which prints a path, a tab and an answer for each path that it is given.
func askPython(t *testing.T, python string, paths []string, answer func(path, text string), script ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), python, script...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(strings.Join(paths, "\n")), os.Stderr
	out, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewScanner(out)
	lines.Buffer(nil, 1<<30)
	for lines.Scan() {
		if path, text, _ := strings.Cut(lines.Text(), "\t"); text != "" {
			answer(path, text)
		}
	}
	if err := cmd.Wait(); err != nil {
		t.Fatal(err)
	}
}

func readFile(tb testing.TB, path string) []byte {
	tb.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	return data
}

func TestTreesEqualPythons(t *testing.T) {
	python, paths := sources(t)
	files, differing := 0, 0
	askPython(t, python, paths, func(path, tree string) {
		files++
		source := readFile(t, path)
		d := dumper{likeAST: true}
		each(&d, Decode(summarize(source, math.MaxInt)).Body, d.stmt)
		if got, want := firstDifference(d.words, strings.Fields(tree), utf8.Valid(source)); got != want {
			differing++
			t.Errorf("%s:\n got %.400s\nwant %.400s", path, got, want)
		}
	}, "testdata/dump.py")
	t.Logf("%d of %d files differ; Python refused %d more", differing, files, len(paths)-files)
	if files < len(paths)/2 {
		t.Error("too few files were compared")
	}
}

func firstDifference(got, want []string, isUTF8 bool) (gotThere, wantThere string) {
	redacted := hex.EncodeToString([]byte("://x:x@"))
	for g, w := 0, 0; g < len(got) && w < len(want); g, w = g+1, w+1 {
		isString := want[w][0] == '\''
		switch {
		case got[g] == want[w]:
		case isString && got[g] == "hidden" && want[w] != "'":
		case isString && got[g][0] == '\'' && (!isUTF8 || want[w] == "'?" || strings.Contains(got[g], redacted)):
		default:
			around := func(words []string, i int) string {
				return strings.Join(words[max(i-12, 0):min(i+12, len(words))], " ")
			}
			return around(got, g), around(want, w)
		}
	}
	return "", ""
}

func BenchmarkSummarize(b *testing.B) {
	_, paths := sources(b)
	var files [][]byte
	size, summarized := 0, 0
	for _, path := range paths {
		source := readFile(b, path)
		files, size, summarized = append(files, source), size+len(source), summarized+len(Summarize(source))
	}
	b.SetBytes(int64(size))
	b.ReportAllocs()
	for b.Loop() {
		for _, source := range files {
			Summarize(source)
		}
	}
	b.ReportMetric(100*float64(summarized)/float64(size), "%-of-source")
}

func BenchmarkDecode(b *testing.B) {
	_, paths := sources(b)
	var summaries [][]byte
	for _, path := range paths {
		summaries = append(summaries, Summarize(readFile(b, path)))
	}
	b.ReportAllocs()
	for b.Loop() {
		for _, summary := range summaries {
			Decode(summary)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*len(paths)), "µs/module")
}
