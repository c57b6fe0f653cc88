package host

import (
	"cmp"
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/base/environ"
	"github.com/imgcheck/imgcheck/internal/gpu/nvidia"
	"github.com/imgcheck/imgcheck/internal/image/facts"
)

// Where GKE and Apptainer put the driver.
const (
	gkeMount        = "/usr/local/nvidia"
	GKELibraries    = gkeMount + "/lib64"
	apptainerFolder = "/.singularity.d/libs"
)

// A plan is all that a host does to an image's files and environment.
// [Start] carries it out, so hosts with equal plans have equal containers.
type plan struct {
	mode        Runtime
	request     Request
	env         environ.List
	deployed    environ.List
	systemDir   string
	driverDir   string
	compatDir   string // the image's forward-compatibility folder, if the runtime switches it on
	bareLinks   bool   // libX.so is made for each library, as the host has it
	driverFirst bool   // CDI puts the driver's folder before those that the image lists
	// Toolkits before 1.18.1 make no /etc/ld.so.conf for an image without one, and those before 1.18.0 no ld.so.cache.
	// Both are modelled only when the host's folder is known, since the loader may well search that one anyway.
	makesNoConfig, makesNoCache bool
	muslPath                    string // the file of musl's search path, if the runtime adds to it
	// suffix is the version in the names of the driver's files. It is empty, and they go by their sonames,
	// unless the image holds a driver of its own: only then can the version decide what is loaded.
	suffix    string
	libraries []Library
	complete  bool
}

func newPlan(img *facts.Image, tree *facts.Tree, p *Profile, env []string) plan {
	deployed, whole := environments(img, p, env)
	pl := plan{mode: p.Mode(), request: newRequest(p, deployed, whole), env: whole, deployed: deployed, complete: p.LibrariesComplete}
	pl.systemDir = systemDir(img, tree)
	pl.driverDir = pl.systemDir
	switch pl.mode {
	case RuntimeCDI:
		if i := slices.IndexFunc(p.Libraries, func(l Library) bool { return l.Soname == LibCUDA && l.Path != "" }); i >= 0 {
			pl.driverDir = path.Dir(p.Libraries[i].Path)
			pl.makesNoConfig, pl.makesNoCache = p.Toolkit.Before(toolkitKeepsSearchOrder), p.Toolkit.Before(toolkitDefaultsToCDI)
		}
		pl.driverFirst = p.Toolkit.Before(toolkitKeepsSearchOrder)
		pl.bareLinks = !p.Toolkit.Before(toolkitDefaultsToCDI)
		if !p.Toolkit.Before(toolkitWritesMuslPath) && exists(tree, "/etc/alpine-release") {
			pl.muslPath = "/etc/ld-musl-" + multiarch[ArchOf(img)] + ".path"
		}
	case RuntimeGKE:
		pl.driverDir, pl.bareLinks = GKELibraries, true
	case RuntimeApptainer:
		pl.driverDir, pl.bareLinks = apptainerFolder, true
		// Apptainer's 99-base.sh appends the folder.
		folders := strings.TrimPrefix(whole.Get("LD_LIBRARY_PATH")+":"+apptainerFolder, ":")
		pl.env = newEnvironment(whole, []string{"LD_LIBRARY_PATH=" + folders})
	case "":
		pl.bareLinks = true
		if len(tree.Glob("/lib/ld-musl-*.so.1")) > 0 && !exists(tree, "/etc/debian_version") {
			pl.driverDir = "/usr/lib"
		}
	}
	if pl.rebuildsCache() {
		if pl.request.Grants(Compute) {
			pl.compatDir = compatFolder(tree, p)
		}
		if holdsDriver(tree, pl.driverDir) {
			pl.suffix = fileSuffix(p.Driver)
		}
	}
	for _, library := range p.Libraries {
		if CapabilityFor(library.Soname) != "" {
			library.Path = "" // the runtime chooses, and the host's path differs with every version
		}
		pl.libraries = append(pl.libraries, library)
	}
	return pl
}

func (pl plan) rebuildsCache() bool {
	return (pl.mode == RuntimeHook || pl.mode == RuntimeCDI) && pl.request.Devices != NoDriver
}

var multiarch = map[string]string{"amd64": "x86_64", "arm64": "aarch64", "ppc64le": "powerpc64le", "s390x": "s390x", "riscv64": "riscv64"}

// ArchOf returns an image's architecture as GOARCH spells it.
func ArchOf(img *facts.Image) string {
	_, arch, _ := strings.Cut(img.Platform, "/")
	arch, _, _ = strings.Cut(arch, "/")
	return arch
}

// systemDir is where the hook puts libraries. It goes by the image, not the host (src/nvc_container.c of libnvidia-container).
func systemDir(img *facts.Image, tree *facts.Tree) string {
	if name, known := multiarch[ArchOf(img)]; known && exists(tree, "/etc/debian_version") {
		return "/usr/lib/" + name + "-linux-gnu"
	}
	return "/usr/lib64"
}

func exists(tree *facts.Tree, name string) bool {
	_, err := tree.Stat(name)
	return err == nil
}

// holdsDriver reports whether the image has files that could meet the host's driver in dir, or ask for its private libraries.
func holdsDriver(tree *facts.Tree, dir string) bool {
	if folder, err := tree.Stat(dir); err == nil {
		dir = folder.Path
	}
	for _, d := range DriverFiles() {
		if d.IsProgram() || d.IsNeutral() {
			continue
		}
		for _, f := range tree.Named(Stem(d.Name)) {
			if path.Dir(f.Path) == dir || !VersionInName(f.Name()).IsZero() && !InCompatFolder(f.Path) {
				return true
			}
		}
	}
	return false
}

// fileSuffix fills in what the profile leaves out of the version with nines,
// so that in doubt ldconfig prefers the host's file and nothing is reported.
func fileSuffix(driver nvidia.Version) string {
	switch driver.Len() {
	case 0:
		return "9999.999"
	case 1:
		return driver.String() + ".999"
	}
	return driver.String()
}

// Views returns a key for each host. Hosts with equal keys load the image's files in the same way,
// so one [Start] and one trace serve them all. They may still differ in their GPUs, in the driver's version,
// and in a kernel and CPU that are good enough for every file: take those from the profile, not from the container.
func Views(img *facts.Image, tree *facts.Tree, profiles []*Profile, env []string) []string {
	views := make([]string, len(profiles))
	if len(profiles) == 1 {
		return views
	}
	var most demands
	if slices.ContainsFunc(profiles, func(p *Profile) bool { return p.Kernel != profiles[0].Kernel || p.CPULevel != profiles[0].CPULevel }) {
		most = demandsOf(tree)
	}
	for i, p := range profiles {
		kernel, level := "", 0
		if version, err := nvidia.ParseVersion(p.Kernel); err == nil && version.Compare(most.kernel) < 0 {
			kernel = p.Kernel
		}
		if most.hwcaps || p.CPULevel < most.cpuLevel {
			level = p.CPULevel
		}
		key := fmt.Appendf(nil, "%#v %q %q %d %d", newPlan(img, tree, p, env), cmp.Or(p.Arch, ArchOf(img)), kernel, level, pageSize(img, p))
		views[i] = fmt.Sprintf("%x", sha256.Sum256(key))
	}
	return views
}

func pageSize(img *facts.Image, p *Profile) int64 {
	if p.PageSize == 0 && ArchOf(img) == "amd64" {
		return 4096
	}
	return p.PageSize
}

// demands is the most that any file of an image asks of the kernel and the CPU.
type demands struct {
	kernel   nvidia.Version
	cpuLevel int
	hwcaps   bool // the CPU's level chooses among files
}

func demandsOf(tree *facts.Tree) demands {
	var most demands
	for f := range tree.All() {
		most.hwcaps = most.hwcaps || f.Name() == "glibc-hwcaps"
		if !f.IsELF() {
			continue
		}
		most.cpuLevel = max(most.cpuLevel, f.Summary().CPULevel)
		if kernel, err := nvidia.ParseVersion(f.Summary().MinKernel); err == nil && kernel.Compare(most.kernel) > 0 {
			most.kernel = kernel
		}
	}
	return most
}

// Machine returns the ELF machine of an architecture as GOARCH spells it, or zero for an unknown one.
func Machine(arch string) elf.Machine { return machines[arch] }

// ArchOfMachine returns the architecture of an ELF machine, or "" if no host can have it.
func ArchOfMachine(machine elf.Machine) string {
	for arch := range multiarch {
		if machines[arch] == machine {
			return arch
		}
	}
	return ""
}
