package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/imgcheck/imgcheck/internal/base/suggest"
)

// A usageError is a mistake on the command line. Its message is followed by where to find help.
type usageError struct{ error }

func usagef(format string, values ...any) error { return usageError{fmt.Errorf(format, values...)} }

// args accepts exactly the named arguments.
func args(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, given []string) error {
		switch {
		case len(given) < len(names):
			return usagef("missing %s; usage: %s", strings.Join(names[len(given):], " and "), cmd.UseLine())
		case len(given) > len(names):
			return usagef("unexpected argument %q; usage: %s", given[len(names)], cmd.UseLine())
		}
		return nil
	}
}

// closestCommand returns the subcommand that word is likely to be a typo for, or "".
func closestCommand(parent *cobra.Command, word string) string {
	if strings.ContainsAny(word, "/:@.") {
		return ""
	}
	return suggest.Closest(word, commandNames(parent))
}

func commandNames(parent *cobra.Command) []string {
	var names []string
	for _, command := range parent.Commands() {
		if command.IsAvailableCommand() {
			names = append(names, command.Name())
		}
	}
	return names
}

// requireSubcommand makes a typo beneath a command such as "host" an error. cobra would print help and succeed.
func requireSubcommand(group *cobra.Command) {
	if !group.HasSubCommands() || group.Runnable() {
		return
	}
	group.Args = cobra.ArbitraryArgs
	group.RunE = func(cmd *cobra.Command, given []string) error {
		if len(given) == 0 {
			return usagef("%s needs one of the commands %s", cmd.Name(), strings.Join(commandNames(cmd), ", "))
		}
		return usagef("unknown command %q; %s", given[0], suggest.Hint(given[0], commandNames(cmd)))
	}
}

// checkDashes refuses a long flag with one dash. "-host x" would be read as "-h -ost x", which prints help and
// succeeds: a gate that is open.
func checkDashes(cmd *cobra.Command, given []string) error {
	for _, arg := range given {
		if arg == "--" {
			break
		}
		name, _, _ := strings.Cut(arg, "=")
		long, dashed := strings.CutPrefix(name, "-")
		meantAsLong := cmd.Flags().Lookup(long) != nil || len(long) > 1 && long[0] == 'h'
		if dashed && meantAsLong {
			return usagef("unknown flag: %s; did you mean -%[1]s?", name)
		}
	}
	return nil
}

func flagError(cmd *cobra.Command, err error) error {
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		return usagef("--%s: %w", invalid.GetFlag().Name, valueError(invalid.GetFlag(), invalid.GetValue(), invalid.Unwrap()))
	}
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return usageError{err}
	}
	name := unknown.GetSpecifiedName()
	if letters := unknown.GetSpecifiedShortnames(); letters != "" {
		name = letters
	}
	var names []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	if closest := suggest.Closest(name, names); closest != "" {
		return usagef("%w; did you mean --%s?", err, closest)
	}
	return usageError{err}
}

// valueError words the errors of Go's parsers for people.
func valueError(flag *pflag.Flag, value string, err error) error {
	switch kind := flag.Value.Type(); {
	case kind == "bool":
		return fmt.Errorf("%q is not true or false", value)
	case kind == "duration":
		return fmt.Errorf("%q is not a duration with a unit, such as 90s or 10m", value)
	case strings.Contains(kind, "int"):
		return fmt.Errorf("%q is not a whole number", value)
	}
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		return invalid.Unwrap()
	}
	return err
}
