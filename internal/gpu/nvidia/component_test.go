package nvidia

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/imgcheck/imgcheck/elfscan"
	"github.com/imgcheck/imgcheck/internal/base/soname"
	"github.com/imgcheck/imgcheck/internal/base/version"
	"github.com/imgcheck/imgcheck/internal/dev/testimage"
	"github.com/imgcheck/imgcheck/internal/image/facts"
)

// library makes a file from testimage's statements, separated by semicolons.
func library(t *testing.T, name, statements string) *facts.File {
	t.Helper()
	description, err := testimage.ParseELF(strings.ReplaceAll(statements, "; ", "\n"))
	if err != nil {
		t.Fatal(err)
	}
	data := description.Bytes()
	object, err := elfscan.Scan(t.Context(), bytes.NewReader(data), int64(len(data)), elfscan.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return facts.NewFile(name, 0o755, facts.Content{ELF: object})
}

func TestIdentify(t *testing.T) {
	const runtime = "string libcuda.so.1; string CUDA driver version is insufficient for CUDA runtime version"
	for _, test := range []struct{ name, statements, want string }{
		{"renamed.bin", "soname libcublasLt.so.11; returns cublasLtGetVersion 11501", "cublasLt 11.5.1: constant 11501 in cublasLtGetVersion"},
		{"libcublasLt.so.11.0.0", "soname libcublasLt.so.11; returns cublasLtGetVersion 111003", "cublasLt 11.10.3: constant 111003 in cublasLtGetVersion"},
		{"libnvrtc-672ee683.so.11.2", "soname libnvrtc-672ee683.so.11.2; returns nvrtcVersion 11070", "nvrtc 11.7: constant 11070 in nvrtcVersion"},
		{"libnvrtc.so.11.2", "soname libnvrtc.so.11.2", "nvrtc 11: soname"},
		{"libnccl.so.2", "soname libnccl.so.2; returns ncclGetVersion 2708", "nccl 2.7.8: constant 2708 in ncclGetVersion"},
		{"libnccl.so.2", "soname libnccl.so.2; returns ncclGetVersion 22703", "nccl 2.27.3: constant 22703 in ncclGetVersion"},
		{"libnvinfer.so.10", "soname libnvinfer.so.10; defines tensorrt_version_10_9_0_34", "nvinfer 10.9.0.34: symbol tensorrt_version_10_9_0_34"},
		{"libnvinfer.so.10", "soname libnvinfer.so.10; returns getInferLibVersion 100001", "nvinfer 10.0.1: constant 100001 in getInferLibVersion"},
		{"libcudart.so.11.8.89", "soname libcudart.so.11.0", "cudart 11.8.89: file name"},
		{"libcudart.so.11.0", "soname libcudart.so.11.0", "cudart 11: soname"},
		{"libcudart.so.10.0.130", "soname libcudart.so.9.2", "cudart 9.2: soname"},
		{"libcudnn.so.9", "soname libcudnn.so.9", "cudnn 9.1.0: libcudnn_graph.so.9 beside it"},
		{"libcudnn.so.8", "soname libcudnn.so.8", "cudnn 8: soname"},
		{"libcuda.so.535.261.03", "soname libcuda.so.1", "cuda 535.261.03: file name"},
		{"libcuda.so", "soname libcuda.so.1", "cuda : "},
		{"_C.cpython-311-x86_64-linux-gnu.so", "fatbin sm_80", "_C : "},
		{"kernel", "program; fatbin compute_75:8.8; " + runtime, "kernel : , cudart 12.9: linked statically; built with PTX ISA 8.8"},
		{"cuda", "program", ""},
		{"libz.so.1", "soname libz.so.1", ""},
	} {
		img := &facts.Image{Tree: facts.NewTree()}
		img.Tree.Add(library(t, "/lib/libcudnn_graph.so.9", "soname libcudnn_graph.so.9; returns cudnnGetVersion 90100"))
		f := library(t, "/lib/"+test.name, test.statements)
		img.Tree.Add(f)
		var got []string
		for _, c := range Identify(img, f) {
			got = append(got, fmt.Sprintf("%s %s: %s", c.Name, c.Version, c.Evidence))
		}
		if strings.Join(got, ", ") != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

func TestPick(t *testing.T) {
	for _, test := range []struct {
		entries string
		gpu     SM
		want    string
	}{
		{"sm_80 sm_86 sm_90", 89, "sm_86"},
		{"compute_89 sm_80", 89, "sm_80"},
		{"sm_86", 80, ""},
		{"sm_75 compute_60 compute_75 compute_90", 86, "compute_75"},
		{"sm_100", 120, ""},
		{"sm_120", 100, ""},
		{"sm_100a compute_100a", 103, ""},
		{"sm_100f", 103, "sm_100f"},
		{"compute_103f", 100, ""},
		{"compute_100f", 120, ""},
		{"compute_120f", 121, "compute_120f"},
		{"sm_101", 110, "sm_101"},
		{"sm_101", 103, ""},
	} {
		var got string
		if code, ok := Pick(library(t, "/x", "fatbin "+test.entries).ELF().FatBinaries[0].Entries, test.gpu); ok {
			got = CodeName(code)
		}
		if got != test.want {
			t.Errorf("%s of %s: got %q, want %q", test.gpu, test.entries, got, test.want)
		}
	}
}

func TestOnlyThePickedEntryCounts(t *testing.T) {
	object := library(t, "/x", "fatbin sm_75 sm_80:zstd compute_80:8.8; fatbin sm_75; embedded-fatbin sm_70").ELF()
	object.FatBinaries = append(object.FatBinaries,
		elfscan.FatBinary{Count: 1}, elfscan.FatBinary{Count: 1, NoKernels: true, Entries: []elfscan.GPUCode{{Kind: elfscan.SASS, SM: 52}}})
	for gpu, want := range map[SM][4]int{75: {2, 2, 0, 0}, 80: {2, 1, 1, 0}, 90: {2, 1, 0, 1}} {
		fit := FitOf(object, gpu)
		tooNew := fit.PTXFloor(version.New(8, 2)).Count
		if got := [4]int{fit.Total, fit.Usable, fit.ZstdFloor().Count, tooNew}; got != want {
			t.Errorf("%s: total, usable, zstd and too new are %v, want %v", gpu, got, want)
		}
	}
}

func TestCodeOfUnknownKindIsNotJudged(t *testing.T) {
	f := facts.NewFile("/x", 0o755, facts.Content{ELF: &elfscan.Object{
		FatBinaries: []elfscan.FatBinary{{Count: 1, Entries: []elfscan.GPUCode{{Kind: elfscan.OtherCode, SM: 80}}}},
	}})
	if got := (Component{File: f}).On(90).Outcome; got != Unjudged {
		t.Errorf("outcome %d", got)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("535.261.03")
	f.Add("libnvrtc-672ee683.so.11.2")
	f.Add("ftrt" + strings.Repeat("\x0a", 24))
	f.Fuzz(func(t *testing.T, text string) {
		engine, _ := ParseEngine([]byte(text))
		whole, _ := version.Parse(text)
		for _, v := range []version.Version{engine.Version, whole, soname.Version(text)} {
			if short := v.Truncate(2); short.Differs(v) || parsed(t, v.String()) != v {
				t.Errorf("%q gives the version %q, which shortens to %q", text, v, short)
			}
		}
	})
}
