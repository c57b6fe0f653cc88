package cli

import (
	"context"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/imgcheck/imgcheck/inspect"
	"github.com/imgcheck/imgcheck/internal/base/textfile"
	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/report/ldd"
)

func newLddCommand(app *app) *cobra.Command {
	var (
		hosts hostFlags
		image imageFlags
		out   outputFlags
		env   []string
	)
	cmd := &cobra.Command{
		Use:   "ldd IMAGE PATH",
		Short: "Show how one file's libraries resolve",
		Long: `Show how the libraries of one program or library resolve, as "ldd -r PATH" would inside the container.

It judges nothing, so the exit status is 0 even when a library is missing.`,
		Example: `  imgcheck ldd registry/img:tag /app/ext/gpu_nms.so
  imgcheck ldd registry/img:tag python3 --host cpu.yaml --env LD_LIBRARY_PATH=/opt/lib`,
		Args: args("IMAGE", "PATH"),
		RunE: func(cmd *cobra.Command, args []string) error {
			for _, entry := range env {
				if err := textfile.CheckEnv(entry); err != nil {
					return usagef("--env: %w", err)
				}
			}
			profiles, err := hosts.load()
			if err != nil {
				return err
			}
			if len(profiles) > 1 {
				return usagef("ldd shows one host at a time, and %d were given", len(profiles))
			}
			if err := out.check(); err != nil {
				return err
			}
			var result *ldd.Result
			err = app.withImage(cmd.Context(), &image, args[0], profiles[0], func(_ context.Context, img *inspect.Image) (err error) {
				result, err = ldd.Resolve((*facts.Handle)(img).Image(), profiles[0], args[1], env)
				return err
			})
			if err != nil {
				return err
			}
			return app.show(&out, result, result.Text(app.colour(&out)))
		},
	}
	hosts.add(cmd)
	section(cmd, "What runs", func(flags *pflag.FlagSet) {
		flags.StringArrayVar(&env, "env", nil, "`KEY=VALUE` set at deploy time; repeatable")
	})
	out.add(cmd, "text", "json")
	image.add(cmd)
	return cmd
}
