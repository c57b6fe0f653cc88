package cli

import (
	"github.com/spf13/cobra"

	"github.com/imgcheck/imgcheck/internal/base/release"
)

// subcommands lists the commands in the order in which help shows them.
func subcommands(app *app) []*cobra.Command {
	return []*cobra.Command{
		newCheckCommand(app),
		newDiffCommand(app),
		newLddCommand(app),
		newInventoryCommand(app),
		newHostCommand(app),
		newRulesCommand(app),
		newExplainCommand(app),
		newServeCommand(app),
		newCacheCommand(app),
		newVersionCommand(app),
	}
}

func init() { cobra.EnableCommandSorting = false }

// newRootCommand returns the check command under the program's own name, with every other beneath it.
func newRootCommand(app *app) *cobra.Command {
	root := newCheckCommand(app)
	root.Use = "imgcheck IMAGE"
	root.Short = "Say what native code in a container image will fail on a host"
	root.Version = release.String()
	root.SetVersionTemplate(versionLine())
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetIn(app.env.Stdin)
	root.SetOut(app.env.Stdout)
	root.SetErr(app.env.Stderr)
	root.SetFlagErrorFunc(flagError)
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error { return app.flagsFromEnvironment(cmd) }
	root.AddCommand(subcommands(app)...)
	root.InitDefaultCompletionCmd()
	root.SetUsageFunc(writeUsage)
	for _, command := range root.Commands() {
		requireSubcommand(command)
	}
	return root
}

// Describe returns the tree of commands, for making manual pages.
func Describe() *cobra.Command { return newRootCommand(&app{}) }
