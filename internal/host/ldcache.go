package host

import (
	"path"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
	"github.com/imgcheck/imgcheck/internal/startup/ldso/ldcache"
)

// updateCache lets the loader find what was added, as far as the runtime sees to that.
func (c *Container) updateCache(pl plan, driver, others []string) {
	sys := c.System
	switch {
	case !pl.rebuildsCache():
		if pl.mode != "" {
			driver = nil // GKE and Apptainer run no ldconfig
		}
		if len(driver)+len(others) == 0 {
			return
		}
		sys.Cache = c.shippedCache()
	case pl.mode == RuntimeHook:
		sys.Cache = ldso.Ldconfig(sys.Tree, sys.Machine, slices.DeleteFunc([]string{pl.compatDir, pl.driverDir}, func(dir string) bool { return dir == "" }))
		driver = nil
	default:
		sys.Cache = c.cacheOfCDI(pl)
		driver = nil
	}
	var promised []ldcache.Entry
	for _, name := range slices.Concat(driver, others) {
		promised = append(promised, ldcache.Entry{Name: path.Base(name), Path: name, Flags: ldso.CacheFlags(sys.Machine)})
	}
	sys.Cache, sys.CacheRebuilt = append(promised, sys.Cache...), true
}

// shippedCache returns the entries of the image's ld.so.cache. The loader ignores one that it cannot read.
func (c *Container) shippedCache() []ldcache.Entry {
	entries, _ := ldcache.Parse([]byte(c.System.Tree.ReadText(ldso.StandardCache)))
	return entries
}

func (c *Container) cacheOfCDI(pl plan) []ldcache.Entry {
	tree := c.System.Tree
	var named []string // on ldconfig's command line, where the oldest toolkits put what has no drop-in folder to go to
	if pl.makesNoCache && !exists(tree, "/etc/ld.so.conf.d") {
		named = []string{pl.driverDir}
	}
	c.configureCDI(pl)
	entries := ldso.Ldconfig(tree, c.System.Machine, named) // It makes the sonames' links too.
	if pl.makesNoCache && !exists(tree, ldso.StandardCache) {
		return nil
	}
	return entries
}

// configureCDI writes the files that the toolkit's hooks write before they run ldconfig (internal/ldconfig/ldconfig.go there).
// Unlike the hook, recent ones give the driver's folder no precedence where the image already searches it.
func (c *Container) configureCDI(pl plan) {
	tree := c.System.Tree
	write := func(name string, text string) {
		tree.Add(facts.NewFile(name, 0o644, facts.Content{Text: []byte(text)}))
	}
	if !pl.makesNoConfig && !exists(tree, "/etc/ld.so.conf") {
		write("/etc/ld.so.conf", "include /etc/ld.so.conf.d/*.conf\n")
	}
	system := []string{"/lib", "/usr/lib", "/lib64", "/usr/lib64"}
	if strings.HasSuffix(pl.systemDir, "-linux-gnu") {
		system = []string{strings.TrimPrefix(pl.systemDir, "/usr"), pl.systemDir, "/lib", "/usr/lib"}
	}
	searched := slices.Contains(system, pl.driverDir)
	for _, name := range append(tree.Glob("/etc/ld.so.conf.d/*.conf"), "/etc/ld.so.conf") {
		searched = searched || slices.Contains(strings.Fields(c.System.Tree.ReadText(name)), pl.driverDir)
	}
	if pl.compatDir != "" {
		write("/etc/ld.so.conf.d/00-compat-host.conf", pl.compatDir+"\n")
	}
	if !searched || pl.driverFirst {
		write("/etc/ld.so.conf.d/00-nvcr-host.conf", pl.driverDir+"\n")
	}
	write("/etc/ld.so.conf.d/zz-nvcr-host.conf", strings.Join(system, "\n")+"\n")
	if pl.muslPath != "" {
		if !searched {
			system = append([]string{pl.driverDir}, system...)
		}
		write(pl.muslPath, c.System.Tree.ReadText(pl.muslPath)+strings.Join(system, "\n")+"\n")
	}
}
