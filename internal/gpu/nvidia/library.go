package nvidia

import (
	"regexp"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/image/facts"
)

// A Role says how a library's GPU code is judged.
type Role string

// The roles. A library that the tables do not know has none.
const (
	NVIDIA Role = "nvidia" // by version tables
	Driver Role = "driver" // not at all: it is part of the driver
	Core   Role = "core"   // by its fat binaries, which a framework cannot do without
)

// A Library is a row of data/libraries.yaml.
type Library struct {
	Names     []string
	Title     string
	Role      Role
	Kernels   bool
	Functions []string
	Numbering string
	Symbol    string
	Package   string
	Sibling   string
	MajorOnly Version `yaml:"majorOnly"`
	CUDAMajor bool    `yaml:"cudaMajor"`
	Sources   []string
}

var libraries = table[[]Library]("libraries.yaml")

// LibraryOf returns a file's component name and its row, which is empty for a
// library that the tables do not know. The soname counts before the file name,
// so renaming a file changes nothing.
func LibraryOf(f *facts.File) (name string, library Library) {
	name = NameOf(f.Name())
	if object := f.Summary(); object != nil && object.Soname != "" {
		bySoname := NameOf(object.Soname)
		if library, ok := lookUp(bySoname); ok {
			return strings.TrimPrefix(bySoname, "do_not_link_against_"), library
		}
	} else if object != nil && object.Program {
		return f.Name(), Library{} // a program, whatever its name
	}
	library, _ = lookUp(name)
	return name, library
}

func lookUp(name string) (Library, bool) {
	for i := range libraries() {
		row := &libraries()[i]
		for _, pattern := range row.Names {
			if prefix, isPrefix := strings.CutSuffix(pattern, "*"); name == pattern || isPrefix && strings.HasPrefix(name, prefix) {
				return *row, true
			}
		}
	}
	return Library{}, false
}

// decoration is what auditwheel and Python add to a library's name.
var decoration = regexp.MustCompile(`(-[0-9a-f]{8})+$|\.(abi3|cpython-.*|pypy.*|alt)$`)

// NameOf returns "cublasLt" for "libcublasLt.so.11" and for "libcublasLt-17d45838.so.11".
func NameOf(fileName string) string {
	name, _ := splitLibraryName(fileName)
	if strings.ContainsAny(name, "-.") {
		name = decoration.ReplaceAllString(name, "")
	}
	return strings.TrimPrefix(name, "lib")
}

// VersionInName returns 11.2 for "libnvrtc.so.11.2", or the zero Version.
func VersionInName(fileName string) Version {
	_, suffix := splitLibraryName(fileName)
	return leadingVersion(suffix)
}

func splitLibraryName(fileName string) (stem, suffix string) {
	if stem, suffix, ok := strings.Cut(fileName, ".so."); ok {
		return stem, suffix
	}
	return strings.TrimSuffix(fileName, ".so"), ""
}

var leadingNumbers = regexp.MustCompile(`^\d+(\.\d+){0,3}`)

// leadingVersion returns 2.5.1 for "2.5.1+cu118" and for "2.5.1-1".
func leadingVersion(text string) Version {
	v, _ := ParseVersion(leadingNumbers.FindString(text))
	return v
}

// IsComputeLibrary reports whether a soname or file name is that of one of NVIDIA's libraries that run code on the GPU.
func IsComputeLibrary(fileName string) bool {
	if !strings.HasPrefix(fileName, "lib") || !strings.Contains(fileName, ".so") {
		return false
	}
	name := NameOf(fileName)
	library, _ := lookUp(name)
	return library.Role == NVIDIA || name == "cuda" || name == "nvcuvid"
}

// UsesGPU reports whether a file holds GPU code, or is or links a compute library.
func UsesGPU(f *facts.File) bool {
	s := f.Summary()
	return s != nil && (s.GPUCode || s.StaticCUDA || IsComputeLibrary(s.Soname) || slices.ContainsFunc(s.Needed, IsComputeLibrary))
}
