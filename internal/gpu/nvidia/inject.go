package nvidia

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/base/soname"
	"github.com/imgcheck/imgcheck/internal/host"
	"github.com/imgcheck/imgcheck/internal/image/facts"
)

// Apply adds the driver, and whatever else the profile lists, to a container.
func (pl *Plan) Apply(c *host.Container) {
	switch pl.mode {
	case RuntimeGKE:
		c.System.Tree.Mount(gkeMount, facts.NewTree())
	case RuntimeApptainer: // its 99-base.sh appends the folder
		c.Env = c.Env.With("LD_LIBRARY_PATH", strings.TrimPrefix(c.Env.Get("LD_LIBRARY_PATH")+":"+apptainerFolder, ":"))
	}
	pl.updateCache(c, pl.addDriver(c), pl.addOtherLibraries(c))
}

// Withholds reports whether a program or library is one that the runtime would bring, had the container asked for it.
func (pl *Plan) Withholds(name string) bool {
	name = path.Base(name)
	d := driverFilesByStem()[soname.Stem(name)]
	// A container without libcuda.so.1 lacks its link too.
	return !d.IsNeutral() && (name == d.Name || name == soname.Stem(LibCUDA)) && !pl.Request.Grants(d.capability)
}

// addDriver returns the paths under which the loader is to find the driver's libraries.
func (pl *Plan) addDriver(c *host.Container) (paths []string) {
	for _, d := range DriverFiles() {
		i := slices.IndexFunc(pl.libraries, func(l host.Library) bool { return soname.Stem(l.Soname) == soname.Stem(d.Name) })
		switch {
		case d.IsNeutral() && pl.mode != RuntimeGKE && pl.mode != RuntimeApptainer, !d.IsNeutral() && !pl.Request.Grants(d.capability):
		case d.IsProgram() && pl.mode == RuntimeGKE:
			c.AddProgram(gkeMount + "/bin/" + d.Name)
		case d.IsProgram():
			c.AddProgram("/usr/bin/" + d.Name)
		case i >= 0:
			paths = append(paths, pl.addDriverLibrary(c, d, pl.libraries[i])...)
		case !pl.complete && (!d.IsPrivate() || pl.suffix != ""):
			paths = append(paths, pl.addDriverLibrary(c, d, host.Library{Soname: strings.Replace(d.Name, "*", pl.suffix, 1)})...)
		}
	}
	return paths
}

func (pl *Plan) addDriverLibrary(c *host.Container, d DriverFile, library host.Library) (paths []string) {
	bare, file := soname.Stem(library.Soname), library.Soname
	if pl.suffix != "" {
		file = bare + "." + pl.suffix // ldconfig makes the soname's link, to the highest version in the folder
	}
	c.AddLibrary(path.Join(pl.DriverDir, file), library, d.exports)
	paths = append(paths, path.Join(pl.DriverDir, library.Soname))
	link := func(name, target string) {
		name = path.Join(pl.DriverDir, name)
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
func (pl *Plan) addOtherLibraries(c *host.Container) (paths []string) {
	for _, library := range pl.libraries {
		d, known := FindDriverFile(library.Soname)
		if known && (!d.IsNeutral() || pl.mode == RuntimeGKE || pl.mode == RuntimeApptainer) {
			continue
		}
		file := cmp.Or(library.Path, path.Join(pl.DriverDir, library.Soname))
		c.AddLibrary(file, library, func(string) bool { return true })
		name := path.Join(path.Dir(file), library.Soname)
		if name != file {
			c.System.Tree.Add(facts.NewFile(name, 0o777, facts.Content{Link: path.Base(file)}))
		}
		paths = append(paths, name)
	}
	return paths
}
