package python

import (
	"bytes"
	_ "embed"
	"fmt"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/imgcheck/imgcheck/internal/base/version"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
)

// A framework is a row of data/frameworks.yaml. The import of its Module sets the steps off, and that module's own ctypes calls are ignored.
type framework struct {
	graph.Framework `yaml:",inline"`
	Source          string
	Hosts           bool   // custom extensions count on it to have loaded their libraries
	GPUBuild        string `yaml:"gpu_build"` // a file that only a build with GPU support has
	OlderGPUBuild   string `yaml:"older_gpu_build"`
	Steps           []step
}

type moment string

const (
	beforeImport moment = "before"
	afterImport  moment = "after"
	firstUse     moment = "use" // when all is imported
	onCall       moment = "call"
)

type consequence string

const (
	raises       consequence = ""
	logged       consequence = "logged"  // the import goes on without the feature
	ignored      consequence = "ignored" // it is only a preload
	fallsBackCPU consequence = "cpu"
)

// A step is some libraries that a framework opens at one moment.
type step struct {
	When          moment
	Call          string          // the function, for onCall
	Since, Before version.Version // versions of the distribution
	NeedsDriver   bool            `yaml:"needs_driver"` // skipped where libcuda.so.1 cannot be opened
	OnlyWith      string          `yaml:"only_with"`    // skipped unless the application mentions this
	SurelyWith    string          `yaml:"surely_with"`  // only plausible unless the application mentions this

	Imports        []string // modules imported first, under a handler
	Open           []string // patterns; each opens its first match, and none if nothing matches
	FirstThatLoads bool     `yaml:"first_that_loads"` // all matches are alternatives, the highest first
	ForTorchCUDA   string   `yaml:"for_torch_cuda"`   // the match numbered like PyTorch's CUDA, or like this variable
	Components     []string // CUDA libraries opened by soname
	Callers        []string // file names of the objects that open them
	Rescue         []string // preloaded after a failure, before a second try
	Global         bool
	Extension      bool // it is a Python extension module
	Failure        consequence
}

type frameworkTable struct {
	Frameworks []*framework
	Sonames    map[string]map[string]string
	byModule   map[string]*framework
}

//go:embed data/frameworks.yaml
var frameworkData []byte

var frameworks = sync.OnceValue(func() frameworkTable {
	table := frameworkTable{byModule: map[string]*framework{}}
	decoder := yaml.NewDecoder(bytes.NewReader(frameworkData))
	decoder.KnownFields(true)
	if err := decoder.Decode(&table); err != nil {
		panic(fmt.Sprintf("embedded frameworks.yaml: %v", err))
	}
	for _, framework := range table.Frameworks {
		table.byModule[framework.Module] = framework
	}
	return table
})

// ExtensionHosts lists the modules that custom extensions count on to have loaded their libraries.
func ExtensionHosts() []string {
	var modules []string
	for _, framework := range frameworks().Frameworks {
		if framework.Hosts {
			modules = append(modules, framework.Module)
		}
	}
	return modules
}
