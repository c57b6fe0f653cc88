package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/imgcheck/imgcheck/internal/base/atomicfile"
	"github.com/imgcheck/imgcheck/internal/report"
)

const outputSection = "Output"

// outputFlags are --format and --output.
type outputFlags struct {
	format, file string
}

// add defines the flags. The first format is the default.
func (o *outputFlags) add(cmd *cobra.Command, formats ...string) {
	o.format = formats[0]
	section(cmd, outputSection, func(flags *pflag.FlagSet) {
		flags.Var(choice{&o.format, formats}, "format", "write `FORMAT`: "+orList(formats))
		flags.StringVarP(&o.file, "output", "o", "", "write to `FILE` and not to standard output")
	})
	completeWith(cmd, "format", formats)
}

func (o *outputFlags) toStdout() bool { return o.file == "" || o.file == "-" }

// check finds a file that cannot be written before the work is done.
func (o *outputFlags) check() error {
	if o.toStdout() {
		return nil
	}
	return atomicfile.Check(o.file)
}

// write delivers all of a text, or nothing.
func (a *app) write(o *outputFlags, text string) error {
	if !o.toStdout() {
		return atomicfile.Write(o.file, []byte(text))
	}
	if _, err := io.WriteString(a.env.Stdout, text); err != nil {
		return fmt.Errorf("the output is incomplete: %w", err)
	}
	return nil
}

// show writes value if the format is JSON, and otherwise text.
func (a *app) show(o *outputFlags, value any, text string) error {
	if o.format != "json" {
		return a.write(o, text)
	}
	var out strings.Builder
	if err := report.EncodeJSON(&out, value); err != nil {
		return err
	}
	return a.write(o, out.String())
}

// columns aligns the cells of some lines, which tabs separate.
func columns(lines string) string {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, lines)
	_ = table.Flush() // into memory
	return out.String()
}

// colour follows no-color.org, and FORCE_COLOR for CI logs that show colour without being terminals.
func (a *app) colour(o *outputFlags) bool {
	if !o.toStdout() || a.env.Getenv("NO_COLOR") != "" {
		return false
	}
	if force := a.env.Getenv("FORCE_COLOR"); force != "" {
		return force != "0" && force != "false"
	}
	return a.terminalWidth(a.env.Stdout) > 0
}

func (a *app) reportOptions(o *outputFlags, all bool) report.Options {
	const widestProse = 120
	opts := report.Options{All: all, Colour: a.colour(o)}
	if o.toStdout() {
		opts.Width = min(a.terminalWidth(a.env.Stdout), widestProse)
	}
	return opts
}

// terminalWidth returns 0 unless w is a terminal that understands escape sequences.
func (a *app) terminalWidth(w io.Writer) int {
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) || a.env.Getenv("TERM") == "dumb" || !enableEscapes(file) {
		return 0
	}
	if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
		return width
	}
	return 80
}
