package node

import (
	"cmp"
	"debug/elf"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
	"github.com/imgcheck/imgcheck/internal/startup/node/jsscan"
	"github.com/imgcheck/imgcheck/internal/startup/state"
)

// Packages choose among the builds of their add-on with code of all kinds, to one end: the build for this platform is loaded.
// So the choice is made here, and the package's code says only whether it can do without.

// An addonWant is a place at which a package loads its add-on.
type addonWant struct {
	edge graph.Edge
	name string // the file's base name, if the code gives it
}

// isAddonSite tells whether a load is one of a package's ways to its own add-on.
func (p *program) isAddonSite(owner *pkg, dir string, load jsscan.Load, edge graph.Edge) bool {
	computed := strings.Contains(load.Name, jsscan.Any)
	switch {
	case owner == nil:
		return false
	case load.Kind == jsscan.Addon:
		return owner.Builds || len(p.addonsOf(owner)) > 0
	case computed:
		isNative := owner.Builds || len(owner.Platforms) > 0 || strings.HasSuffix(load.Name, ".node")
		mayBeAddon := strings.HasSuffix(load.Name, jsscan.Any) || strings.HasSuffix(load.Name, ".node")
		return isNative && mayBeAddon && (len(p.addonsOf(owner)) > 0 || edge.Reach != graph.Deferred && !p.hasPlatformPackage(owner, ""))
	case edge.Reach == graph.Known:
		return false // it is followed as any module
	}
	if file, _ := p.resolve(dir, load.Name, false); file != nil {
		return strings.HasSuffix(file.Path, ".node")
	}
	return strings.HasSuffix(load.Name, ".node") || slices.Contains(owner.Platforms, load.Name)
}

func (p *program) wantAddon(owner *pkg, load jsscan.Load, m *jsscan.Module, edge graph.Edge) {
	isNative := owner.Builds || len(owner.Platforms) > 0 || p.System.Tree.Exists(owner.dir+"/binding.gyp") || p.System.Tree.IsDir(owner.dir+"/prebuilds")
	isRun := !load.Has(jsscan.Uncalled | jsscan.Handed)
	if isNative && isRun && (!load.Has(jsscan.Tried) || m.Insists) && !p.hasPlatformPackage(owner, "wasm") {
		edge.Reach, edge.OnFailure = graph.Known, graph.Ends
	}
	want := addonWant{edge: edge}
	if load.Kind == jsscan.Addon {
		want.name = strings.TrimSuffix(path.Base(load.Name), ".node") + ".node"
	}
	owner.wants = append(owner.wants, want)
}

func (p *program) platformPackages(owner *pkg, containing string) (dirs []string) {
	for _, name := range owner.Platforms {
		for _, folder := range p.moduleFolders(owner.dir) {
			if dir, err := p.System.Tree.Stat(folder + "/" + name); err == nil && strings.Contains(name, containing) {
				dirs = append(dirs, dir.Path)
				break
			}
		}
	}
	return dirs
}

func (p *program) hasPlatformPackage(owner *pkg, containing string) bool {
	return len(p.platformPackages(owner, containing)) > 0
}

// addonsOf lists the add-ons in a package and in its platform packages.
func (p *program) addonsOf(owner *pkg) []string {
	if owner.files != nil {
		return owner.files
	}
	owner.files = []string{}
	for _, dir := range append([]string{owner.dir}, p.platformPackages(owner, "")...) {
		for file := range p.System.Tree.Under(dir) {
			p.Spend(1)
			if within := file.Path[len(dir):]; strings.HasSuffix(within, ".node") && !file.IsDir() && !strings.Contains(within, "node_modules/") {
				owner.files = append(owner.files, file.Path)
			}
		}
	}
	return owner.files
}

// openAddons loads the add-on of each package that was reached.
func (p *program) openAddons() {
	for _, owner := range p.reached {
		if len(owner.wants) == 0 {
			if !strings.Contains(owner.dir, "/node_modules/") || slices.ContainsFunc(p.addonsOf(owner), p.isOpen) {
				continue
			}
			owner.wants = []addonWant{{edge: graph.Edge{From: owner.edge, Reach: graph.Deferred}}}
		}
		want := slices.MinFunc(owner.wants, func(a, b addonWant) int { return cmp.Compare(a.edge.PathReach(), b.edge.PathReach()) })
		builds := p.addonsOf(owner)
		if named := slices.DeleteFunc(slices.Clone(builds), func(name string) bool { return path.Base(name) != want.name }); len(named) > 0 {
			builds = named
		}
		fitting := slices.DeleteFunc(slices.Clone(builds), func(name string) bool { return !p.suitsPlatform(name) })
		switch {
		case len(fitting) > 0:
			slices.SortStableFunc(fitting, func(a, b string) int { return cmp.Compare(p.misfit(a), p.misfit(b)) })
			best := slices.DeleteFunc(slices.Clone(fitting), func(name string) bool { return p.misfit(name) > p.misfit(fitting[0]) })
			p.openAddon(want.edge, best...)
		case want.edge.PathReach() != graph.Known:
		case len(builds) == 1 && p.process.Fork().Dlopen(nil, builds[0], 0).Failed():
			p.openAddon(want.edge, builds...) // to say what it was built for
		default:
			p.RefuseModule(want.edge, "Node", cmp.Or(owner.Name, owner.dir)+"/*.node", []string{owner.dir})
		}
	}
}

func (p *program) isOpen(name string) bool { return p.visited[p.System.Tree.FileAt(name)] }

var (
	otherSystem = regexp.MustCompile(`\b(darwin|macos|win32|windows|freebsd|openbsd|android|ios|sunos|aix|electron|openharmony)\b`)
	machineWord = regexp.MustCompile(`\b(x64|arm64|arm|armv7l?|ia32|ppc64(le)?|s390x|riscv64|loong64)\b`)
	machines    = map[elf.Machine]string{elf.EM_X86_64: "x64", elf.EM_AARCH64: "arm64", elf.EM_ARM: "arm", elf.EM_386: "ia32", elf.EM_PPC64: "ppc64", elf.EM_S390: "s390x", elf.EM_RISCV: "riscv64"}
	abiWord     = regexp.MustCompile(`\b(?:node-v?|abi)(\d{2,3})\b`)
	gypiVersion = regexp.MustCompile(`\d+`)
)

func labels(name string) string {
	return strings.ReplaceAll(name[max(strings.LastIndex(name, "/node_modules/"), 0):], "_", "-")
}

// suitsPlatform tells whether a build's path leaves it open to this system, processor and C library.
func (p *program) suitsPlatform(name string) bool {
	label := labels(name)
	isOurs := func(word string) bool { return strings.HasPrefix(word, machines[p.Machine()]) }
	named := machineWord.FindAllString(label, -1)
	return !otherSystem.MatchString(label) && (len(named) == 0 || slices.ContainsFunc(named, isOurs)) && (p.process.Libc().Musl || !strings.Contains(label, "musl"))
}

// misfit ranks the builds that suit the platform.
func (p *program) misfit(name string) int {
	file := p.System.Tree.FileAt(name)
	switch built, wanted := p.abiOf(file), p.abi(); {
	case built != 0 && wanted != 0 && built != wanted:
		return 2
	case p.process.Libc().Musl && !strings.Contains(labels(name), "musl"), strings.Contains(name, "/obj.target/"):
		return 1
	}
	return 0
}

func (p *program) openAddon(edge graph.Edge, builds ...string) {
	load := p.Open(p.process, edge, 0, builds...)
	if load.Root == nil {
		return
	}
	// These releases check an add-on's version of Node-API. Of later ones, their number does not tell which they take.
	const node18, node21, lastAPIOfNode21 = 108, 120, 9
	api := int(load.Root.ELF.Constants["node_api_module_get_api_version_v1"])
	switch built, wanted := p.abiOf(load.Root.File), p.abi(); {
	case built != 0 && wanted != 0 && built != wanted:
		load.Addon = &graph.AddonABI{Built: built, Wanted: wanted}
		load.Failures = slices.DeleteFunc(load.Failures, func(f ldso.Failure) bool {
			return f.Kind == ldso.UndefinedSymbol || strings.HasPrefix(f.Name, "libnode.so") // the same fault
		})
	case api > lastAPIOfNode21 && node18 <= wanted && wanted <= node21:
		load.Addon = &graph.AddonABI{Built: api, Wanted: lastAPIOfNode21, NodeAPI: true}
	case registersByVersion(load.Root.File) && built*wanted == 0:
		p.NotChecked("whether %s was built for this version of Node", load.Root.File.Path)
	}
}

// abi returns the NODE_MODULE_VERSION of the process, or 0.
func (p *program) abi() int {
	for _, object := range p.process.Loads[0].Added {
		if version := object.ELF.Constants["NODE_MODULE_VERSION"]; version != 0 {
			return int(version)
		}
	}
	return 0
}

// registersByVersion tells whether an add-on uses V8's interface in the older way, and not Node-API, which is the same in every release.
func registersByVersion(file *facts.File) bool { return state.Imports(file, "node_module_register") }

// abiOf returns the NODE_MODULE_VERSION that an add-on insists on, or 0.
func (p *program) abiOf(file *facts.File) int {
	if !file.IsELF() {
		return 0
	}
	const prefix = "node_register_module_v"
	version := ""
	for export := range file.ELF().ExportsWithPrefix(prefix) {
		version = export.Name[len(prefix):]
	}
	if version == "" && registersByVersion(file) { // the number is in its data, and in what built it
		version = gypiVersion.FindString(p.System.Tree.ReadText(path.Join(file.Path, "../../config.gypi")))
		if match := abiWord.FindStringSubmatch(labels(file.Path)); match != nil {
			version = match[1]
		}
	}
	number, _ := strconv.Atoi(version)
	return number
}
