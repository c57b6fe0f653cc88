package facts

import (
	"debug/elf"

	"github.com/imgcheck/imgcheck/elfscan"
)

// ELFSummary is what a sweep over every ELF file needs. It costs no decoding.
type ELFSummary struct {
	Machine    elf.Machine
	Class      elf.Class
	Type       elf.Type
	Soname     string
	Needed     []string
	MinKernel  string
	CPULevel   int
	Program    bool // names an interpreter
	GPUCode    bool // holds fat binaries
	StaticCUDA bool // has the CUDA runtime linked in
	PythonInit bool // exports PyInit_*
	Damaged    bool
}

// Summary returns nil unless f is an ELF file.
func (f *File) Summary() *ELFSummary {
	if !f.IsELF() {
		return nil
	}
	return f.inode.summary
}

// Summarize returns nil for nil.
func Summarize(o *elfscan.Object) *ELFSummary {
	if o == nil {
		return nil
	}
	s := &ELFSummary{
		Machine: o.Machine, Class: o.Class, Type: o.Type, Soname: o.Soname, Needed: o.Needed, MinKernel: o.MinKernel, CPULevel: o.CPULevel,
		Program: o.Interpreter != "", GPUCode: len(o.FatBinaries) > 0, StaticCUDA: o.StaticCUDARuntime, Damaged: o.Damage != "",
	}
	for range o.ExportsWithPrefix("PyInit_") {
		s.PythonInit = true
		break
	}
	return s
}
