package nvidia

import (
	"path"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/host"
	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
	"github.com/imgcheck/imgcheck/internal/startup/ldso/ldcache"
)

// updateCache lets the loader find what was added, as far as the runtime sees to that.
func (pl *Plan) updateCache(c *host.Container, driver, others []string) {
	sys := c.System
	switch {
	case !pl.rebuildsCache():
		if pl.mode != "" {
			driver = nil // GKE and Apptainer run no ldconfig
		}
		if len(driver)+len(others) == 0 {
			return
		}
		sys.Cache = shippedCache(sys.Tree)
	case pl.mode == RuntimeHook:
		sys.Cache = ldso.Ldconfig(sys.Tree, sys.Machine, slices.DeleteFunc([]string{pl.CompatDir, pl.DriverDir}, func(dir string) bool { return dir == "" }))
		driver = nil
	default:
		sys.Cache = pl.cacheOfCDI(c)
		driver = nil
	}
	var promised []ldcache.Entry
	for _, name := range slices.Concat(driver, others) {
		promised = append(promised, ldcache.Entry{Name: path.Base(name), Path: name, Flags: ldso.CacheFlags(sys.Machine)})
	}
	sys.Cache, sys.CacheRebuilt = append(promised, sys.Cache...), true
}

// shippedCache returns the entries of the image's ld.so.cache. The loader ignores one that it cannot read.
func shippedCache(tree *facts.Tree) []ldcache.Entry {
	entries, _ := ldcache.Parse([]byte(tree.ReadText(ldso.StandardCache)))
	return entries
}

func (pl *Plan) cacheOfCDI(c *host.Container) []ldcache.Entry {
	tree := c.System.Tree
	var named []string // on ldconfig's command line, where the oldest toolkits put what has no drop-in folder to go to
	if pl.makesNoCache && !tree.Exists("/etc/ld.so.conf.d") {
		named = []string{pl.DriverDir}
	}
	pl.configureCDI(c)
	entries := ldso.Ldconfig(tree, c.System.Machine, named) // It makes the sonames' links too.
	if pl.makesNoCache && !tree.Exists(ldso.StandardCache) {
		return nil
	}
	return entries
}

// configureCDI writes the files that the toolkit's hooks write before they run ldconfig (internal/ldconfig/ldconfig.go there).
// Unlike the hook, recent ones give the driver's folder no precedence where the image already searches it.
func (pl *Plan) configureCDI(c *host.Container) {
	tree := c.System.Tree
	write := func(name string, text string) {
		tree.Add(facts.NewFile(name, 0o644, facts.Content{Text: []byte(text)}))
	}
	if !pl.makesNoConfig && !tree.Exists("/etc/ld.so.conf") {
		write("/etc/ld.so.conf", "include /etc/ld.so.conf.d/*.conf\n")
	}
	system := []string{"/lib", "/usr/lib", "/lib64", "/usr/lib64"}
	if strings.HasSuffix(pl.systemDir, "-linux-gnu") {
		system = []string{strings.TrimPrefix(pl.systemDir, "/usr"), pl.systemDir, "/lib", "/usr/lib"}
	}
	searched := slices.Contains(system, pl.DriverDir) || slices.Contains(ldso.ConfiguredDirs(tree), pl.DriverDir)
	if pl.CompatDir != "" {
		write("/etc/ld.so.conf.d/00-compat-host.conf", pl.CompatDir+"\n")
	}
	if !searched || pl.driverFirst {
		write("/etc/ld.so.conf.d/00-nvcr-host.conf", pl.DriverDir+"\n")
	}
	write("/etc/ld.so.conf.d/zz-nvcr-host.conf", strings.Join(system, "\n")+"\n")
	if pl.muslPath != "" {
		if !searched {
			system = append([]string{pl.DriverDir}, system...)
		}
		write(pl.muslPath, c.System.Tree.ReadText(pl.muslPath)+strings.Join(system, "\n")+"\n")
	}
}
