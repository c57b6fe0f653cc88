package shell

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/startup/state"
)

var (
	// mayCure matches shell text that could change which libraries are found.
	mayCure = regexp.MustCompile(`LD_|ldconfig|\bln\s|\binstall\b`)
	// settingsPrinters print shell code for eval that never touches the loader's variables.
	settingsPrinters = strings.Fields("dircolors lesspipe ssh-agent gpg-agent dbus-launch locale locale-check resize fixuid pyenv rbenv")
	// filters print nothing that is not in their arguments or their input.
	filters = strings.Fields("cat grep egrep sed xargs tr cut sort head tail")
)

// lose records shell text that cannot be followed and that may change where libraries are found.
func (sh *shell) lose(at position, what string) {
	if at.startup {
		return // completions and colours; what matters in such files is written out plainly
	}
	sh.Unmodelled.Search = strings.ReplaceAll(what, state.Unknown, "…")
	sh.skip(at, what)
}

// skip records shell text that cannot be followed and that cures nothing. It may still be the application's start.
func (sh *shell) skip(at position, what string) {
	sh.unknownFunctions = true
	if at.last && sh.command.Fatal {
		sh.MarkIncomplete("%s could not be followed", what)
	}
	sh.NotChecked("%s could not be followed", what)
}

// noteOutput remembers whether a program's unknown output could set the loader's variables, should it be evaluated.
func (sh *shell) noteOutput(c state.Command) {
	name, sources := path.Base(c.Argv[0]), c.Argv[1:]
	if found := sh.LookPath(c, c.Argv[0]); found.File == nil || slices.Contains(settingsPrinters, name) {
		return
	} else if !found.File.IsELF() {
		sources = []string{found.Path}
	} else if !slices.Contains(filters, name) {
		sh.suspectOutput = true
		return
	}
	for _, source := range sources {
		at := c.Absolute(source)
		_, mounted := sh.Graph.UnknownMount(at)
		text, kept := []byte(source), state.IsKnown(source) && !state.MadeAtRunTime(at) && (!mounted || !strings.Contains(source, "/"))
		if file := sh.System.Tree.FileAt(at); file != nil {
			text, kept = file.Text()
		}
		sh.suspectOutput = sh.suspectOutput || !kept || mayCure.Match(text)
	}
}

// loseOutput is [shell.lose] for the evaluation of what programs have just printed.
func (sh *shell) loseOutput(at position, what string) {
	if sh.suspectOutput {
		sh.lose(at, what)
	} else if !at.startup {
		sh.skip(at, what)
	}
}
