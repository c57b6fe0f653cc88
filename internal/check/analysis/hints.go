package analysis

import (
	_ "embed"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
	"mvdan.cc/sh/v3/syntax"

	"github.com/imgcheck/imgcheck/internal/gpu/nvidia"
	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

// A packageRow names the packages that hold some libraries.
type packageRow struct {
	Soname   string            // a regular expression; $1 and the like in the other fields are its groups
	Packages map[string]string `yaml:",inline"` // by package manager
	pattern  *regexp.Regexp
}

//go:embed data/providers.yaml
var packageData []byte

var packageRows = sync.OnceValue(func() []packageRow {
	var table struct{ Providers []packageRow }
	if err := yaml.Unmarshal(packageData, &table); err != nil {
		panic(fmt.Sprintf("embedded providers.yaml: %v", err))
	}
	for i := range table.Providers {
		table.Providers[i].pattern = regexp.MustCompile("^" + table.Providers[i].Soname + "$")
	}
	return table.Providers
})

// PackagesFor returns the package that holds a library, by package manager, or nil.
func PackagesFor(soname string) map[string]string {
	for _, row := range packageRows() {
		if match := row.pattern.FindStringSubmatchIndex(soname); match != nil {
			packages := map[string]string{}
			for manager, template := range row.Packages {
				packages[manager] = string(row.pattern.ExpandString(nil, template, soname, match))
			}
			return packages
		}
	}
	return nil
}

// InstallHint says how to get a library, in the language of the package manager that brought the file which needs it.
func (p *Pass) InstallHint(name string, needer *facts.File) string {
	soname := path.Base(name)
	hasDriver := slices.ContainsFunc(p.Container.System.Tree.Named(nvidia.LibCUDA), func(f *facts.File) bool { return f.FromHost })
	switch {
	case nvidia.CapabilityFor(soname) == "":
	case !hasDriver:
		return "it comes with NVIDIA's driver, never with the image: run on a GPU host with NVIDIA's runtime, or use a CPU build"
	case strings.HasSuffix(soname, ".so"):
		return "ask for " + soname + ".1: NVIDIA's runtime does not make the unversioned link"
	default:
		return "it comes with NVIDIA's driver: install that part of the driver on the host"
	}
	packages := PackagesFor(soname)
	var owner *facts.Package
	if needer != nil {
		owner = p.Image.Owner(needer)
	}
	switch {
	case owner == nil:
	case (owner.Manager == "conda" || owner.Installer == "conda") && packages["conda"] != "":
		return "RUN conda install -y -c conda-forge " + packages["conda"]
	case owner.Manager == "python" && packages["pip"] != "":
		return "RUN " + pipOf(owner) + " install " + packages["pip"] + "  # and put its lib folder on LD_LIBRARY_PATH if it is still not found"
	case owner.Manager == "python" && packages["headless"] != "" && strings.HasPrefix(owner.Name, "opencv"):
		return p.SystemInstall(packages) + "  # or install " + Quoted(strings.ReplaceAll(owner.Name, "_", "-")+"-headless") + " instead"
	}
	if packages[p.systemManager()] != "" {
		return p.SystemInstall(packages)
	}
	search := map[string]string{"apt": "apt-file search ", "dnf": "dnf provides */", "apk": "apk search so:"}[p.systemManager()]
	if search == "" {
		return "copy " + soname + " into the image from the stage that has it"
	}
	return "copy " + soname + " from the stage that has it, or install the package that `" + search + Quoted(soname) + "` names"
}

// Quoted makes a name from the image one word of a command, so that a fix is safe to paste.
func Quoted(name string) string {
	word, err := syntax.Quote(name, syntax.LangBash)
	if err != nil {
		return "''"
	}
	return word
}

func pipOf(pkg *facts.Package) string {
	if pkg.Installer == "uv" {
		return "uv pip"
	}
	return "pip"
}

func (p *Pass) systemManager() string {
	for _, pkg := range p.Image.Packages() {
		if manager, ok := map[string]string{"dpkg": "apt", "rpm": "dnf", "apk": "apk"}[pkg.Manager]; ok {
			return manager
		}
	}
	return ""
}

// SystemInstall takes the packages' names for each system package manager.
func (p *Pass) SystemInstall(packages map[string]string) string {
	switch p.systemManager() {
	case "dnf":
		return "RUN dnf install -y " + packages["dnf"]
	case "apk":
		return "RUN apk add --no-cache " + packages["apk"]
	}
	return "RUN apt-get update && apt-get install -y --no-install-recommends " + packages["apt"]
}

// RebuildHint says how to get a file that fits what the image has.
func (p *Pass) RebuildHint(file *facts.File, against string) string {
	if owner := p.Image.Owner(file); owner != nil && !p.Image.IsAuthors(file) {
		return "install a build of " + owner.Name + " made for " + against
	}
	return "rebuild " + file.Name() + " against " + against
}

// PreferHint says how to make a process get one copy of a library in place of the one it has.
func PreferHint(wanted *facts.File, loaded *ldso.Object) string {
	if loaded.FoundBy == ldso.ByLibraryPath {
		return fmt.Sprintf("take %s off LD_LIBRARY_PATH, or: ENV LD_LIBRARY_PATH=%s:$LD_LIBRARY_PATH", path.Dir(loaded.Path), Quoted(path.Dir(wanted.Path)))
	}
	return "load the module that needs this copy first, or: ENV LD_PRELOAD=" + Quoted(wanted.Path)
}

func registerFolder(dir string) string {
	return "RUN echo " + Quoted(dir) + " >> /etc/ld.so.conf.d/local.conf && ldconfig"
}

// PutFirst is the Dockerfile line that makes the loader search a folder first.
func PutFirst(dir string) string {
	return "ENV LD_LIBRARY_PATH=" + Quoted(dir) + "${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
}

// ProgramLike finds a program that was probably meant: the same name in another folder, or its common stand-in.
func ProgramLike(tree *facts.Tree, name string) string {
	names := []string{name}
	if other, ok := map[string]string{"python": "python3", "bash": "sh"}[name]; ok {
		names = append(names, other)
	}
	for _, wanted := range names {
		for _, entry := range tree.Named(wanted) {
			if file := tree.FileAt(entry.Path); file != nil && entry.Name() == wanted && (file.Mode&0o111 != 0 || path.Ext(wanted) != "") {
				return entry.Path
			}
		}
	}
	return ""
}
