package python

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/image/facts"
)

func (in *Interpreter) isCPUOnly(m *module, framework *framework) bool {
	if cudaBuild, known := in.buildInfo(m, "is_cuda_build").truth(); known {
		return !cudaBuild
	}
	return framework.GPUBuild != "" && len(in.expand(m, framework.GPUBuild)) == 0 && len(in.expand(m, framework.OlderGPUBuild)) == 0
}

// versionFile returns the variables of a package's generated file of build settings, without counting it as imported.
func (in *Interpreter) versionFile(m *module, name string) map[string]value {
	scope := map[string]value{}
	for _, at := range in.expand(m, "{package}/"+name) {
		if file := in.System.Tree.FileAt(at); file != nil && in.program(file) != nil {
			in.guarded(anyError, func() { in.block(&frame{module: &module{}, scope: scope}, in.program(file).Body) })
		}
	}
	return scope
}

func (in *Interpreter) buildInfo(m *module, key string) value {
	return in.subscript(in.versionFile(m, "python/platform/build_info.py")["build_info"], textOf(key))
}

var (
	cudaInName   = regexp.MustCompile(`[-_]cuda(\d\d)(\d?)`)
	cudnnInNeeds = regexp.MustCompile(`(?i)^nvidia[-_]cudnn[-_]cu\d+[ (]*(?:<[\d.]+,)?[=>~]+(\d+)`)
)

// parts lists a framework's distribution and those named after it, as jax-cuda12-plugin.
func (in *Interpreter) parts(m *module) []*facts.Package {
	return slices.DeleteFunc(slices.Clone(in.Image.Packages()), func(pkg *facts.Package) bool {
		return pkg.Manager != "python" || !facts.IsWithin(m.file.Path, pkg.Dir) || !strings.HasPrefix(ImportName(pkg.Name)+"_", topLevel(m.name)+"_")
	})
}

// cudaVersion returns the CUDA release that a framework was built for, or only its major version, or "".
func (in *Interpreter) cudaVersion(m *module) string {
	for _, v := range []value{in.buildInfo(m, "cuda_version"), in.versionFile(m, "version.py")["cuda"]} {
		if v.kind == textValue {
			return v.text
		}
	}
	for _, pkg := range in.parts(m) {
		if match := cudaInName.FindStringSubmatch(pkg.Name); match != nil {
			return strings.TrimSuffix(match[1]+"."+match[2], ".")
		}
	}
	return ""
}

// soname returns the name under which a framework opens a CUDA library, or "" if it does not or that is not known.
func (in *Interpreter) soname(m *module, component string) string {
	release := in.cudaVersion(m)
	if release == "" {
		return ""
	}
	versions, known := frameworks().Sonames[strings.Join(strings.SplitN(release+".", ".", 3)[:2], ".")]
	if !known {
		versions, known = frameworks().Sonames[topLevel(release)]
		if !known {
			in.NotChecked("the libraries that %s opens for CUDA %s, which is not in the tables", m.name, release)
			return ""
		}
	}
	version := versions[component]
	if component == "cudnn" {
		version = topLevel(in.buildInfo(m, "cudnn_version").text)
		for _, pkg := range in.parts(m) {
			for _, need := range pkg.Requires {
				if match := cudnnInNeeds.FindStringSubmatch(need); match != nil && version == "" {
					version = match[1]
				}
			}
		}
	}
	if version == "" {
		return ""
	}
	return "lib" + component + ".so." + version
}

// forTorchCUDA picks the file numbered like PyTorch's CUDA, else the nearest lower, else the nearest higher of that major version.
func (in *Interpreter) forTorchCUDA(files []string, override string) []string {
	torch := in.modules["torch"]
	if torch == nil || torch.file == nil {
		return nil
	}
	wanted := cmp.Or(in.command.Env.Get(override), strings.ReplaceAll(in.cudaVersion(torch), ".", ""))
	var chosen []string
	for _, name := range files {
		number := cudaInName.FindStringSubmatch(path.Base(name))
		if number != nil && strings.HasPrefix(wanted, number[1]) && (chosen == nil || number[1]+number[2] <= wanted) {
			chosen = []string{name}
		}
	}
	return chosen
}
