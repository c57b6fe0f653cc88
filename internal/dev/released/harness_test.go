package released

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/imgcheck/imgcheck/internal/cli"
)

var record = flag.String("record", "", "run this released `binary`, and fill the empty sections of cli.txtar and api.txtar")

const actAsCommand = "RUN_AS_IMGCHECK"

func TestMain(m *testing.M) {
	if os.Getenv(actAsCommand) != "" {
		os.Exit(cli.Main())
	}
	os.Exit(m.Run())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// command runs imgcheck in a folder that is also its home.
func command(home string, args ...string) *exec.Cmd {
	program := must(os.Executable())
	if *record != "" {
		program = *record
	}
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = home, []string{actAsCommand + "=1", "HOME=" + home, "TMPDIR=" + home}
	return cmd
}

// leaves lists the values in a JSON text by their paths, as in `.results[0].host="t4"`.
// With shapeOnly that is `.results[].host:string`. Other text has none.
func leaves(text []byte, shapeOnly bool) []string {
	found := map[string]bool{}
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for key, member := range value {
				walk(path+"."+key, member)
			}
		case []any:
			found[path+"[]"] = true
			for i, item := range value {
				if shapeOnly {
					walk(path+"[]", item)
				} else {
					walk(fmt.Sprintf("%s[%d]", path, i), item)
				}
			}
		default:
			if shapeOnly {
				found[fmt.Sprintf("%s:%T", path, value)] = true
			} else {
				found[path+"="+string(must(json.Marshal(value)))] = true
			}
		}
	}
	var value any
	if json.Unmarshal(text, &value) == nil {
		walk("", value)
	}
	return slices.Sorted(maps.Keys(found))
}

func wantAll(t *testing.T, what string, got, want []string) {
	t.Helper()
	if lost := slices.DeleteFunc(want, func(fact string) bool { return slices.Contains(got, fact) }); len(lost) > 0 {
		t.Errorf("%s no longer has:\n%s", what, strings.Join(lost, "\n"))
	}
}

// replay gives the name of each section to run, and wants the section's status and JSON fields back.
func replay(t *testing.T, file string, run func(words []string) (status int, output []byte)) {
	archive := must(txtar.ParseFile(file))
	for i, section := range archive.Files {
		status, output := run(strings.Fields(section.Name))
		got := append([]string{fmt.Sprint("status=", status)}, leaves(output, true)...)
		switch {
		case len(section.Data) > 0:
			wantAll(t, section.Name, got, strings.Fields(string(section.Data)))
		case *record == "":
			t.Errorf("%s has not been recorded", section.Name)
		default:
			archive.Files[i].Data = []byte(strings.Join(got, " ") + "\n")
			if err := os.WriteFile(file, txtar.Format(archive), 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
}
