package ldso_test

import (
	"debug/elf"
	"fmt"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

// TestCases covers what the differential tests cannot: other hosts, other
// distributions, and what the model does beyond the real loader.
//
// Each "start" section of a case holds a transcript. Its title gives the
// program, the host (machine=, kernel=, cpu=, page=, uid=) and the environment.
// Lines that start with "$" are dlopen calls; all others are what must come out.
func TestCases(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txtar")
	must(t, err)
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			archive, err := txtar.ParseFile(file)
			must(t, err)
			tree, runs := treeOf(t, archive), 0
			for _, section := range archive.Files {
				if words, ok := strings.CutPrefix(section.Name, "start "); ok {
					runs++
					if got := transcript(t, &ldso.System{Tree: tree}, strings.Fields(words), string(section.Data)); got != string(section.Data) {
						t.Errorf("-- %s --\n%s\nwant:\n%s", section.Name, got, section.Data)
					}
				}
			}
			if runs == 0 {
				t.Error("the case starts nothing")
			}
		})
	}
}

func transcript(t *testing.T, sys *ldso.System, words []string, script string) string {
	var env []string
	for _, word := range words[1:] {
		key, value, _ := strings.Cut(word, "=")
		number, _ := strconv.Atoi(value) // zero for the keys that take no number
		switch key {
		case "machine":
			sys.Machine = map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}[value]
		case "kernel":
			sys.Kernel = value
		case "cpu":
			sys.CPULevel = number
		case "page":
			sys.PageSize = int64(number)
		case "uid":
			sys.User = &ldso.User{UID: number}
		default:
			env = append(env, word)
		}
	}
	var out strings.Builder
	show := func(load *ldso.Load) {
		for _, o := range load.Added {
			if o.Parent != nil && o.FoundBy != ldso.ByInterpreter && o.Name != "libc.so.6" {
				fmt.Fprintf(&out, "%s by %s\n", o.Path, o.FoundBy)
			}
		}
		for _, f := range load.Failures {
			verb := "fails"
			if f.Tolerated {
				verb = "tolerates"
			}
			fmt.Fprint(&out, strings.TrimSpace(fmt.Sprintf("%s %v: %s %s", verb, f.Kind, path.Base(f.Name), f.Version)))
			for _, s := range f.Skipped {
				fmt.Fprintf(&out, " (%s: %s)", s.Path, s.Reason)
			}
			out.WriteString("\n")
		}
	}
	p, load := ldso.Start(sys, words[0], env, "/")
	show(load)
	for line := range strings.Lines(script) {
		if call, ok := strings.CutPrefix(line, "$ "); ok {
			if p == nil {
				t.Fatalf("no process to dlopen in:\n%s", out.String())
			}
			out.WriteString(line)
			name, flags, _ := strings.Cut(strings.TrimSpace(call), " ")
			show(p.Dlopen(nil, name, map[string]ldso.Mode{"now": ldso.Now, "global": ldso.Now | ldso.Global}[flags]))
		}
	}
	return out.String()
}
