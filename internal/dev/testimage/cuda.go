package testimage

import (
	"debug/elf"
	"fmt"
	"regexp"
	"strconv"
)

// GPUCode is one entry of a fat binary. Its payload is a placeholder.
type GPUCode struct {
	PTX                bool
	SM                 int
	Suffix             string // "", "a" or "f"
	PTXMajor, PTXMinor int
	Codec              string // "", "lz4" or "zstd"
}

var gpuCodePattern = regexp.MustCompile(`^(sm|compute)_(\d{2,3})([af]?)(?::(\d{1,2})\.(\d))?(?::(lz4|zstd))?$`)

// parseGPUCode reads sm_90a, compute_80:8.8 or sm_86:zstd. PTX is of ISA 6.0 unless it says otherwise.
func parseGPUCode(word string) (GPUCode, error) {
	m := gpuCodePattern.FindStringSubmatch(word)
	if m == nil {
		return GPUCode{}, fmt.Errorf("%q is not like sm_75, compute_80:8.8 or sm_86:zstd", word)
	}
	number := func(digits string) int {
		n, _ := strconv.Atoi(digits) // the pattern admits nothing else
		return n
	}
	code := GPUCode{PTX: m[1] == "compute", SM: number(m[2]), Suffix: m[3], PTXMajor: number(m[4]), PTXMinor: number(m[5]), Codec: m[6]}
	if code.PTX && m[4] == "" {
		code.PTXMajor = 6
	}
	return code, nil
}

var fatBinaryFlags = map[string]uint64{"lz4": 0x2000, "zstd": 0x8000, "a": 0x100000, "f": 0x200000}

func appendFatBinaries(b *buffer, containers [][]GPUCode) {
	const (
		magic, containerHeader   = 0xba55ed50, 16
		entryVersion, entryBytes = 0x0101, 64
		kindPTX, kindCubin       = 1, 2
		linux64                  = 0x11
		payload                  = "no real GPU code"
	)
	for _, entries := range containers {
		b.pad(8)
		b.u32(magic)
		b.u16(1, containerHeader)
		b.u64(uint64(len(entries) * (entryBytes + len(payload))))
		for _, e := range entries {
			kind, major, minor := uint64(kindCubin), uint64(1), uint64(7)
			if e.PTX {
				kind, major, minor = kindPTX, uint64(e.PTXMajor), uint64(e.PTXMinor)
			}
			var packed uint64
			if e.Codec != "" {
				packed = uint64(len(payload))
			}
			b.u16(kind, entryVersion)
			b.u32(entryBytes)
			b.u64(uint64(len(payload)))
			b.u32(packed, 0)
			b.u16(minor, major)
			b.u32(uint64(e.SM), 0, 0)
			b.u64(linux64|fatBinaryFlags[e.Codec]|fatBinaryFlags[e.Suffix], 0, 2*packed)
			b.text(payload)
		}
	}
}

// VersionFunction returns a definition of name that yields value in the way
// that the real function of that name does: as its result, or through pointers.
// The machine is amd64 unless it is arm64.
func VersionFunction(m elf.Machine, name string, value uint32) Definition {
	result, stored := uint64(value), []uint64(nil)
	switch name {
	case "nvrtcVersion", "nvJitLinkVersion":
		result, stored = 0, []uint64{result / 1000, result % 1000 / 10}
	case "ncclGetVersion", "cudaRuntimeGetVersion", "cuDriverGetVersion", "cufftGetVersion", "curandGetVersion":
		result, stored = 0, []uint64{result}
	}
	var code buffer
	if m == elf.EM_AARCH64 {
		load := func(register, v uint64) {
			code.u32(0x52800000 | v&0xffff<<5 | register)
			if v > 0xffff { // mov
				code.u32(0x72a00000 | v>>16<<5 | register) // movk, lsl 16
			}
		}
		for i, v := range stored {
			load(2, v)
			code.u32(0xb9000002 | uint64(i)<<5) // str w2, [xi]
		}
		load(0, result)
		code.text(machines[m].returnCode)
		return Definition{Name: name, Code: code.data}
	}
	for i, v := range stored {
		code.bytes(0xc7, byte(7-i)) // mov dword [rdi] or [rsi]
		code.u32(v)
	}
	if result == 0 {
		code.text("\x31\xc0") // xor eax, eax
	} else {
		code.bytes(0xb8) // mov eax
		code.u32(result)
	}
	code.bytes(0xc3)
	return Definition{Name: name, Code: code.data}
}
