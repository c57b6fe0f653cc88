package released

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/spf13/pflag"

	"github.com/imgcheck/imgcheck/internal/cli"
	"github.com/imgcheck/imgcheck/internal/dev/testimage"
	"github.com/imgcheck/imgcheck/rules"
)

// spellings gives "--all" for a switch, "--output= -o" for a flag with a value, and "--host= --host=..." for a repeatable one.
func spellings(flags *pflag.FlagSet) (words []string) {
	flags.VisitAll(func(f *pflag.Flag) {
		if f.NoOptDefVal != "" {
			words = append(words, "--"+f.Name)
		} else {
			words = append(words, "--"+f.Name+"=")
		}
		if _, repeatable := f.Value.(pflag.SliceValue); repeatable {
			words = append(words, "--"+f.Name+"=...")
		}
		if f.Shorthand != "" {
			words = append(words, "-"+f.Shorthand)
		}
	})
	return words
}

func TestCommandsAndFlags(t *testing.T) {
	for _, section := range must(txtar.ParseFile("testdata/flags.txtar")).Files {
		cmd, rest, err := cli.Describe().Find(strings.Fields(section.Name)[1:])
		if err != nil || len(rest) > 0 {
			t.Errorf("%s is no longer a command", section.Name)
			continue
		}
		wantAll(t, section.Name, append(spellings(cmd.LocalFlags()), spellings(cmd.InheritedFlags())...), strings.Fields(string(section.Data)))
	}
}

func TestRuleIDs(t *testing.T) {
	var ids []string
	for _, rule := range rules.All() {
		ids = append(ids, rule.ID)
	}
	wantAll(t, "the list of rules", ids, strings.Fields(string(must(os.ReadFile("testdata/rules.txt")))))
}

// newHome returns a folder with a user's files, and with the test images as OCI layouts.
func newHome(t *testing.T) string {
	home := t.TempDir()
	if err := os.CopyFS(home, os.DirFS("testdata/home")); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"old", "new", "stack"} {
		if err := must(testimage.Parse(must(txtar.ParseFile("testdata/" + name + ".txtar")))).WriteLayout(filepath.Join(home, name)); err != nil {
			t.Fatal(err)
		}
	}
	return home
}

func TestExitStatusesAndJSONFields(t *testing.T) {
	t.Parallel()
	home := newHome(t)
	replay(t, "testdata/cli.txtar", func(args []string) (int, []byte) {
		cmd := command(home, args...)
		output, _ := cmd.Output() // the status is what is compared
		return cmd.ProcessState.ExitCode(), output
	})
}

func TestProfilesKeepTheirMeaning(t *testing.T) {
	t.Parallel()
	home := newHome(t)
	want := leaves(must(os.ReadFile("testdata/home/profile.json")), false)
	for _, file := range []string{"profile.yaml", "profile.json"} {
		shown := must(command(home, "host", "show", file, "--format", "json").Output())
		wantAll(t, file, leaves(shown, false), slices.Clone(want))
	}
}
