package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const variablePrefix = "IMGCHECK_"

// holdsCommas names the repeatable flags whose values may hold commas, so that only line breaks separate them.
var holdsCommas = []string{"env", "entrypoint", "command", "gpu", "match", "notify", "slack"}

func variableFor(flag string) string {
	return variablePrefix + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// flagsFromEnvironment gives each flag that was not on the command line the value of its variable.
func (a *app) flagsFromEnvironment(cmd *cobra.Command) error {
	var errs []error
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		// Pipelines set IMGCHECK_VERSION to say what to install.
		if flag.Changed || setByCobra(flag) {
			return
		}
		name := variableFor(flag.Name)
		for _, value := range splitValues(flag, a.env.Getenv(name)) {
			if err := cmd.Flags().Set(flag.Name, value); err != nil {
				errs = append(errs, usagef("%s: %w", name, valueError(flag, value, err)))
			}
		}
	})
	return errors.Join(errs...)
}

func splitValues(flag *pflag.Flag, text string) []string {
	separators := ""
	if _, repeatable := flag.Value.(pflag.SliceValue); repeatable {
		separators = "\n,"
		if slices.Contains(holdsCommas, flag.Name) {
			separators = "\n"
		}
	}
	var values []string
	for value := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
		value = strings.TrimSpace(value)
		if value != "" {
			values = append(values, value)
		}
	}
	return values
}
