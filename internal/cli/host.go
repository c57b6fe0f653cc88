package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/imgcheck/imgcheck/internal/base/safetext"
	"github.com/imgcheck/imgcheck/internal/base/textfile"
	"github.com/imgcheck/imgcheck/internal/gpu/nvidia"
	"github.com/imgcheck/imgcheck/internal/host"
	"github.com/imgcheck/imgcheck/internal/host/discover"
	"github.com/imgcheck/imgcheck/internal/host/profile"
)

func newHostCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{Use: "host", Short: "Make and show host profiles"}
	cmd.AddCommand(newHostCaptureCommand(app), newHostImportCommand(app), newHostShowCommand(app), newHostListCommand(app))
	return cmd
}

func newHostCaptureCommand(app *app) *cobra.Command {
	var out outputFlags
	var opts discover.Options
	var runtime string
	cmd := &cobra.Command{
		Use:     "capture",
		Short:   "Write this machine's profile",
		Example: "  imgcheck host capture -o node.yaml",
		Args:    args(),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			opts.Runtime, err = runtimeFlag(runtime)
			if err != nil {
				return err
			}
			captured, notes, err := discover.Capture(cmd.Context(), opts)
			if err != nil {
				return err
			}
			for _, note := range notes {
				app.note(note)
			}
			return app.show(&out, captured, commented(captured, nil))
		},
	}
	section(cmd, "Machine", func(flags *pflag.FlagSet) {
		flags.StringVar(&opts.Root, "root", "", "read the root file system under `DIR`, not the running machine")
		flags.StringVar(&opts.Name, "name", "", "the profile's `NAME`, in place of one made from the GPU and driver")
		flags.StringArrayVar(&opts.GPUs, "gpu", nil, "the GPU's `NAME` or compute capability, in place of those found; repeatable")
		flags.StringVar(&runtime, "runtime", "", "the `RUNTIME`, in place of the one found: "+orList(nvidia.Runtimes()))
	})
	out.add(cmd, "yaml", "json")
	return cmd
}

func newHostImportCommand(app *app) *cobra.Command {
	var out outputFlags
	var runtime string
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Write a profile for each kind of node in a node list or in nvidia-smi's CSV",
		Example: `  kubectl get nodes -o json | imgcheck host import - -o fleet.yaml
  nvidia-smi --query-gpu=name,driver_version,compute_cap --format=csv | imgcheck host import -`,
		Args: args("FILE"),
		RunE: func(cmd *cobra.Command, given []string) error {
			chosen, err := runtimeFlag(runtime)
			if err != nil {
				return err
			}
			var kinds []discover.Kind
			err = untilStopped(cmd.Context(), func(context.Context) (err error) {
				kinds, err = app.importHosts(given[0])
				return err
			})
			if err != nil {
				return err
			}
			var profiles []*host.Profile
			var documents []string
			for _, kind := range kinds {
				p := kind.Profile
				if p.HasGPU() && chosen != "" {
					p.Runtime = chosen
				}
				if p.HasGPU() && (len(p.GPUs) == 0 || p.Driver.IsZero()) {
					app.note(fmt.Sprintf(`%s: the input does not tell both the GPU and the driver; add "gpus" or "driver" to have them checked`, p.Name))
				}
				profiles, documents = append(profiles, p), append(documents, commented(p, describeNodes(kind.Nodes)))
			}
			// JSON has a list even of one, since a script cannot know how many kinds there are.
			return app.show(&out, profiles, strings.Join(documents, "---\n"))
		},
	}
	section(cmd, "Hosts", func(flags *pflag.FlagSet) {
		flags.StringVar(&runtime, "runtime", "", "the `RUNTIME` of the nodes that have a GPU: "+orList(nvidia.Runtimes()))
	})
	out.add(cmd, "yaml", "json")
	return cmd
}

func (a *app) importHosts(file string) ([]discover.Kind, error) {
	if file != "-" {
		data, err := textfile.ReadFile("list", file)
		if err != nil {
			return nil, err
		}
		return discover.Read(file, data)
	}
	data, err := textfile.ReadAll(a.env.Stdin)
	if err != nil {
		return nil, fmt.Errorf("reading standard input: %w", err)
	}
	return discover.Read("standard input", data)
}

func describeNodes(names []string) []string {
	const most = 3
	switch {
	case len(names) == 0:
		return nil
	case len(names) > most:
		return []string{fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)}
	}
	return []string{strings.Join(names, ", ")}
}

func newHostShowCommand(app *app) *cobra.Command {
	var out outputFlags
	var hosts hostFlags
	cmd := &cobra.Command{
		Use:     "show [FILE]...",
		Short:   "Print profiles as they are understood",
		Example: "  imgcheck host show node.yaml\n  imgcheck host show --gpu \"RTX 4090\" --driver 550",
		RunE: func(_ *cobra.Command, given []string) error {
			hosts.paths = append(hosts.paths, given...)
			if !hosts.given() {
				return usagef(`name a profile, or use --gpu and --driver; "imgcheck host capture" prints this machine's`)
			}
			profiles, err := hosts.load()
			if err != nil {
				return err
			}
			var documents []string
			for _, p := range profiles {
				documents = append(documents, commented(p, describeProfile(p)))
			}
			if len(profiles) == 1 {
				return app.show(&out, profiles[0], documents[0])
			}
			return app.show(&out, profiles, strings.Join(documents, "---\n"))
		},
	}
	hosts.add(cmd)
	out.add(cmd, "yaml", "json")
	return cmd
}

// describeProfile says what follows from a profile.
func describeProfile(p *host.Profile) (lines []string) {
	for _, gpu := range nvidia.GPUsOf(p) {
		if architecture, known := nvidia.ArchitectureOf(gpu.SM); known {
			lines = append(lines, fmt.Sprintf("%s is of the %s generation.", gpu, architecture.Generation))
		} else {
			lines = append(lines, fmt.Sprintf("%s is not in the tables.", gpu))
		}
	}
	if release, ptx, known := nvidia.CUDAForDriver(p.Driver); known {
		lines = append(lines, fmt.Sprintf("Driver %s supports CUDA %s and PTX %s.", p.Driver, release, ptx))
	} else if !p.Driver.IsZero() {
		lines = append(lines, fmt.Sprintf("Driver %s is not in the tables.", p.Driver))
	}
	if nvidia.HookAssumed(p) {
		lines = append(lines, `Without "toolkit", NVIDIA's hook is assumed.`)
	} else if p.Runtime == nvidia.RuntimeNVIDIA {
		lines = append(lines, fmt.Sprintf("With toolkit %s, the runtime is %s.", p.Toolkit, nvidia.Mode(p)))
	}
	for _, sentence := range p.NotChecked() {
		lines = append(lines, "Not checked: "+sentence+".")
	}
	return lines
}

func newHostListCommand(app *app) *cobra.Command {
	var out outputFlags
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the GPUs that are known by name",
		Args:  args(),
		RunE: func(*cobra.Command, []string) error {
			gpus, table := nvidia.KnownGPUs(), "GPU\tCAPABILITY\tARCHITECTURE\tGENERATION\n"
			for _, gpu := range gpus {
				table += fmt.Sprintf("%s\t%s\t%s\t%s\n", gpu.Name, gpu.SM.Capability(), gpu.SM, gpu.Architecture().Generation)
			}
			return app.show(&out, map[string][]nvidia.GPU{"gpus": gpus}, columns(table))
		},
	}
	out.add(cmd, "text", "json")
	return cmd
}

func runtimeFlag(text string) (host.Runtime, error) {
	if text == "" {
		return "", nil
	}
	runtime, err := nvidia.ParseRuntime(text)
	if err != nil {
		return "", usagef("--runtime: %w", err)
	}
	return runtime, nil
}

func (a *app) note(text string) { fmt.Fprintln(a.env.Stderr, "imgcheck: note:", safetext.Line(text)) }

// commented returns a profile as a YAML document under some comments.
func commented(p *host.Profile, comments []string) (text string) {
	for _, comment := range comments {
		text += "# " + safetext.Line(comment) + "\n"
	}
	return text + string(profile.Marshal(p))
}
