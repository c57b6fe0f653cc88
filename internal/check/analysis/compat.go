package analysis

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/base/memo"
	"github.com/imgcheck/imgcheck/internal/base/version"
	"github.com/imgcheck/imgcheck/internal/gpu/nvidia"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
)

// A CompatVerdict says why a compat library fails on the host, or what could not be told. The zero value means that it works.
type CompatVerdict struct {
	Severity           graph.Severity
	Problem, Unchecked string
}

func compatFails(severity graph.Severity, format string, args ...any) CompatVerdict {
	return CompatVerdict{Severity: severity, Problem: fmt.Sprintf(format, args...)}
}

// JudgeCompat judges a compat library against the host's driver and GPUs.
func (p *Pass) JudgeCompat(library nvidia.DriverLibrary) CompatVerdict {
	driver, own := p.Host.Driver, library.Version
	name := strings.TrimSpace("the compat library " + own.String())
	if driver.Len() > 1 && own.Len() > 1 && !own.Differs(driver) {
		return CompatVerdict{} // it is the host's own driver
	}
	if own.Before(driver) {
		severity := graph.Error
		if own.Major() == driver.Major() {
			severity = graph.Warning // NVIDIA's matrix does not cover releases of one branch
		}
		return compatFails(severity, "%s is older than the host's driver %s, so CUDA fails with error 803", name, driver)
	}
	var verdict CompatVerdict
	for _, gpu := range nvidia.GPUsOf(p.Host) {
		switch last := gpu.Architecture().Last; {
		case gpu.IsTegra():
			return CompatVerdict{Unchecked: fmt.Sprintf("whether %s works on the %s", name, gpu)}
		case gpu.Brand.Consumer() || gpu.Brand != "" && library.Brands != nil && !slices.Contains(library.Brands, gpu.Brand):
			return compatFails(graph.Error, "%s does not work on the %s, which is no data-centre GPU, so CUDA fails with error 804", name, gpu.Name)
		case last != 0 && own.Major() > last:
			severity := graph.Warning // inferred from what happened to Kepler
			if gpu.SM < firstMaxwell {
				severity = graph.Error
			}
			return compatFails(severity, "%s does not know the %s, whose last driver branch is %d, so CUDA finds no device", name, gpu, last)
		case gpu.Brand == "":
			verdict.Unchecked = fmt.Sprintf("whether the %s is eligible for %s: its brand is not known", gpu, name)
		}
	}
	switch {
	case driver.IsZero() || own.IsZero() || own.Major() == driver.Major() && driver.Len() == 1:
		verdict.Unchecked = fmt.Sprintf("whether %s, which is loaded in place of the host's driver, works with that driver", name)
	case own.Major() > driver.Major():
		return cmp.Or(p.judgeCompatBranch(library, name), verdict)
	}
	return verdict
}

const firstMaxwell nvidia.SM = 50

// judgeCompatBranch judges a compat library of a later branch than the host's.
func (p *Pass) judgeCompatBranch(library nvidia.DriverLibrary, name string) CompatVerdict {
	branch := p.Host.Driver.Major()
	unsupported := func(severity graph.Severity, evidence string) CompatVerdict {
		return compatFails(severity, "%s does not support the host's driver branch %d (%s), so CUDA fails with error 803", name, branch, evidence)
	}
	if slices.Contains(library.Branches, branch) {
		return CompatVerdict{}
	} else if library.Branches != nil {
		return unsupported(graph.Error, "its note lists "+NumberList(library.Branches))
	}
	required := nvidia.Requirement{Expression: p.Container.Env.Get("NVIDIA_REQUIRE_CUDA")}.Branches()
	release, _, _ := nvidia.CUDAForDriver(library.Version)
	highest, final := nvidia.HighestCompat(p.Host.Driver)
	switch beyond := highest.Before(release); {
	case slices.Contains(required, branch):
	case beyond && final:
		return unsupported(graph.Error, fmt.Sprintf("it is for CUDA %s, and that branch goes up to %s", release, highest))
	case required != nil:
		return unsupported(graph.Warning, "NVIDIA_REQUIRE_CUDA lists "+NumberList(required))
	case highest.IsZero():
		return compatFails(graph.Warning, "no compat library is known to support the host's driver branch %d, so with %s CUDA is likely to fail with error 803",
			branch, name)
	case beyond:
		return CompatVerdict{Unchecked: fmt.Sprintf("whether %s supports driver branch %d: it is newer than the tables", name, branch)}
	}
	return CompatVerdict{}
}

// An IdleCompat is a compat library in the image, whether or not anything loads it.
type IdleCompat struct {
	Dir string
	nvidia.DriverLibrary
}

var idleCompats = memo.Once(func(p *Pass) (all []IdleCompat) {
	for _, f := range p.Container.System.Tree.Named("libcuda.so.") {
		if !f.IsELF() || f.FromHost {
			continue
		}
		if library := nvidia.InspectDriverLibrary(f); library.Kind == nvidia.DriverCompat {
			all = append(all, IdleCompat{path.Dir(f.Path), library})
		}
	}
	return all
})

// WorkingCompat returns the image's newest compat library against which nothing is known on this host, or nil.
func (p *Pass) WorkingCompat() (best *IdleCompat) {
	all := idleCompats(p)
	for i, c := range all {
		if p.Host.Driver.Before(c.Version) && p.JudgeCompat(c.DriverLibrary).Problem == "" && (best == nil || best.Version.Before(c.Version)) {
			best = &all[i]
		}
	}
	return best
}

// ngcCompatFolder is where NVIDIA's framework images keep their compat library. Their start-up script tries it on the host,
// and only if it works links it to the folder "lib" beside it, which is on LD_LIBRARY_PATH.
const ngcCompatFolder = "/compat/lib.real"

// CompatWouldServe reports whether the compat package of a CUDA release is known to work on this host.
func (p *Pass) CompatWouldServe(release version.Version) bool {
	highest, _ := nvidia.HighestCompat(p.Host.Driver)
	gpus := nvidia.GPUsOf(p.Host)
	ineligible := func(gpu nvidia.GPU) bool {
		return gpu.Brand != "tesla" && gpu.Brand != "nvidia" || gpu.SM < firstMaxwell
	}
	return !highest.IsZero() && !highest.Before(release) && len(gpus) > 0 && !slices.ContainsFunc(gpus, ineligible)
}
