package supervisor

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestSettingsKeepNoSecret(t *testing.T) {
	kept := fmt.Sprint(*readSettings([]byte("[inet_http_server]\npassword=hunter2\n[program:a]\ncommand=a\nenvironment=TOKEN=\"hunter2\",\n  PATH=\"/opt/bin\"\n")))
	if strings.Contains(kept, "hunter2") || !strings.Contains(kept, "PATH=/opt/bin") {
		t.Error(kept)
	}
}

func TestSplit(t *testing.T) {
	if got := split(`sh -c "a \"b\" $c"'d e' f\ g`); !slices.Equal(got, []string{"sh", "-c", `a "b" $cd e`, "f g"}) {
		t.Errorf("%q", got)
	}
}

func FuzzReadSettings(f *testing.F) {
	f.Add("[program:a]\ncommand=sh -c 'a b' ; note\nenvironment=A=\"1\",\n B=2\n[uwsgi]\nenv = A=1\n")
	f.Fuzz(func(_ *testing.T, text string) {
		readSettings([]byte(text))
		split(text)
	})
}

func FuzzExecline(f *testing.F) {
	f.Add("#!/bin/execlineb -P\nif { a { \"b c\" } }\nd ${e}")
	f.Fuzz(func(t *testing.T, text string) {
		words := execlineWords(text)
		if block, rest := cutBlock(words); len(block)+len(rest) > len(words) {
			t.Errorf("%q and %q came of %q", block, rest, words)
		}
	})
}
