package safetext

import (
	"bytes"
	"fmt"
	"strings"
	"text/tabwriter"
)

// WriteTable writes a blank line, a title and aligned rows, each cell as by [Line]. Without rows it writes nothing.
func WriteTable(out *bytes.Buffer, title string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	var aligned strings.Builder
	table := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = Line(cell)
		}
		fmt.Fprintf(table, "  %s\n", strings.Join(cells, "\t"))
	}
	_ = table.Flush() // into memory
	fmt.Fprintf(out, "\n%s\n", Line(title))
	for line := range strings.Lines(aligned.String()) {
		fmt.Fprintln(out, strings.TrimRight(line, " \n"))
	}
}
