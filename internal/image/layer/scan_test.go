package layer

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/imgcheck/imgcheck/internal/image/facts"
)

func gzipped(data []byte) []byte {
	var out bytes.Buffer
	z, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, _ = z.Write(data)
	_ = z.Close()
	return out.Bytes()
}

// bulky is a layer of several chunks, blocks and jobs.
func bulky(tb testing.TB) []byte {
	random := rand.New(rand.NewPCG(3, 4))
	var specs []string
	for i := range 300 {
		specs = append(specs, fmt.Sprintf("%d.sh=%s", i, strings.Repeat(fmt.Sprintf("%d:%x\n", i, random.Uint64()), 1+random.IntN(i*10+1))))
	}
	return tarOf(tb, specs...)
}

func TestEveryCompressionGivesTheSameFacts(t *testing.T) {
	plain := bulky(t)
	half := len(plain) / 2
	const skippable = "\x5a\x2a\x4d\x18\x02\x00\x00\x00hi"
	for name, data := range map[string][]byte{
		"plain":                 plain,
		"gzip":                  gzipped(plain),
		"gzip, several members": slices.Concat(gzipped(plain[:half]), gzipped(nil), gzipped(plain[half:])),
		"zstd":                  compress(plain),
		"zstd, several frames":  slices.Concat([]byte(skippable), compress(plain[:half]), compress(plain[half:]), []byte(skippable)),
	} {
		t.Run(name, func(t *testing.T) {
			var raw, unpacked bytes.Buffer
			budget := NewBudget(roomy, keeper)
			pack, err := Scan(t.Context(), Stream{Body: iotest.HalfReader(bytes.NewReader(data)), Raw: &raw, Unpacked: &unpacked}, budget)
			if err != nil {
				t.Fatal(err)
			}
			if !bytes.Equal(raw.Bytes(), data) || !bytes.Equal(unpacked.Bytes(), plain) {
				t.Error("the digests would not cover the whole layer")
			}
			tree, _, err := Merge(t.Context(), []*Pack{pack}, budget)
			if err != nil {
				t.Fatal(err)
			}
			archive := tar.NewReader(bytes.NewReader(plain))
			for h, err := archive.Next(); err == nil; h, err = archive.Next() {
				want, _ := io.ReadAll(archive)
				if got, _ := stat(t, &facts.Image{Tree: tree}, h.Name).Text(); !bytes.Equal(got, want) {
					t.Fatalf("%s differs", h.Name)
				}
			}
		})
	}
}

func TestEmptyLayers(t *testing.T) {
	if got := listing(imageOf(t, nil, tarOf(t), gzipped(nil), gzipped(tarOf(t))).Tree); got != "" {
		t.Error(got)
	}
}

func TestCorruptLayers(t *testing.T) {
	plain := bulky(t)
	z, object := gzipped(plain), tarOf(t, "a="+library(t, "soname a"))
	badChecksum := bytes.Clone(z)
	badChecksum[len(z)-6]++
	for name, data := range map[string][]byte{
		"gzip cut short":      z[:len(z)/2],
		"gzip header only":    z[:4],
		"gzip checksum":       badChecksum,
		"gzip, then rubbish":  append(bytes.Clone(z), "not a gzip member"...),
		"zstd cut short":      compress(plain)[:1000],
		"tar cut in a script": plain[:513],
		"tar cut in an ELF":   object[:900],
		"not tar":             bytes.Repeat([]byte("text\n"), 200),
	} {
		if _, err := scanBytes(t, data, NewBudget(roomy, keeper)); !errors.Is(err, ErrCorrupt) {
			t.Errorf("%s: %v", name, err)
		}
	}
	if !waiting.TryAcquire(maxWaiting) {
		t.Fatal("a failed scan kept memory from later ones")
	}
	waiting.Release(maxWaiting)
}

func TestCompressionsThatAreNotRead(t *testing.T) {
	for data, want := range map[string]string{"\xfd7zXZ\x00": "xz", "\x28\xb5\x2f\xfd\x00\xa8\x01\x00\x00": "--long=27"} {
		_, err := scanBytes(t, []byte(data), NewBudget(roomy, keeper))
		wantError(t, err, want)
	}
}

func TestAFailedDownloadIsNotCalledCorrupt(t *testing.T) {
	failure := fmt.Errorf("connection lost: %w", io.ErrUnexpectedEOF)
	for _, data := range [][]byte{bulky(t), gzipped(bulky(t)), compress(bulky(t))} {
		body := io.MultiReader(bytes.NewReader(data[:len(data)/2]), iotest.ErrReader(failure))
		if _, err := Scan(t.Context(), Stream{Body: body}, NewBudget(roomy, keeper)); !errors.Is(err, failure) || errors.Is(err, ErrCorrupt) {
			t.Error(err)
		}
	}
}

func TestCancellationEndsAStalledScan(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	in, out := io.Pipe()
	data := bulky(t)
	go func() {
		_, _ = out.Write(data[:len(data)/2])
		cancel()
	}()
	if _, err := Scan(ctx, Stream{Body: in, Interrupt: func() { in.Close() }}, NewBudget(roomy, keeper)); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func headerOnly(tb testing.TB, h *tar.Header) []byte {
	var out bytes.Buffer
	if err := tar.NewWriter(&out).WriteHeader(h); err != nil {
		tb.Fatal(err)
	}
	return out.Bytes()
}

func TestOddMembers(t *testing.T) {
	image := imageOf(t, headerOnly(t, &tar.Header{Typeflag: tar.TypeXGlobalHeader, PAXRecords: map[string]string{"comment": "x"}}), slices.Concat(
		headerOnly(t, &tar.Header{Name: "pipe", Typeflag: tar.TypeFifo}),
		headerOnly(t, &tar.Header{Name: "file", Typeflag: tar.TypeReg, Mode: 0o40755, Uid: 3_000_000}),
		tarOf(t, strings.Repeat("é", 120)),
	))
	if got, want := listing(image.Tree), "file:0 pipe:0 "+strings.Repeat("é", 120)+":0"; got != want {
		t.Error(got)
	}
	if f := stat(t, image, "file"); f.Mode != 0o755 || f.UID != 3_000_000 || stat(t, image, "pipe").Mode.IsRegular() {
		t.Errorf("%+v", f)
	}
}

// linkChain leads l0 through 39 links, each with the next one's number in its target, and writes files beneath it.
func linkChain(tb testing.TB, target string, files int) []byte {
	specs := []string{"l39/"}
	for i := range 39 {
		specs = append(specs, fmt.Sprintf("l%d -> "+target, i, i+1))
	}
	return tarOf(tb, append(specs, slices.Repeat([]string{"l0/x"}, files)...)...)
}

func TestAllowancesAreTheImagesAndNotEachLayers(t *testing.T) {
	pack := &Pack{unpacked: 3 << 30}
	budget := NewBudget(roomy, keeper)
	budget.Expect(1 << 20)
	if err := budget.Admit(pack); err != nil {
		t.Fatal(err)
	}
	wantError(t, budget.Admit(pack), "--max-ratio")
}

func TestBytesThatAreParsedGetTheSmallerAllowance(t *testing.T) {
	limits := roomy
	limits.CompressionRatio = 20
	for _, c := range []struct {
		name    string
		filler  byte
		refused bool
	}{{"data.bin", 'x', false}, {"conda-meta/a.json", 'x', true}, {"conda-meta/a.json", 0, false}} {
		file := append(headerOnly(t, &tar.Header{Name: c.name, Size: 1 << 20}), bytes.Repeat([]byte{c.filler}, 1<<20)...)
		if _, err := tryImage(t, limits, bytes.Repeat(gzipped(file), 48)); errors.Is(err, ErrLimit) != c.refused || err != nil && !c.refused {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestTheRatioHoldsForAnArchiveOfLayers(t *testing.T) {
	z, err := NewBudget(roomy, keeper).Decompress(Zstd, bytes.NewReader(bytes.Repeat(compress(make([]byte, 1<<20)), 5<<10)))
	if err != nil {
		t.Fatal(err)
	}
	defer z.Close()
	_, err = io.Copy(io.Discard, z)
	wantError(t, err, "--max-ratio")
}

func TestACachedPackCostsWhatItsScanDid(t *testing.T) {
	scanned, admitted := NewBudget(roomy, keeper), NewBudget(roomy, keeper)
	pack, err := scanBytes(t, seedLayer(t), scanned)
	if err == nil {
		pack, err = Decode(encoded(t, pack))
	}
	if err != nil || admitted.Admit(pack) != nil || admitted.facts.Load() != scanned.facts.Load() {
		t.Error(err, admitted.facts.Load(), scanned.facts.Load())
	}
}

func TestLimits(t *testing.T) {
	with := func(change func(*Limits)) Limits {
		l := roomy
		change(&l)
		return l
	}
	for name, c := range map[string]struct {
		limits Limits
		layers [][]byte
		flag   string
	}{
		"stated size":          {roomy, [][]byte{headerOnly(t, &tar.Header{Name: "a", Size: 1 << 62})}, "max-unpacked"},
		"ratio":                {roomy, [][]byte{gzipped(headerOnly(t, &tar.Header{Name: "a", Size: 5 << 30}))}, "max-ratio"},
		"bytes after the end":  {with(func(l *Limits) { l.UnpackedBytes = 1 << 20 }), [][]byte{gzipped(make([]byte, 2<<20))}, "max-unpacked"},
		"files of all layers":  {with(func(l *Limits) { l.Files = 3 }), layersOf(t, "a, b | c, d"), "max-files"},
		"path":                 {roomy, layersOf(t, strings.Repeat("a/", 3000)), "max-path"},
		"path through links":   {with(func(l *Limits) { l.PathLength = 20 }), layersOf(t, "l -> 0123456789abcde, l/0123456789"), "max-path"},
		"implied folders":      {with(func(l *Limits) { l.FactBytes = 1 << 20 }), layersOf(t, strings.Repeat("a/", 2000)), "max-facts"},
		"folders behind links": {with(func(l *Limits) { l.FactBytes = 1 << 24 }), [][]byte{linkChain(t, "l%d/"+strings.Repeat("a/", 2000), 1)}, "max-path"},
		"ways through links":   {with(func(l *Limits) { l.Files = 10_000 }), [][]byte{linkChain(t, strings.Repeat("./", 2000)+"l%d", 100)}, "max-files"},
		"lists once decoded":   {with(func(l *Limits) { l.FactBytes = 20_000 }), [][]byte{tarOf(t, "a="+library(t, "needs"+strings.Repeat(" a", 1000)))}, "max-facts"},
		"kept text":            {with(func(l *Limits) { l.FactBytes = 4000 }), [][]byte{bulky(t)}, "max-facts"},
		"symbols":              {with(func(l *Limits) { l.Symbols = 2 }), [][]byte{tarOf(t, "a="+library(t, "defines a b c d"))}, "max-symbols"},
	} {
		if _, err := tryImage(t, c.limits, c.layers...); !errors.Is(err, ErrLimit) || !strings.HasSuffix(err.Error(), "--"+c.flag) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestUndecodableFactsAreReported(t *testing.T) {
	budget := NewBudget(roomy, keeper)
	pack, err := scanBytes(t, tarOf(t, "a="+library(t, "soname a")), budget)
	if err != nil {
		t.Fatal(err)
	}
	told := false
	pack.blocks[0].compressed[0]++
	pack.OnDamage = func() { told = true }
	tree, _, _ := Merge(t.Context(), []*Pack{pack}, budget)
	image := &facts.Image{Tree: tree, Stores: []facts.Store{pack}}
	if stat(t, image, "a").ELF().Damage == "" || image.Err() == nil || !told {
		t.Error("the loss went unnoticed")
	}
}

var tight = Limits{UnpackedBytes: 1 << 22, CompressionRatio: 200, Files: 1000, PathLength: 4096, FactBytes: 1 << 22}

// exercise merges a pack over itself and asks for every fact.
func exercise(t *testing.T, pack *Pack) {
	tree, _, err := Merge(t.Context(), []*Pack{pack, pack}, NewBudget(tight, keeper))
	if err != nil {
		return
	}
	image := &facts.Image{Tree: tree}
	for f := range tree.All() {
		if found, err := tree.Lstat(f.Path); found != f {
			t.Fatalf("%q is listed but not found: %v", f.Path, err)
		}
		if f.IsELF() && (f.ELF() == nil || f.Summary() == nil) {
			t.Fatalf("%q has no ELF facts", f.Path)
		}
		f.Text()
		f.Python()
		image.Owner(f)
	}
	tree.Named("")
}

func seedLayer(tb testing.TB) []byte {
	return tarOf(tb, "d/a.so="+library(tb, "soname a\ndefines f"), "l -> d", "l/h => d/a.so", "d/.wh.x", "d/.wh..wh..opq", "m.py=import a", "s*=#!/bin/sh", "a.dist-info/METADATA=Name: a", "a.dist-info/RECORD=m.py,,8")
}

func FuzzScan(f *testing.F) {
	f.Add(seedLayer(f))
	f.Add(gzipped(seedLayer(f)))
	f.Add(compress(seedLayer(f)))
	f.Fuzz(func(t *testing.T, data []byte) {
		pack, err := scanBytes(t, data, NewBudget(tight, keeper))
		if err != nil {
			return
		}
		pack, err = Decode(encoded(t, pack))
		if err != nil {
			t.Fatal(err)
		}
		exercise(t, pack)
		if pack.Err() != nil {
			t.Fatal(pack.Err())
		}
	})
}

// FuzzMerge gets past tar's checksums by describing the layers in text.
func FuzzMerge(f *testing.F) {
	f.Add("usr/lib/a, lib -> usr/lib, h => lib/a | lib/, lib/.wh..wh..opq, .wh.h, lib/../b")
	f.Fuzz(func(t *testing.T, spec string) {
		if strings.Contains(spec, "\x00") || strings.Contains(spec, "/*") || strings.Contains(spec, "/=") {
			return // tar's writer would refuse it
		}
		for _, data := range layersOf(t, spec) {
			if pack, err := scanBytes(t, data, NewBudget(tight, keeper)); err == nil {
				exercise(t, pack)
			}
		}
		_, _ = tryImage(t, tight, layersOf(t, spec)...)
	})
}

// FuzzDecode damages a cache entry beneath its compression, as well as above.
func FuzzDecode(f *testing.F) {
	seed, err := scanBytes(f, seedLayer(f), NewBudget(tight, keeper))
	if err != nil {
		f.Fatal(err)
	}
	var first []byte
	first, err = decompress(seed.blocks[0].compressed, seed.blocks[0].size)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(encoded(f, seed), seed.encodeIndex(), first)
	for _, e := range []entry{{path: "/d", mode: fs.ModeDir | fs.ModeSymlink}, {path: "/d/."}, {path: "//d"}} {
		f.Add([]byte{}, (&Pack{entries: []entry{{path: "/d/h"}, e}}).encodeIndex(), first)
	}
	f.Fuzz(func(t *testing.T, whole, index, first []byte) {
		if pack, err := Decode(whole); err == nil {
			exercise(t, pack)
		}
		pack := &Pack{blocks: []*block{{compressed: compress(first), size: len(first)}}}
		for _, b := range seed.blocks[1:] {
			pack.blocks = append(pack.blocks, &block{compressed: b.compressed, size: b.size})
		}
		if pack.decodeIndex(index) == nil {
			exercise(t, pack)
		}
	})
}
