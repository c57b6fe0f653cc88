package rules

import "github.com/imgcheck/imgcheck/internal/check/analysis"

var missingProgram = Rule{
	ID:      "missing-program",
	Summary: "a program that the application starts is absent or cannot be executed",
	Explanation: `The container starts, and fails when the application or its supervisor runs another program: Python's "FileNotFoundError: No such file or directory: 'ffmpeg'", Node's "spawn ffmpeg ENOENT", supervisord's "can't find command". A HEALTHCHECK whose program is absent leaves the container unhealthy for ever.

It is an error on a known path where nothing handles the failure. Under a handler or a condition it is a warning, as it is in a HEALTHCHECK, which Kubernetes does not run.

Install the program in the last stage of the build. If it comes with a volume, say so with --mount.`,
	run: analysis.Rule{Check: checkMissingProgram, IgnoresHost: true, SupersededBy: []string{"driver-capability"}},
}

func checkMissingProgram(p *analysis.Pass) { reportRefusals(p, true) }
