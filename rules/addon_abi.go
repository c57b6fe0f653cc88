package rules

import (
	"fmt"

	"github.com/imgcheck/imgcheck/internal/check/analysis"
)

var addonABI = Rule{
	ID:      "addon-abi",
	Summary: "a native add-on was built for another Node",
	Explanation: `Node refuses the add-on: "was compiled against a different Node.js version using NODE_MODULE_VERSION 115". An add-on that uses V8's own interface loads only in the major release that it was built for. One that uses Node-API loads in any, and is not reported.

The usual cause is a node_modules that was installed in a stage, or on a machine, with another Node.

It is an error where the package cannot do without its add-on, and a warning where it tries the add-on and carries on.`,
	run: analysis.Rule{Check: checkAddonABI, IgnoresHost: true},
}

func checkAddonABI(p *analysis.Pass) {
	for process, load := range p.Loads() {
		if abi := load.Addon; abi != nil {
			p.Report(process.SiteOf(load, load.Root), analysis.Diagnostic{
				Subject: fmt.Sprint("NODE_MODULE_VERSION ", abi.Built), GroupKey: "add-ons",
				Message: fmt.Sprintf("it was built for NODE_MODULE_VERSION %d, and %s has %d", abi.Built, process.Main().Path, abi.Wanted),
				Fix:     "install node_modules with the Node of the last stage, or run npm rebuild there",
			})
		}
	}
}
