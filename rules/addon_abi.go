package rules

import (
	"fmt"

	"github.com/imgcheck/imgcheck/internal/check/analysis"
)

var addonABI = Rule{
	ID:      "addon-abi",
	Summary: "a native add-on was built for another Node",
	Explanation: `Node refuses the add-on: "was compiled against a different Node.js version using NODE_MODULE_VERSION 115". An add-on that uses V8's own interface loads only in the major release that it was built for. One that uses Node-API loads in any release that has its version of that; Node 20 crashes on a later one.

The usual cause is a node_modules that was installed in a stage, or on a machine, with another Node.

It is an error where the package cannot do without its add-on, and a warning where it tries the add-on and carries on.`,
	run: analysis.Rule{Check: checkAddonABI, IgnoresHost: true},
}

func checkAddonABI(p *analysis.Pass) {
	for process, load := range p.Loads() {
		switch abi := load.Addon; {
		case abi == nil:
		case abi.NodeAPI:
			p.Report(process.SiteOf(load, load.Root), analysis.Diagnostic{
				Subject: fmt.Sprint("Node-API ", abi.Built), GroupKey: "Node-API",
				Message: fmt.Sprintf("it needs Node-API %d, and %s has at most %d", abi.Built, process.Main().Path, abi.Wanted),
				Fix:     "use a later Node, or an earlier release of the package",
			})
		default:
			p.Report(process.SiteOf(load, load.Root), analysis.Diagnostic{
				Subject: fmt.Sprint("NODE_MODULE_VERSION ", abi.Built), GroupKey: "add-ons",
				Message: fmt.Sprintf("it was built for NODE_MODULE_VERSION %d, and %s has %d", abi.Built, process.Main().Path, abi.Wanted),
				Fix:     "install node_modules with the Node of the last stage, or run npm rebuild there",
			})
		}
	}
}
