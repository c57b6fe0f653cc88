package rules

import (
	"fmt"

	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

var pageSize = Rule{
	ID:      "page-size",
	Summary: "a file's segments cannot be mapped with the host's page size",
	Explanation: `The loader stops with "ELF load command address/offset not page-aligned", or the program dies as it starts. The file was linked for 4 KiB pages and the host has larger ones, as arm64 servers such as Grace often do with 64 KiB.

Old releases of patchelf also leave wheels in this state.`,
	check: checkPageSize,
}

func checkPageSize(p *pass) {
	for u, failure := range p.failures(ldso.PageSize) {
		p.report(u.at(failure.Path), draft{
			severity: unlessTolerated(failure), file: failure.File, subject: "page size", cause: p.origin(failure.File),
			message: fmt.Sprintf("its segments are not aligned for the host's pages of %d bytes", p.host.PageSize),
			fix:     fmt.Sprintf("link it with -Wl,-z,max-page-size=%d", p.host.PageSize),
		})
	}
}
