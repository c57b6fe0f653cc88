package shell

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/imgcheck/imgcheck/internal/dev/testenv"
	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
	"github.com/imgcheck/imgcheck/internal/startup/state"
)

const probeScript = "#!/bin/sh\nprintf '<%s>' \"$@\" >>\"$TOP/log\"; echo >>\"$TOP/log\"\n"

var files = []string{"app/bin/run", "app/lib/liba.so", "extra/lib/libb.so"}

func TestAgreesWithBash(t *testing.T) {
	if runtime.GOOS != "linux" {
		testenv.Skip(t, "the scripts use GNU's tools")
	}
	bash := testenv.Need(t, "bash")
	archive, err := txtar.ParseFile("testdata/scripts.txtar")
	if err != nil {
		t.Fatal(err)
	}
	for _, script := range archive.Files {
		t.Run(script.Name, func(t *testing.T) {
			top, want := runForReal(t, bash, string(script.Data))
			if diff := cmp.Diff(want, probes(top, string(script.Data))); diff != "" {
				t.Errorf("-bash +model:\n%s", diff)
			}
		})
	}
}

// What cannot be known must not look known.
func TestUnknownStaysUnknown(t *testing.T) {
	for _, script := range []string{
		`cd "$(hostname)/.."; probe "$PWD"`,
		`popd; probe "$PWD"`,
		`probe "$(realpath "$(hostname)/../x")"`,
		`x=$(hostname); probe "${#x}"`,
		`probe "$(compgen -G '*')"`,
	} {
		if got := probes("/top", script); got == "" || state.IsKnown(got) {
			t.Errorf("%s gives %q", script, got)
		}
	}
}

func runForReal(t *testing.T, bash, script string) (top, log string) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	top, err := filepath.EvalSymlinks(t.TempDir())
	check(err)
	for _, name := range files {
		check(os.MkdirAll(filepath.Dir(top+"/"+name), 0o755))
		check(os.WriteFile(top+"/"+name, nil, 0o644))
	}
	check(os.Symlink("app", top+"/current"))
	check(os.WriteFile(top+"/probe", []byte(probeScript), 0o755))
	cmd := exec.Command(bash, "-c", script+"\ntrue")
	cmd.Dir, cmd.Env = top, []string{"TOP=" + top, "PATH=" + top + ":" + os.Getenv("PATH")}
	check(cmd.Run())
	written, err := os.ReadFile(top + "/log")
	check(err)
	return top, string(written)
}

// probes follows a script, and returns what probeScript would have logged.
func probes(top, script string) string {
	tree := facts.NewTree()
	for _, name := range files {
		tree.Add(facts.NewFile(top+"/"+name, 0o644, facts.Content{Head: []byte("#!")}))
	}
	tree.Add(facts.NewFile(top+"/current", fs.ModeSymlink|0o777, facts.Content{Link: "app"}))
	container := &state.Container{
		Image: &facts.Image{Tree: tree}, System: &ldso.System{Tree: tree}, Graph: &graph.Graph{},
		Budget: state.Budget{MaxDepth: 50, MaxWork: 1e7, Canceled: func() error { return nil }},
	}
	runner := For(container)
	var log strings.Builder
	container.Run = func(c state.Command) bool {
		switch c.Argv[0] {
		case "probe":
			log.WriteString("<" + strings.Join(c.Argv[1:], "><") + ">\n")
		case "bash":
			runner.RunShell(c)
		case "f":
			return false
		}
		return true
	}
	runner.RunShell(state.Command{Argv: []string{"bash", "-c", script}, Dir: top})
	return log.String()
}
