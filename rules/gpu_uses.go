package rules

import (
	"cmp"
	"slices"

	"github.com/imgcheck/imgcheck/internal/gpu/nvidia"
	"github.com/imgcheck/imgcheck/internal/host"
	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
)

// A gpuUse is the use of one of NVIDIA's libraries or of a file with GPU code.
type gpuUse struct {
	use
	nvidia.Component
}

// component identifies a file once per scene. Its File is nil if it is no component.
func (p *pass) component(f *facts.File) nvidia.Component {
	known := shared(p, "components", func() map[*facts.File]nvidia.Component { return map[*facts.File]nvidia.Component{} })
	c, ok := known[f]
	if !ok {
		c, _ = nvidia.ComponentOf(p.image, f)
		known[f] = c
	}
	return c
}

// gpuUses returns the uses of components. Of those that differ in nothing that
// could change a verdict on the file alone, it keeps the first.
func (p *pass) gpuUses() []gpuUse {
	return shared(p, "gpu uses", func() []gpuUse {
		type key struct {
			file        *facts.File
			reach       graph.Reach
			variant     graph.Variant
			doubt       graph.Doubt
			libraryPath string
		}
		seen := map[key]bool{}
		var uses []gpuUse
		for u := range p.uses() {
			c := p.component(u.object.File)
			if c.File == nil || c.Library.Role == nvidia.Driver {
				continue
			}
			if k := (key{c.File, u.Reach, u.Variant, u.Doubt, u.process.Env.Get("LD_LIBRARY_PATH")}); !seen[k] {
				seen[k] = true
				uses = append(uses, gpuUse{u, c})
			}
		}
		return uses
	})
}

// knownGPUs returns one of the host's GPUs for each architecture that the tables know.
func (p *pass) knownGPUs() []host.GPU {
	var gpus []host.GPU
	for _, gpu := range p.host.GPUs {
		if _, known := nvidia.ArchitectureOf(gpu.SM); known && !slices.ContainsFunc(gpus, func(g host.GPU) bool { return g.SM == gpu.SM }) {
			gpus = append(gpus, gpu)
		}
	}
	return gpus
}

// hasEssentialKernels tells whether the image is of no use on a GPU that cannot
// run a file's kernels. Another package's may serve one feature on a few GPUs.
func (p *pass) hasEssentialKernels(f *facts.File) bool {
	return p.component(f).Library.Role == nvidia.Core || p.isApplication(f)
}

// buildOf names the build that a file's kernels come from: its package or, since
// the application's files are built with one setting, the code that it gave.
func (p *pass) buildOf(f *facts.File) string {
	if p.image.Owner(f) != nil {
		return p.origin(f)
	}
	return registeredCode(f.ELF())
}

// builder names what has to be replaced to mend a packaged file's kernels.
func (p *pass) builder(c nvidia.Component) string {
	if owner := p.image.Owner(c.File); owner != nil {
		return owner.Name
	}
	return cmp.Or(c.Library.Title, c.File.Name())
}
