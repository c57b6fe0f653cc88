package host

import (
	"cmp"
	"debug/elf"
	"path"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/elfscan"
	"github.com/imgcheck/imgcheck/internal/base/environ"
	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

// Container is an image as a host's runtime starts it.
type Container struct {
	System *ldso.System // its Memo is for the caller to set
	Env    []string
	// Request is what the environment asked of the runtime.
	Request Request
	// DriverDir is the folder that holds the host's driver, if the container gets one.
	DriverDir string
	// CompatDir is the image's forward-compatibility folder, if the runtime switched it on.
	CompatDir string

	deployed environ.List
	fromHost map[*facts.File]func(symbol string) bool // nil for a file whose symbols are known
}

var machines = map[string]elf.Machine{
	"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64, "ppc64le": elf.EM_PPC64, "s390x": elf.EM_S390,
	"riscv64": elf.EM_RISCV, "386": elf.EM_386, "arm": elf.EM_ARM,
}

// Start returns the container that a host would start from an image. tree is the image's, with any mounts,
// and is not changed. env is set at deploy time, and outranks the profile's and the image's own.
func Start(img *facts.Image, tree *facts.Tree, p *Profile, env []string) *Container {
	pl := newPlan(img, tree, p, env)
	c := &Container{
		System: &ldso.System{
			Tree:     tree.Overlay(),
			Machine:  machines[cmp.Or(p.Arch, ArchOf(img))],
			CPULevel: p.CPULevel,
			Kernel:   p.Kernel,
			PageSize: pageSize(img, p),
		},
		Env:       pl.env,
		Request:   pl.request,
		DriverDir: pl.driverDir,
		CompatDir: pl.compatDir,
		deployed:  pl.deployed,
		fromHost:  map[*facts.File]func(string) bool{},
	}
	c.System.Provides = func(f *facts.File, symbol string) bool {
		exports := c.fromHost[f]
		return exports != nil && exports(symbol)
	}
	if pl.mode == RuntimeGKE {
		c.System.Tree.Mount(gkeMount, facts.NewTree())
	}
	driver := c.addDriver(pl)
	others := c.addOtherLibraries(pl)
	c.updateCache(pl, driver, others)
	return c
}

// FromHost reports whether the runtime put a file there.
func (c *Container) FromHost(f *facts.File) bool {
	_, ok := c.fromHost[f]
	return ok
}

// GuessesSymbols reports whether a file is a library of the host's whose symbols the profile does not list.
func (c *Container) GuessesSymbols(f *facts.File) bool { return c.fromHost[f] != nil }

// Getenv returns a variable of the container's first process.
func (c *Container) Getenv(key string) string { return environ.List(c.Env).Get(key) }

// SetAtDeployment reports whether a variable's value comes from the profile or the command line, not from the image.
func (c *Container) SetAtDeployment(key string) bool {
	_, set := c.deployed.Lookup(key)
	return set
}

// Withholds reports whether a program or library is one that the runtime would bring, had the container asked for it.
func (c *Container) Withholds(name string) bool {
	name = path.Base(name)
	d := driverFilesByStem()[Stem(name)]
	// A container without libcuda.so.1 lacks its link too.
	return !d.IsNeutral() && (name == d.Name || name == Stem(LibCUDA)) && !c.Request.Grants(d.capability)
}

// addDriver returns the paths under which the loader is to find the driver's libraries.
func (c *Container) addDriver(pl plan) (paths []string) {
	for _, d := range DriverFiles() {
		i := slices.IndexFunc(pl.libraries, func(l Library) bool { return Stem(l.Soname) == Stem(d.Name) })
		switch {
		case d.IsNeutral() && pl.mode != RuntimeGKE && pl.mode != RuntimeApptainer, !d.IsNeutral() && !pl.request.Grants(d.capability):
		case d.IsProgram() && pl.mode == RuntimeGKE:
			c.add(gkeMount+"/bin/"+d.Name, c.object(elf.ET_EXEC), nil)
		case d.IsProgram():
			c.add("/usr/bin/"+d.Name, c.object(elf.ET_EXEC), nil)
		case i >= 0:
			paths = append(paths, c.addDriverLibrary(pl, d, pl.libraries[i])...)
		case !pl.complete && (!d.IsPrivate() || pl.suffix != ""):
			paths = append(paths, c.addDriverLibrary(pl, d, Library{Soname: strings.Replace(d.Name, "*", pl.suffix, 1)})...)
		}
	}
	return paths
}

func (c *Container) addDriverLibrary(pl plan, d DriverFile, library Library) (paths []string) {
	bare, file := Stem(library.Soname), library.Soname
	if pl.suffix != "" {
		file = bare + "." + pl.suffix // ldconfig makes the soname's link, to the highest version in the folder
	}
	c.addLibrary(path.Join(pl.driverDir, file), library, d.exports)
	paths = append(paths, path.Join(pl.driverDir, library.Soname))
	link := func(name, target string) {
		name = path.Join(pl.driverDir, name)
		// The hook leaves a file of the image in place, and CDI replaces it.
		if _, err := c.System.Tree.Lstat(name); err != nil || pl.mode != RuntimeHook {
			c.System.Tree.Add(facts.NewFile(name, 0o777, facts.Content{Link: target}))
		}
		paths = append(paths, name)
	}
	if bare != library.Soname && !d.IsPrivate() && (pl.bareLinks || bare == "libcuda.so" || bare == "libnvidia-opticalflow.so") {
		link(bare, library.Soname)
	}
	if bare == "libGLX_nvidia.so" {
		link("libGLX_indirect.so.0", file)
	}
	return paths
}

// addOtherLibraries adds what the profile lists beside the driver, and returns the paths of their sonames.
func (c *Container) addOtherLibraries(pl plan) (paths []string) {
	for _, library := range pl.libraries {
		d, known := FindDriverFile(library.Soname)
		if known && (!d.IsNeutral() || pl.mode == RuntimeGKE || pl.mode == RuntimeApptainer) {
			continue
		}
		file := cmp.Or(library.Path, path.Join(pl.driverDir, library.Soname))
		c.addLibrary(file, library, func(string) bool { return true })
		name := path.Join(path.Dir(file), library.Soname)
		if name != file {
			c.System.Tree.Add(facts.NewFile(name, 0o777, facts.Content{Link: path.Base(file)}))
		}
		paths = append(paths, name)
	}
	return paths
}

// addLibrary describes a library by its listed symbols or, without a list, by a guess.
func (c *Container) addLibrary(name string, library Library, guess func(symbol string) bool) {
	object := c.object(elf.ET_DYN)
	object.Dynamic, object.Soname = true, library.Soname
	if library.Symbols == nil {
		c.add(name, object, guess)
		return
	}
	exports := make([]elfscan.Export, len(library.Symbols))
	versions := []string{library.Soname}
	for i, symbol := range library.Symbols {
		name, version, _ := strings.Cut(symbol, "@")
		exports[i] = elfscan.Export{Name: name, Version: strings.TrimPrefix(version, "@"), VersionIndex: 1}
		if version = exports[i].Version; version != "" {
			if !slices.Contains(versions, version) {
				versions = append(versions, version)
			}
			exports[i].VersionIndex = uint16(1 + slices.Index(versions, version))
			object.VersionDefs = versions
		}
	}
	object.Versioned = true
	object.SetExports(exports)
	c.add(name, object, nil)
}

func (c *Container) object(kind elf.Type) *elfscan.Object {
	object := &elfscan.Object{
		Class: elf.ELFCLASS64, Data: elf.ELFDATA2LSB, Machine: c.System.Machine, Type: kind,
		HasStackHeader: true,
	}
	switch object.Machine {
	case elf.EM_386, elf.EM_ARM:
		object.Class = elf.ELFCLASS32
	case elf.EM_S390:
		object.Data = elf.ELFDATA2MSB
	}
	return object
}

func (c *Container) add(name string, object *elfscan.Object, exports func(string) bool) {
	const size = 1 << 20 // any that is not taken for an empty file
	f := facts.NewFile(name, 0o755, facts.Content{ELF: object, Size: size})
	c.System.Tree.Add(f)
	c.fromHost[f] = exports
}
