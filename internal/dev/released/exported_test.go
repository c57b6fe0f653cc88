package released

import (
	"context"
	"debug/elf"
	"fmt"
	"io"
	"iter"
	"testing"

	"github.com/imgcheck/imgcheck/elfscan"
	"github.com/imgcheck/imgcheck/inspect"
	"github.com/imgcheck/imgcheck/rules"
)

func TestConstants(t *testing.T) {
	got := fmt.Sprintf("%d %d %s %s",
		[]elfscan.CodeKind{elfscan.OtherCode, elfscan.SASS, elfscan.PTX},
		[]elfscan.Codec{elfscan.Uncompressed, elfscan.LZ4, elfscan.Zstd, elfscan.OtherCodec},
		[]rules.Severity{rules.Error, rules.Warning, rules.Note},
		[]rules.Verdict{rules.Pass, rules.Fail})
	if want := "[0 1 2] [0 1 2 3] [error warning note] [pass fail]"; got != want {
		t.Errorf("the constants are %s, want %s", got, want)
	}
}

// Version rises whenever the scanner finds more.
const _ uint = elfscan.Version - 3

// are compiles only while each argument points at exactly a T. The rest of this file is checked by the compiler.
func are[T any](...*T) {}

func _(v elfscan.Export) {
	are[string](&v.Name, &v.Version)
	are[bool](&v.Hidden, &v.Weak)
	are[uint16](&v.VersionIndex)
}

func _(v elfscan.FatBinary) {
	are[[]elfscan.GPUCode](&v.Entries)
	are[int](&v.Count)
	are[bool](&v.Embedded, &v.NoKernels)
}

func _(v elfscan.GPUCode) {
	are[elfscan.CodeKind](&v.Kind)
	are[int](&v.SM, &v.PTXMajor, &v.PTXMinor)
	are[string](&v.Suffix)
	are[elfscan.Codec](&v.Codec)
}

func _(v elfscan.Import) {
	are[string](&v.Name, &v.Version, &v.File)
	are[bool](&v.Weak, &v.Lazy, &v.Copy)
}

func _(v elfscan.Object) {
	are[elf.Class](&v.Class)
	are[elf.Data](&v.Data)
	are[elf.OSABI](&v.OSABI)
	are[uint8](&v.ABIVersion)
	are[elf.Machine](&v.Machine)
	are[elf.Type](&v.Type)
	are[string](&v.Damage, &v.Interpreter, &v.Soname, &v.RPath, &v.RunPath, &v.MinKernel, &v.ForwardCompat)
	are[bool](&v.Dynamic, &v.HasRunPath, &v.BindNow, &v.ExecStack, &v.HasStackHeader, &v.Versioned, &v.PackedRelocations, &v.StaticCUDARuntime)
	are[[]string](&v.Needed, &v.Filters, &v.Auxiliaries, &v.VersionDefs, &v.LibraryNames, &v.LoaderStrings, &v.NumPyModules)
	are[elf.DynFlag](&v.Flags)
	are[elf.DynFlag1](&v.Flags1)
	are[[]elfscan.Segment](&v.Segments)
	are[int](&v.CPULevel)
	are[[]elfscan.Import](&v.Imports)
	are[[]elfscan.VersionNeed](&v.VersionNeeds)
	are[map[string]uint64](&v.Constants)
	are[[]elfscan.FatBinary](&v.FatBinaries)
}

func _(v elfscan.Options) {
	are[int64](&v.MemoryLimit)
	are[int](&v.MaxSymbols)
}

func _(v elfscan.Segment) {
	are[uint64](&v.Offset, &v.Address, &v.FileSize, &v.Align)
}

func _(v elfscan.VersionNeed) {
	are[string](&v.File, &v.Name)
	are[bool](&v.Weak)
}

func _() {
	are[error](&elfscan.ErrLimit)
	are[func(*elfscan.Object) ([]byte, error)](new((*elfscan.Object).MarshalBinary))
	are[func(*elfscan.Object, []byte) error](new((*elfscan.Object).UnmarshalBinary))
	are[func(*elfscan.Object, string) iter.Seq[elfscan.Export]](new((*elfscan.Object).Lookup))
	are[func(*elfscan.Object, string) bool](new((*elfscan.Object).Defines))
	are[func(*elfscan.Object) iter.Seq[elfscan.Export]](new((*elfscan.Object).Exports))
	are[func(*elfscan.Object, string) iter.Seq[elfscan.Export]](new((*elfscan.Object).ExportsWithPrefix))
	are[func(*elfscan.Object, []elfscan.Export)](new((*elfscan.Object).SetExports))
	are[func(context.Context, io.Reader, int64, elfscan.Options) (*elfscan.Object, error)](new(elfscan.Scan))
}

func _(v inspect.Limits) {
	are[int64](&v.UnpackedBytes, &v.FactBytes)
	are[int](&v.CompressionRatio, &v.Files, &v.PathLength, &v.Symbols, &v.IndexDepth)
}

func _(v inspect.Options) {
	are[string](&v.Platform, &v.CacheDir, &v.CAFile)
	are[int64](&v.CacheSize)
	are[bool](&v.NoCache, &v.Insecure)
	are[[]string](&v.AllowedRegistries)
	are[io.Reader](&v.Stdin)
	are[inspect.Limits](&v.Limits)
	are[func(inspect.Progress)](&v.Progress)
	are[func(message string)](&v.Warn)
}

func _(v inspect.Progress) {
	are[string](&v.Layer)
	are[int](&v.Index, &v.Layers)
	are[int64](&v.Done, &v.Total)
	are[bool](&v.Cached, &v.Finished)
}

func _() {
	are[func() inspect.Limits](new(inspect.DefaultLimits))
	are[error](&inspect.ErrLimit)
	are[error](&inspect.ErrNoPlatform)
	are[error](&inspect.ErrNotImage)
	are[func(*inspect.Image) string](new((*inspect.Image).Reference))
	are[func(*inspect.Image) string](new((*inspect.Image).Digest))
	are[func(*inspect.Image) string](new((*inspect.Image).Platform))
	are[func(context.Context, string, inspect.Options) (*inspect.Source, error)](new(inspect.NewSource))
	are[func(context.Context, string, inspect.Options) (*inspect.Image, error)](new(inspect.Open))
	are[func(*inspect.Source, context.Context, string) (*inspect.Image, error)](new((*inspect.Source).Open))
	are[func(*inspect.Source) error](new((*inspect.Source).Close))
}

func _(v rules.Acceptance) {
	are[string](&v.Reason, &v.Source, &v.Expires)
}

func _(v rules.Coverage) {
	are[int](&v.Processes, &v.Objects)
	are[bool](&v.GPUCode, &v.EntryFollowed, &v.Base)
}

func _(v rules.Finding) {
	are[string](&v.Rule, &v.Path, &v.Subject, &v.Message, &v.Fix, &v.Fingerprint)
	are[rules.Severity](&v.Severity)
	are[[]string](&v.Paths, &v.Subjects, &v.Chain)
	are[*rules.Package](&v.Package)
	are[*rules.Layer](&v.Layer)
	are[*rules.Acceptance](&v.Accepted)
	are[*rules.Location](&v.Location)
}

func _(v rules.Layer) {
	are[string](&v.Digest, &v.CreatedBy)
	are[int](&v.Index)
}

func _(v rules.Loaded) {
	are[string](&v.Path, &v.Reach)
}

func _(v rules.Location) {
	are[string](&v.File)
	are[int](&v.Line)
}

func _(v rules.Mount) {
	are[string](&v.Path)
	are[*inspect.Image](&v.Image)
}

func _(v rules.Options) {
	are[[]string](&v.Entries, &v.Imports, &v.Entrypoint, &v.Command, &v.Env)
	are[string](&v.WorkDir)
	are[[]rules.Mount](&v.Mounts)
	are[int](&v.MaxDepth)
	are[bool](&v.ListLoaded)
}

func _(v rules.Package) {
	are[string](&v.Manager, &v.Name, &v.Version)
}

func _(v rules.Result) {
	are[string](&v.Host, &v.Platform, &v.Digest)
	are[rules.Verdict](&v.Verdict)
	are[rules.Coverage](&v.Coverage)
	are[[]rules.Finding](&v.Findings)
	are[[]string](&v.NotChecked)
	are[[]rules.Loaded](&v.Loaded)
}

func _(v rules.Rule) {
	are[string](&v.ID, &v.Summary, &v.Explanation)
}

func _() {
	are[func() []rules.Rule](new(rules.All))
	are[func(context.Context, *inspect.Image, []*rules.Host, rules.Options) ([]rules.Result, error)](new(rules.Check))
	are[func(...string) ([]*rules.Host, error)](new(rules.LoadHosts))
	are[func(string, ...string) (*rules.Host, error)](new(rules.NewHost))
	are[func(rules.Severity, rules.Severity) bool](new((rules.Severity).AtLeast))
}
