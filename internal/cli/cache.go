package cli

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/imgcheck/imgcheck/internal/base/safetext"
	"github.com/imgcheck/imgcheck/internal/image/cache"
	"github.com/imgcheck/imgcheck/internal/image/layer"
	"github.com/imgcheck/imgcheck/internal/startup"
)

func newCacheCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{Use: "cache", Short: "Show or empty the cache of what was learnt from layers"}
	cmd.AddCommand(newCacheInfoCommand(app), newCachePruneCommand(app))
	return cmd
}

func newCacheInfoCommand(app *app) *cobra.Command {
	layers := cache.Cache{Version: startup.Keeper.Version}
	var out outputFlags
	cmd := &cobra.Command{
		Use:   "info",
		Short: "Show where the cache is, and its size",
		Args:  args(),
		RunE: func(*cobra.Command, []string) error {
			if err := findCache(&layers); err != nil {
				return err
			}
			current, other, err := layers.Info()
			if err != nil {
				return fmt.Errorf("reading the cache: %w", err)
			}
			return app.write(&out, func(w io.Writer) error {
				if out.format == "json" {
					return writeJSON(w, struct {
						Dir string `json:"dir"`
						cache.Usage
						OtherVersions cache.Usage `json:"other_versions"`
					}{layers.Dir, current, other})
				}
				fmt.Fprintf(w, "%s holds %s\n", safetext.Line(layers.Dir), describeUsage(current))
				if other.Layers > 0 {
					fmt.Fprintf(w, "and %s that this version cannot use\n", describeUsage(other))
				}
				return nil
			})
		},
	}
	section(cmd, "Cache", func(flags *pflag.FlagSet) { addCacheDir(flags, &layers) })
	out.add(cmd, "text", "json")
	return cmd
}

func newCachePruneCommand(app *app) *cobra.Command {
	layers := cache.Cache{Version: startup.Keeper.Version}
	var keep cache.Policy
	var unused age
	cmd := &cobra.Command{
		Use:     "prune",
		Short:   "Empty the cache, or keep only its most recently used layers",
		Example: "  imgcheck cache prune\n  imgcheck cache prune --keep 200MB --older-than 14d",
		Args:    args(),
		RunE: func(*cobra.Command, []string) error {
			if err := findCache(&layers); err != nil {
				return err
			}
			if unused > 0 {
				keep.UsedSince = app.env.Now().Add(-time.Duration(unused))
				if keep.Bytes == 0 {
					keep.Bytes = math.MaxInt64
				}
			}
			removed, kept, err := layers.Prune(keep)
			if err != nil {
				return fmt.Errorf("pruning the cache: %w", err)
			}
			_, err = fmt.Fprintf(app.env.Stdout, "removed %s, kept %s\n", describeUsage(removed), describeUsage(kept))
			return err
		},
	}
	section(cmd, "Cache", func(flags *pflag.FlagSet) {
		addCacheDir(flags, &layers)
		flags.Var(size{&keep.Bytes}, "keep", "keep the most recently used layers, up to `SIZE`")
		flags.Var(&unused, "older-than", "keep the layers that were used within `AGE`, such as 12h or 30d")
	})
	return cmd
}

func addCacheDir(flags *pflag.FlagSet, layers *cache.Cache) {
	flags.StringVar(&layers.Dir, "cache-dir", "", "the cache is in `DIR` (default: your cache folder)")
}

func findCache(layers *cache.Cache) (err error) {
	if layers.Dir == "" {
		layers.Dir, err = cache.DefaultDir()
	}
	return err
}

func describeUsage(u cache.Usage) string {
	if u.Layers == 1 {
		return fmt.Sprintf("1 layer (%s)", layer.FormatSize(u.Bytes))
	}
	return fmt.Sprintf("%d layers (%s)", u.Layers, layer.FormatSize(u.Bytes))
}

// An age is a flag value: a duration, which may also be in days.
type age time.Duration

func (a *age) Type() string   { return "age" }
func (a *age) String() string { return time.Duration(*a).String() }

func (a *age) Set(text string) error {
	d, err := time.ParseDuration(text)
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		var days uint64
		days, err = strconv.ParseUint(number, 10, 16)
		d = time.Duration(days) * 24 * time.Hour
	}
	if err != nil || d <= 0 {
		return fmt.Errorf("%q is not an age such as 12h or 30d", text)
	}
	*a = age(d)
	return nil
}
