package nvidia

import (
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/imgcheck/imgcheck/internal/base/soname"
	"github.com/imgcheck/imgcheck/internal/host"
)

// DriverFile is a row of data/driver_files.csv.
type DriverFile struct {
	Name       string
	capability Capability
	symbols    []string
}

// DriverFiles returns the table.
var DriverFiles = sync.OnceValue(func() (files []DriverFile) {
	for _, row := range csvTable("driver_files.csv") {
		files = append(files, DriverFile{row[0], Capability(row[1]), strings.Fields(row[2])})
	}
	return files
})

var driverFilesByStem = sync.OnceValue(func() map[string]DriverFile {
	files := map[string]DriverFile{}
	for _, file := range DriverFiles() {
		files[soname.Stem(file.Name)] = file
	}
	return files
})

// FindDriverFile returns the row for a program, or for a library in any version.
func FindDriverFile(name string) (DriverFile, bool) {
	d, known := driverFilesByStem()[soname.Stem(name)]
	return d, known
}

// IsOpenGL reports whether it exports OpenGL's functions.
func (d DriverFile) IsOpenGL() bool { return slices.Contains(d.symbols, "gl[A-Z]*") }

// IsProgram reports whether it is not a library.
func (d DriverFile) IsProgram() bool { return !strings.Contains(d.Name, ".so") }

// IsPrivate reports whether the soname holds the driver's version, so that only the driver's own files ask for it.
func (d DriverFile) IsPrivate() bool { return strings.HasSuffix(d.Name, "*") }

// IsNeutral reports whether it is one of the vendor-neutral loaders.
func (d DriverFile) IsNeutral() bool { return d.capability == "" }

// ComesWith reports whether a runtime can bring it. Only GKE and Apptainer bring the vendor-neutral loaders.
func (d DriverFile) ComesWith(runtime host.Runtime) bool {
	return !d.IsNeutral() || runtime == RuntimeGKE || runtime == RuntimeApptainer
}

func (d DriverFile) exports(symbol string) bool {
	matched := false
	for _, pattern := range d.symbols {
		pattern, excluded := strings.CutPrefix(pattern, "!")
		if ok, _ := path.Match(pattern, symbol); ok {
			matched = !excluded
		}
	}
	return matched
}

// CapabilityFor returns the capability that brings a program or library of the driver, in any version.
// It returns "" for a file that is no part of the driver.
func CapabilityFor(name string) Capability {
	return driverFilesByStem()[soname.Stem(path.Base(name))].capability
}
