package shell

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/imgcheck/imgcheck/internal/facts"
	"github.com/imgcheck/imgcheck/internal/launch/sim"
	"github.com/imgcheck/imgcheck/internal/loader"
)

func (sh *shell) ldconfig(c sim.Command, dirs []string) {
	if c.User.ID > 0 {
		return // it cannot write the cache
	}
	if slices.ContainsFunc(dirs, func(dir string) bool { return !sim.IsKnown(dir) }) || sh.configLost {
		sh.lose(position{}, "`ldconfig` in "+c.From.Caller())
	}
	sh.Change(func(system *loader.System) {
		system.Cache, system.CacheRebuilt = loader.Ldconfig(system.Tree, sh.Machine(), dirs), true
	})
}

// link models ln, and cp and mv as links: for loading, only $ORIGIN could tell them apart.
func (sh *shell) link(c sim.Command, tool string, operands []string, symbolic bool) {
	if len(operands) == 1 && tool == "ln" {
		operands = append(operands, ".")
	}
	if len(operands) < 2 {
		return
	}
	target := c.Absolute(operands[len(operands)-1])
	for _, source := range operands[:len(operands)-1] {
		name := target
		if sh.System.Tree.IsDir(target) {
			name = path.Join(target, path.Base(source))
		}
		if !symbolic {
			source = c.Absolute(source)
		}
		_, err := sh.System.Tree.Stat(source)
		switch {
		case !sim.IsKnown(source) || !sim.IsKnown(name) || !symbolic && err != nil:
			if sh.NoteMade(name); tool == "ln" || strings.Contains(source+name, ".so") {
				sh.lose(position{}, "`"+tool+"` in "+c.From.Caller())
			}
		case !sh.System.Tree.IsDir(name):
			sh.Change(func(system *loader.System) {
				system.Tree.Add(facts.NewFile(name, fs.ModeSymlink|0o777, facts.Content{Link: source}))
			})
		}
	}
}

func (sh *shell) chmod(c sim.Command, operands []string) {
	for _, name := range operands[min(1, len(operands)):] {
		if file := sh.System.Tree.FileAt(c.Absolute(name)); file != nil && file.Mode&0o111 != 0o111 {
			executable := facts.Content{ELF: file.ELF(), Head: file.Head(), Size: file.Size}
			executable.Text, _ = file.Text()
			executable.Python, _ = file.Python()
			sh.Change(func(system *loader.System) { system.Tree.Add(facts.NewFile(file.Path, file.Mode|0o111, executable)) })
		}
	}
}

// remove takes away libraries and their configuration, as scripts do to get rid of a stub or a compat folder.
func (sh *shell) remove(c sim.Command, operands []string) {
	for _, name := range operands {
		name = c.Absolute(name)
		if _, err := sh.System.Tree.Lstat(name); err == nil && !c.Probing && (strings.Contains(name, ".so") || strings.Contains(name, "/cuda")) {
			sh.Change(func(system *loader.System) { system.Tree.Remove(name) })
		}
	}
}

// redirect gives a statement its input, and returns a function that stores its output once it has run.
func (sh *shell) redirect(at position, statement *syntax.Stmt, s *state) (position, func()) {
	store := func() {}
	for _, r := range statement.Redirs {
		switch {
		case r.Hdoc != nil:
			var err error
			if at.input, err = expand.Document(sh.expansion(at, s), r.Hdoc); err != nil {
				at.input = sim.Unknown
			}
		case r.Op == syntax.WordHdoc:
			at.input = sh.word(at, r.Word, s)
		case r.Op == syntax.RdrIn:
			at.input = sim.Unknown
		case (r.Op == syntax.RdrOut || r.Op == syntax.AppOut || r.Op == syntax.RdrAll) && (r.N == nil || r.N.Value == "1"):
			name, output := sim.Command{Dir: s.dir}.Absolute(sh.word(at, r.Word, s)), &strings.Builder{}
			at.output, store = output, func() { sh.write(name, output.String(), r.Op == syntax.AppOut) }
		case r.Op == syntax.DplOut && r.N == nil:
			at.output = nil
		}
	}
	return at, store
}

// write stores what a script writes to the loader's configuration. Any other file is only noted as made.
func (sh *shell) write(name, text string, appending bool) {
	if !strings.HasPrefix(name, "/etc/ld.so.") && !strings.HasPrefix(name, "/etc/ld-musl") {
		sh.NoteMade(name)
		return
	}
	if sh.configLost = sh.configLost || !sim.IsKnown(text); appending {
		text = sh.System.Tree.ReadText(name) + text
	}
	sh.Change(func(system *loader.System) {
		system.Tree.Add(facts.NewFile(name, 0o644, facts.Content{Text: []byte(text)}))
	})
}
