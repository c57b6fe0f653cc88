package elfscan

import (
	"bytes"
	"encoding/binary"
	"path/filepath"
	"slices"
	"testing"
)

type entry struct {
	kind            uint16
	sm              uint32
	flags, unpacked uint64
	payload         []byte
}

func container(entries ...entry) []byte {
	le := binary.LittleEndian
	out := le.AppendUint64(le.AppendUint64(nil, fatBinaryStart), 0)
	for _, e := range entries {
		header := make([]byte, 64)
		le.PutUint16(header, e.kind)
		le.PutUint32(header[4:], 64)
		le.PutUint64(header[8:], uint64(len(e.payload)))
		le.PutUint32(header[0x1c:], e.sm)
		le.PutUint64(header[0x28:], e.flags)
		le.PutUint64(header[0x38:], e.unpacked)
		out = slices.Concat(out, header, e.payload)
	}
	le.PutUint64(out[8:], uint64(len(out)-fatBinaryHeaderSize))
	return append(out, make([]byte, -len(out)&7)...)
}

// withPayload returns a file whose one read-only segment ends in payload.
func withPayload(tb testing.TB, payload []byte) []byte {
	le := binary.LittleEndian
	file := slices.Concat(withoutSections(build(tb, "static"))[:64], make([]byte, 56), payload)
	le.PutUint16(file[56:], 1)                    // e_phnum
	le.PutUint32(file[64:], 1)                    // PT_LOAD
	le.PutUint64(file[64+32:], uint64(len(file))) // p_filesz
	return file
}

func TestFatBinariesBySection(t *testing.T) {
	file := build(t, "fatbin sm_75 sm_90a:zstd compute_80:8.8", "fatbin sm_80", "fatbin sm_80", "embedded-fatbin sm_100f")
	got := scan(t, file).FatBinaries
	slices.SortFunc(got, func(a, b FatBinary) int { return a.Entries[0].SM - b.Entries[0].SM })
	equal(t, "fat binaries", got, []FatBinary{
		{Count: 1, Entries: []GPUCode{{Kind: SASS, SM: 75}, {Kind: SASS, SM: 90, Suffix: "a", Codec: Zstd}, {Kind: PTX, SM: 80, PTXMajor: 8, PTXMinor: 8}}},
		{Count: 2, Entries: []GPUCode{{Kind: SASS, SM: 80}}},
		{Count: 1, Entries: []GPUCode{{Kind: SASS, SM: 100, Suffix: "f"}}, Embedded: true},
	})
	stripped := scan(t, withoutSections(file)).FatBinaries
	if len(stripped) != 3 || slices.ContainsFunc(stripped, func(b FatBinary) bool { return b.Embedded }) {
		t.Errorf("without sections: %+v", stripped)
	}
}

func TestFatBinaryEntries(t *testing.T) {
	sm80 := entry{kind: entryCubin, sm: 80, payload: []byte("\x7fELF.symtab .text.kernel")}
	only80 := []FatBinary{{Count: 1, Entries: []GPUCode{{Kind: SASS, SM: 80}}}}
	cutShort := container(sm80, sm80)
	clear(cutShort[len(container(sm80)):])
	for name, test := range map[string]struct {
		payload []byte
		want    []FatBinary
	}{
		"after padding":        {append(make([]byte, 24), container(sm80)...), only80},
		"across two windows":   {append(make([]byte, windowSize-128), container(sm80)...), only80},
		"the magic alone":      {append(container(sm80)[:16], bytes.Repeat([]byte{0xcc}, 200)...), nil},
		"longer than the file": {container(sm80)[:90], nil},
		"empty":                {container(), []FatBinary{{Count: 1}}},
		"with an index":        {container(entry{kind: entryIndex}, sm80), only80},
		"a fat binary inside":  {container(entry{kind: entryCubin, sm: 80, payload: container(entry{kind: entryPTX, sm: 50})}), only80},
		"LTO IR":               {container(entry{kind: 8, sm: 80, flags: flagLZ4}), []FatBinary{{Count: 1, Entries: []GPUCode{{SM: 80, Codec: LZ4}}}}},
		"unreadable rest":      {cutShort, []FatBinary{{Count: 1, Entries: []GPUCode{{Kind: SASS, SM: 80}, {}}}}},
		"the linker's stub": {
			container(entry{kind: entryCubin, sm: 52, payload: []byte("\x7fELF.symtab     ")}),
			[]FatBinary{{Count: 1, NoKernels: true, Entries: []GPUCode{{Kind: SASS, SM: 52}}}},
		},
		"the linker's stub, compressed": {
			container(entry{kind: entryCubin, sm: 75, flags: flagZstd, unpacked: 952}),
			[]FatBinary{{Count: 1, NoKernels: true, Entries: []GPUCode{{Kind: SASS, SM: 75, Codec: Zstd}}}},
		},
	} {
		equal(t, name, scan(t, withPayload(t, test.payload)).FatBinaries, test.want)
	}
}

func TestGPUCodeIsNotKept(t *testing.T) {
	file := withPayload(t, bytes.Repeat(container(entry{kind: entryCubin, sm: 80, payload: make([]byte, 1<<20)}), 8))
	// With nowhere to spill, this passes only if the payloads are dropped.
	setTempDir(t, filepath.Join(t.TempDir(), "absent"))
	o, err := Scan(t.Context(), bytes.NewReader(file), int64(len(file)), Options{MemoryLimit: 4096})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "count", o.FatBinaries[0].Count, 8)
}

func TestTooManyKindsOfFatBinaryAreUnknownCode(t *testing.T) {
	var payload []byte
	for i := range uint32(maxFatBinaryKinds + 10) {
		payload = append(payload, container(entry{kind: entryCubin, sm: i % 100}, entry{kind: entryPTX, sm: i / 100})...)
	}
	got := scan(t, withPayload(t, payload)).FatBinaries
	equal(t, "the rest", got[maxFatBinaryKinds:], []FatBinary{{Count: 1, Entries: []GPUCode{{Kind: OtherCode}}}})
}

func FuzzFatBinary(f *testing.F) {
	f.Add(container(entry{kind: entryCubin, sm: 80, payload: []byte("\x7fELF.symtab")}, entry{kind: entryPTX, sm: 75, flags: flagZstd}))
	f.Add(append(container(), container(entry{kind: entryCubin, flags: flagLZ4, unpacked: 900})...))
	f.Fuzz(func(t *testing.T, payload []byte) {
		o, count := scan(t, withPayload(t, payload)), 0
		for _, binary := range o.FatBinaries {
			count += binary.Count
		}
		if o.Damage != "" || count > len(payload)/fatBinaryHeaderSize {
			t.Errorf("%d fat binaries in %d bytes; damage %q", count, len(payload), o.Damage)
		}
	})
}
