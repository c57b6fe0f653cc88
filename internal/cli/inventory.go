package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/imgcheck/imgcheck/inspect"
	"github.com/imgcheck/imgcheck/internal/check"
	"github.com/imgcheck/imgcheck/internal/host"
	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/report/inventory"
	"github.com/imgcheck/imgcheck/rules"
)

type inventoryFlags struct {
	image     imageFlags
	output    outputFlags
	installed bool
}

func newInventoryCommand(app *app) *cobra.Command {
	var f inventoryFlags
	cmd := &cobra.Command{
		Use:   "inventory IMAGE",
		Short: "List the image's GPU stack, and what a host needs to run it",
		Long: `Lists NVIDIA's libraries and every file with GPU code, each with its version and the evidence for it,
and works out the lowest driver, the GPUs, the glibc and the CPU level that the image needs.

The needs are those of what the image is known to load when it starts as its config says.`,
		Example: "  imgcheck inventory registry.example.com/ml/train:v8",
		Args:    args("IMAGE"),
		RunE:    func(cmd *cobra.Command, given []string) error { return app.inventory(cmd, &f, given[0]) },
	}
	f.output.add(cmd, "text", "json")
	section(cmd, outputSection, func(flags *pflag.FlagSet) {
		flags.BoolVar(&f.installed, "installed", false, "give the needs of all that is installed, loaded or not")
	})
	f.image.add(cmd)
	return cmd
}

func (a *app) inventory(cmd *cobra.Command, f *inventoryFlags, reference string) error {
	if err := f.output.check(); err != nil {
		return err
	}
	var taken *inventory.Inventory
	err := a.withImage(cmd.Context(), &f.image, reference, host.Any(), func(ctx context.Context, image *inspect.Image) (err error) {
		var results []rules.Result
		if !f.installed {
			results, err = rules.Check(ctx, image, nil, rules.Options{ListLoaded: true})
			if err != nil {
				return fmt.Errorf("%w; --installed does without following it", err)
			}
		}
		img := (*facts.Handle)(image).Image()
		taken = inventory.Take(img, check.KnownLoaded(results))
		if img.Err() != nil {
			return fmt.Errorf("reading the facts of %s: %w", reference, img.Err())
		}
		return nil
	})
	if err != nil {
		return err
	}
	return a.show(&f.output, taken, taken.Text())
}
