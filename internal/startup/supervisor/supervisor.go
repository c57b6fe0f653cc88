// Package supervisor follows the programs that start others from files of their own: supervisord, runit, s6, s6-overlay and uWSGI.
package supervisor

import (
	"path"
	"strings"

	"github.com/imgcheck/imgcheck/internal/base/environ"
	"github.com/imgcheck/imgcheck/internal/base/memo"
	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/state"
)

// Provider takes supervisors by name, since some are scripts.
var Provider = state.Provider{
	Keep: []facts.Keep{settingsFiles.Keep, {Patterns: []string{"s6-rc.d/*/up", "s6-rc.d/*/contents", "s6-rc.d/*/dependencies"}}},
	Follow: func(k *state.Container, c state.Command, program state.Program) bool {
		return runnerFor(k).follow(c, program)
	},
}

type runner struct {
	*state.Container
	inSupervisord bool         // its own script is being followed
	containerEnv  environ.List // what s6-overlay put aside, for with-contenv
}

var runnerFor = memo.Once(func(k *state.Container) *runner { return &runner{Container: k} })

func (r *runner) follow(c state.Command, program state.Program) bool {
	var then func(state.Command)
	switch name := program.Name(); {
	case name == "supervisord" && !r.inSupervisord:
		r.supervisord(c, program)
		return true
	case program.Path == "/init" && r.System.Tree.Exists("/command/s6-svscan"), program.Path == "/init" && r.System.Tree.IsDir("/etc/s6/init"):
		r.overlay(c)
		return true
	case name == "with-contenv":
		if r.containerEnv != nil {
			c.Env = r.containerEnv
		}
		r.Run(c.With(c.Argv[1:]))
		return true
	case !program.File.IsELF():
		return false
	case name == "uwsgi" || name == "uwsgi-core" || strings.HasPrefix(name, "uwsgi_python"):
		r.uwsgi(c, program)
		return true
	case name == "runsvdir" || name == "s6-svscan":
		then = r.scanDirectory
	case name == "runsv" || name == "s6-supervise":
		then = func(c state.Command) { r.service(c, c.Absolute(c.Argv[len(c.Argv)-1])) }
	case name == "execlineb":
		then = r.execline
	default:
		return false
	}
	if r.StartOnce(c, program.Path).Process != nil {
		if program.Name() != "execlineb" {
			c.From = c.From.Then(graph.Exec, program.Path)
		}
		then(c)
	}
	return true
}

// start runs one of a supervisor's programs. The supervisor outlives a failure, but the service is then down.
func (r *runner) start(c state.Command, argv []string) {
	c.Child, c.Fatal, c.Preliminary, c.FromShell, c.Input = true, !c.Probing, false, false, ""
	idle := r.Idle // one program that only waits does not make the image a base
	r.Run(c.With(argv))
	r.Idle = idle
}

// scanDirectory follows runsvdir and s6-svscan.
func (r *runner) scanDirectory(c state.Command) {
	_, operands := state.SplitOptions(c.Argv[1:], "-t -c -C -L -d -X")
	dir := c.Absolute(append(operands, ".")[0])
	if r.services(c, dir) == 0 || r.MayArrive(dir) {
		r.Lose(c, true, "not all the services in %s are known; name their programs with --entry", dir)
	}
}

func (r *runner) services(c state.Command, dir string) (count int) {
	for _, entry := range r.System.Tree.ReadDir(dir) {
		if service := path.Join(dir, entry.Name()); !strings.HasPrefix(entry.Name(), ".") && r.System.Tree.IsDir(service) {
			r.service(c, service)
			count++
		}
	}
	return count
}

func (r *runner) service(c state.Command, dir string) {
	if r.System.Tree.Exists(dir + "/down") {
		c.Reach = max(c.Reach, graph.Deferred) // it waits to be started
	}
	for _, c.Dir = range []string{dir, dir + "/log"} {
		if r.System.Tree.Exists(c.Dir + "/run") {
			r.start(c, []string{c.Dir + "/run"})
		}
	}
}
