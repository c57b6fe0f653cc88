// Package cli is the imgcheck command line. [Run] is the whole program, as a function of its context,
// environment, streams and arguments. A command here only parses, calls and prints.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/imgcheck/imgcheck/internal/base/safetext"
)

// The exit statuses.
const (
	exitPass       = 0
	exitFindings   = 1
	exitIncomplete = 2
)

// errFindings ends a command that has already printed its findings.
var errFindings = errors.New("there are findings")

// Env is the world outside the program.
type Env struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Getenv         func(string) string
	Now            func() time.Time
}

// app is what every command is handed.
type app struct {
	env Env
}

// Main runs the program in this process's own environment, and returns the exit status.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	// With a handler, a closed pipe is an error from Write and not the end of the process.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return Run(ctx, Env{os.Stdin, os.Stdout, os.Stderr, os.Getenv, time.Now}, os.Args[1:])
}

// Run runs one command line, and returns the exit status.
func Run(ctx context.Context, env Env, args []string) int {
	command, err := execute(ctx, newRootCommand(&app{env}), args)
	switch {
	case err == nil:
		return exitPass
	case errors.Is(err, errFindings):
		return exitFindings
	case ctx.Err() != nil:
		err = fmt.Errorf("stopped before the end: %w", context.Cause(ctx))
	}
	fmt.Fprintln(env.Stderr, "imgcheck:", strings.ReplaceAll(safetext.Lines(err.Error()), "\n", "\n  "))
	if _, ok := errors.AsType[usageError](err); ok {
		fmt.Fprintf(env.Stderr, "See \"%s --help\".\n", command.CommandPath())
	}
	return exitIncomplete
}

func execute(ctx context.Context, root *cobra.Command, args []string) (*cobra.Command, error) {
	if command, _, err := root.Find(args); err == nil && !slices.Contains(args, cobra.ShellCompRequestCmd) {
		if err := checkDashes(command, args); err != nil {
			return command, err
		}
	}
	root.SetArgs(append([]string{}, args...)) // cobra takes nil to mean os.Args
	return root.ExecuteContextC(ctx)
}
