package check

import (
	"fmt"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/imgcheck/imgcheck/inspect"
	"github.com/imgcheck/imgcheck/internal/dev/testimage"
	"github.com/imgcheck/imgcheck/internal/host"
	"github.com/imgcheck/imgcheck/internal/report"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func build(description string) v1.Image {
	return must(testimage.Parse(txtar.Parse([]byte("-- base debian --\n-- config --\nCmd: [/app]\n" + description)))).V1()
}

func requestFor(t *testing.T, entry mutate.Appendable, hosts ...*host.Profile) Request {
	dir := t.TempDir()
	must(layout.Write(dir, mutate.AppendManifests(empty.Index, mutate.IndexAddendum{Add: entry})))
	return Request{Reference: "oci:" + dir, Hosts: hosts, Inspect: inspect.Options{NoCache: true}}
}

func run(t *testing.T, req Request) *report.Report { return must(Run(t.Context(), req)) }

func TestVariantsArePickedAsRuntimesDo(t *testing.T) {
	for _, c := range []struct {
		variants      string // with ! for one that lacks a library
		level         int
		want, mention string
	}{
		{"v3", 2, "fail linux/amd64/v3 error", "the pull fails"},
		{"v2", 1, "fail linux/amd64/v2 error", "the pull fails"},
		{"v3", 3, "pass linux/amd64/v3 warning", "containerd asks for linux/amd64"},
		{"v3", 0, "pass linux/amd64/v3 warning", "containerd asks for linux/amd64"},
		{"v1 v3", 4, "pass linux/amd64/v3", ""},
		{"v1 v3!", 2, "pass linux/amd64", ""},
		{"v1 v3!", 3, "fail linux/amd64/v3 error", "which Docker pulls"},
		{"v1! v3", 3, "fail linux/amd64/v3 error", "which containerd and Podman pull"},
		{"v1! v3!", 3, "fail linux/amd64/v3 error", ""},
		{"v3 v2!", 3, "pass linux/amd64/v3 warning", "containerd asks for linux/amd64"},
		{"v1 v3!", 0, "pass linux/amd64", "the images for linux/amd64/v3"},
	} {
		var index v1.ImageIndex = empty.Index
		for word := range strings.FieldsSeq(c.variants) {
			variant, broken := strings.CutSuffix(word, "!")
			description := "-- /app elf --\nprogram\nstring " + variant + "\n"
			if broken {
				description += "needs libabsent.so.1\n"
			}
			platform := &v1.Platform{OS: "linux", Architecture: "amd64", Variant: variant}
			index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: build(description), Descriptor: v1.Descriptor{Platform: platform}})
		}
		for _, result := range run(t, requestFor(t, index, &host.Profile{Name: "a", Arch: "amd64", CPULevel: c.level}, &host.Profile{Name: "b", CPULevel: c.level})).Results {
			got, words := fmt.Sprint(result.Verdict, " ", result.Platform), strings.Join(result.NotChecked, "\n")
			for _, f := range result.Findings {
				got, words = got+" "+string(f.Severity), words+"\n"+f.Message
			}
			if got != c.want || !strings.Contains(words, c.mention) {
				t.Errorf("%+v on %s: got %s\n%s", c, result.Host, got, words)
			}
		}
	}
}
