package rules

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/gpu/nvidia"
	"github.com/imgcheck/imgcheck/internal/host"
)

// A compatVerdict says why a compat library fails on the host, or what could not be told. The zero value means that it works.
type compatVerdict struct {
	severity           Severity
	problem, unchecked string
}

func compatFails(severity Severity, format string, args ...any) compatVerdict {
	return compatVerdict{severity: severity, problem: fmt.Sprintf(format, args...)}
}

func (p *pass) judgeCompat(library host.DriverLibrary) compatVerdict {
	driver, version := p.host.Driver, library.Version
	name := strings.TrimSpace("the compat library " + version.String())
	if driver.Len() > 1 && version.Len() > 1 && !version.Differs(driver) {
		return compatVerdict{} // it is the host's own driver
	}
	if version.Before(driver) {
		severity := Error
		if version.Major() == driver.Major() {
			severity = Warning // NVIDIA's matrix does not cover releases of one branch
		}
		return compatFails(severity, "%s is older than the host's driver %s, so CUDA fails with error 803", name, driver)
	}
	var verdict compatVerdict
	for _, gpu := range p.host.GPUs {
		_, last, _ := nvidia.DriverRange(gpu.SM)
		switch {
		case isTegra(gpu):
			return compatVerdict{unchecked: fmt.Sprintf("whether %s works on the %s", name, gpu)}
		case gpu.Brand.Consumer() || gpu.Brand != "" && library.Brands != nil && !slices.Contains(library.Brands, gpu.Brand):
			return compatFails(Error, "%s does not work on the %s, which is no data-centre GPU, so CUDA fails with error 804", name, gpu.Name)
		case last != 0 && version.Major() > last:
			severity := Warning // inferred from what happened to Kepler
			if gpu.SM < firstMaxwell {
				severity = Error
			}
			return compatFails(severity, "%s does not know the %s, whose last driver branch is %d, so CUDA finds no device", name, gpu, last)
		case gpu.Brand == "":
			verdict.unchecked = fmt.Sprintf("whether the %s is eligible for %s: its brand is not known", gpu, name)
		}
	}
	switch {
	case driver.IsZero() || version.IsZero() || version.Major() == driver.Major() && driver.Len() == 1:
		verdict.unchecked = fmt.Sprintf("whether %s, which is loaded in place of the host's driver, works with that driver", name)
	case version.Major() > driver.Major():
		return cmp.Or(p.judgeCompatBranch(library, name), verdict)
	}
	return verdict
}

const firstMaxwell nvidia.SM = 50

// judgeCompatBranch judges a compat library of a later branch than the host's.
func (p *pass) judgeCompatBranch(library host.DriverLibrary, name string) compatVerdict {
	branch := p.host.Driver.Major()
	unsupported := func(severity Severity, evidence string) compatVerdict {
		return compatFails(severity, "%s does not support the host's driver branch %d (%s), so CUDA fails with error 803", name, branch, evidence)
	}
	if slices.Contains(library.Branches, branch) {
		return compatVerdict{}
	} else if library.Branches != nil {
		return unsupported(Error, "its note lists "+numberList(library.Branches))
	}
	required := host.Requirement{Expression: p.container.Getenv("NVIDIA_REQUIRE_CUDA")}.Branches()
	release, _, _ := nvidia.CUDAForDriver(library.Version)
	highest, final := host.HighestCompat(p.host.Driver)
	switch beyond := highest.Before(release); {
	case slices.Contains(required, branch):
	case beyond && final:
		return unsupported(Error, fmt.Sprintf("it is for CUDA %s, and that branch goes up to %s", release, highest))
	case required != nil:
		return unsupported(Warning, "NVIDIA_REQUIRE_CUDA lists "+numberList(required))
	case highest.IsZero():
		return compatFails(Warning, "no compat library is known to support the host's driver branch %d, so with %s CUDA is likely to fail with error 803", branch, name)
	case beyond:
		return compatVerdict{unchecked: fmt.Sprintf("whether %s supports driver branch %d: it is newer than the tables", name, branch)}
	}
	return compatVerdict{}
}

// An idleCompat is a compat library in the image, whether or not anything loads it.
type idleCompat struct {
	dir string
	host.DriverLibrary
}

// workingCompat returns the image's newest compat library against which nothing is known on this host, or nil.
func (p *pass) workingCompat() (best *idleCompat) {
	all := shared(p, "compat libraries", func() (all []idleCompat) {
		for _, f := range p.container.System.Tree.Named("libcuda.so.") {
			if !f.IsELF() || p.container.FromHost(f) {
				continue
			}
			if library := host.InspectDriverLibrary(f); library.Kind == host.DriverCompat {
				all = append(all, idleCompat{path.Dir(f.Path), library})
			}
		}
		return all
	})
	for i, c := range all {
		if p.host.Driver.Before(c.Version) && p.judgeCompat(c.DriverLibrary).problem == "" && (best == nil || best.Version.Before(c.Version)) {
			best = &all[i]
		}
	}
	return best
}

// ngcCompatFolder is where NVIDIA's framework images keep their compat library. Their start-up script tries it on the host,
// and only if it works links it to the folder "lib" beside it, which is on LD_LIBRARY_PATH.
const ngcCompatFolder = "/compat/lib.real"

// compatWouldServe reports whether the compat package of a CUDA release is known to work on this host.
func (p *pass) compatWouldServe(release nvidia.Version) bool {
	highest, _ := host.HighestCompat(p.host.Driver)
	return !highest.IsZero() && !highest.Before(release) && len(p.host.GPUs) > 0 && !slices.ContainsFunc(p.host.GPUs, func(gpu host.GPU) bool {
		return gpu.Brand != "tesla" && gpu.Brand != "nvidia" || gpu.SM < firstMaxwell
	})
}
