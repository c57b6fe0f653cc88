package cli

import (
	"fmt"
	"io"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/imgcheck/imgcheck/internal/base/release"
)

func newVersionCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  args(),
		RunE: func(*cobra.Command, []string) error {
			return app.write(&outputFlags{}, func(w io.Writer) error {
				_, err := io.WriteString(w, versionLine())
				return err
			})
		},
	}
}

func versionLine() string {
	return fmt.Sprintf("imgcheck %s (%s, %s/%s)\n", release.String(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
