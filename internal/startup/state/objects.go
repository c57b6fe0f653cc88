package state

import (
	"cmp"
	"debug/elf"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/elfscan"
	"github.com/imgcheck/imgcheck/internal/base/arch"
	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

// Objects lists the image's programs and libraries for its own machine.
func (k *Container) Objects() []*facts.File {
	if k.objects == nil {
		k.objects = []*facts.File{}
		for file := range k.System.Tree.All() {
			if IsUnpacked(file) {
				continue
			}
			s := file.Summary()
			loadable := s != nil && (s.Type == elf.ET_DYN || s.Type == elf.ET_EXEC) && !s.Damaged
			if loadable && s.Machine == k.Machine() {
				k.objects = append(k.objects, file)
			}
		}
	}
	return k.objects
}

// Machine is the host's processor or, where that is not given, the image's.
func (k *Container) Machine() elf.Machine {
	return cmp.Or(k.System.Machine, arch.OfPlatform(k.Image.Platform).Machine, elf.EM_X86_64)
}

// IsLibrary tells whether a file is a shared object that is no program.
func IsLibrary(file *facts.File) bool {
	summary := file.Summary()
	return summary != nil && summary.Type == elf.ET_DYN && !summary.Program && (len(summary.Needed) > 0 || strings.Contains(file.Name(), ".so") || strings.HasSuffix(file.Name(), ".node"))
}

// Imports tells whether a file is an ELF file that takes a symbol from another.
func Imports(file *facts.File, symbol string) bool {
	if !file.IsELF() {
		return false
	}
	_, found := slices.BinarySearchFunc(file.ELF().Imports, symbol, func(i elfscan.Import, name string) int { return strings.Compare(i.Name, name) })
	return found
}

// MadeAtRunTime tells whether an image's files say nothing about a path.
func MadeAtRunTime(name string) bool {
	dirs := []string{"/proc", "/sys", "/dev", "/run", "/var/run", "/.dockerenv"}
	return slices.ContainsFunc(dirs, func(dir string) bool { return facts.IsWithin(name, dir) })
}

// MachineName is what `uname -m` prints.
func MachineName(machine elf.Machine) string { return cmp.Or(arch.OfMachine(machine).Uname, Unknown) }

var frameworkLibrary = regexp.MustCompile(`^lib(torch\w*|c10\w*|tensorflow\w*|onnxruntime|caffe2?|mxnet|paddle\w*)\.so`)

// LinksFramework tells whether a file is an extension of a machine-learning framework.
func LinksFramework(file *facts.File) bool {
	return slices.ContainsFunc(file.Summary().Needed, frameworkLibrary.MatchString)
}

// IsFrameworkCode tells whether a file is GPU code or a framework's extension. A package has no plain Python to use in place of those.
func (k *Container) IsFrameworkCode(file *facts.File) bool {
	return k.Vendors.UsesGPU(file) || LinksFramework(file)
}

// CouldBePreloaded tells whether the container has, somewhere, all that a load which failed lacks.
func (k *Container) CouldBePreloaded(load *graph.Load) bool {
	return !slices.ContainsFunc(load.Failures, func(f ldso.Failure) bool {
		switch {
		case f.Tolerated:
			return false
		case f.Kind == ldso.NotFound:
			return !slices.ContainsFunc(k.System.Tree.Named(path.Base(f.Name)), func(file *facts.File) bool { return k.System.Tree.FileAt(file.Path) != nil })
		case f.Kind == ldso.UndefinedSymbol:
			k.Spend(len(k.Objects()))
			return load.LibrariesResolve() && !slices.ContainsFunc(k.Objects(), func(file *facts.File) bool { return file.ELF().Defines(f.Name) })
		}
		return true
	})
}
