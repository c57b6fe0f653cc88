package rules

import (
	"fmt"

	"github.com/imgcheck/imgcheck/internal/check/analysis"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

var pageSize = Rule{
	ID:      "page-size",
	Summary: "a file's segments cannot be mapped with the host's page size",
	Explanation: `The loader stops with "ELF load command address/offset not page-aligned", or the program dies as it starts. The file was linked for 4 KiB pages and the host has larger ones, as arm64 servers such as Grace often do with 64 KiB.

Old releases of patchelf also leave wheels in this state.`,
	run: analysis.Rule{Check: checkPageSize},
}

func checkPageSize(p *analysis.Pass) {
	for site, failure := range p.Failures(ldso.PageSize) {
		p.Report(site.At(failure.Path), analysis.Diagnostic{
			Severity: analysis.UnlessTolerated(failure), File: failure.File, Subject: "page size", GroupKey: p.Origin(failure.File),
			Message: fmt.Sprintf("its segments are not aligned for the host's pages of %d bytes", p.Host.PageSize),
			Fix:     fmt.Sprintf("link it with -Wl,-z,max-page-size=%d", p.Host.PageSize),
		})
	}
}
