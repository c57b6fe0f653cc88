package rules

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// Ten times the broken programs, among ten times the files, should take about ten times as long.
func BenchmarkUndefinedSymbols(b *testing.B) {
	for _, programs := range []int{20, 200} {
		var description strings.Builder
		var opts Options
		description.WriteString("-- base debian --\n")
		for i := range programs {
			fmt.Fprintf(&description, "-- /app/%d elf --\nprogram\nneeds libc.so.6\nuses-data absent%[1]d\n", i)
			opts.Entries = append(opts.Entries, fmt.Sprintf("/app/%d", i))
			for j := range 200 {
				fmt.Fprintf(&description, "-- /data/%d/%d --\n", i, j)
			}
		}
		image := openImage(b, txtar.Parse([]byte(description.String())))
		b.Run(fmt.Sprint(programs), func(b *testing.B) {
			for b.Loop() {
				if results, err := Check(b.Context(), image, nil, opts); err != nil || len(results[0].Findings) < programs {
					b.Fatal(results, err)
				}
			}
		})
	}
}
