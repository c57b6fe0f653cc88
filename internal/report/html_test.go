package report

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/imgcheck/imgcheck/internal/dev/testenv"
	"github.com/imgcheck/imgcheck/rules"
)

// harness shows reports at a phone's width and a desktop's, and writes down what the browser made of them.
const harness = `<!DOCTYPE html><link rel="icon" href="data:,">
<iframe src="/sample" width="360"></iframe><iframe src="/sample" width="1200"></iframe><iframe src="/hostile" width="360"></iframe>
<pre></pre>
<script>
onload = () => {
  document.querySelector("pre").textContent = [...document.querySelectorAll("iframe")].map(frame => {
    const page = frame.contentDocument, count = selector => page.querySelectorAll(selector).length;
    const links = [...page.querySelectorAll("a")];
    return [
      page.documentElement.scrollWidth <= page.documentElement.clientWidth ? "fits" : "overflows",
      links.every(a => page.querySelector(a.getAttribute("href"))) ? "linked" : "broken",
      "hosts=" + count(".hosts tbody tr"), "marks=" + count("a.dot"), "cards=" + count("article"),
      "tree=" + count("article:first-of-type .tree li"), "cells=" + count(".gpus td"), "foreign=" + count("script, img"),
    ].join(" ");
  }).join("\n");
};
</script>`

func TestPageInABrowser(t *testing.T) {
	chromium := testenv.Need(t, "chromium")
	deep := quoting(`<img src="/seen"><script src="/seen"></script>` + strings.Repeat("W", 200))
	deep.Results[0].Findings[0].Chain = slices.Repeat([]string{"/app/module.py"}, 40)
	pages := map[string]string{
		"/":        harness,
		"/sample":  render(sample(), HTML, Options{}),
		"/hostile": render(deep, HTML, Options{}),
	}
	var strays atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page, known := pages[r.URL.Path]
		if !known {
			strays.Add(1)
		}
		w.Header().Set("Content-Type", HTML.ContentType())
		_, _ = io.WriteString(w, page)
	}))
	defer server.Close()

	profile := must(os.MkdirTemp("", "chromium"))
	defer os.RemoveAll(profile) // t.TempDir would fail on the files of a helper process that is still ending.
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--user-data-dir=" + profile, "--dump-dom", server.URL,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	dom, err := exec.CommandContext(t.Context(), chromium, args...).Output()
	seen := regexp.MustCompile(`(?s)<pre>(.*)</pre>`).FindSubmatch(dom)
	if err != nil || seen == nil {
		t.Fatalf("chromium: %v\n%s", err, dom)
	}
	const want = "fits linked hosts=3 marks=10 cards=6 tree=6 cells=8 foreign=0\n" +
		"fits linked hosts=3 marks=10 cards=6 tree=6 cells=8 foreign=0\n" +
		"fits linked hosts=2 marks=2 cards=2 tree=41 cells=1 foreign=0"
	if got := string(seen[1]); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if strays.Load() > 0 {
		t.Error("a page asked for another file")
	}
}

func TestTheHostTableTellsOfFindingsWithoutAColumn(t *testing.T) {
	r := &Report{Results: []rules.Result{{Host: "many"}, {Host: "last"}}}
	for i := range mostGridColumns + 3 {
		host := &r.Results[i/(mostGridColumns+2)]
		host.Findings = append(host.Findings, rules.Finding{Severity: rules.Error, Fingerprint: strconv.Itoa(i)})
	}
	page := render(r, HTML, Options{})
	for _, want := range []string{"the first 24 findings, and 3 more below", `<a href="#finding-25">+2</a>`, `<a href="#finding-27">+1</a>`} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %s", want)
		}
	}
}

func TestTheImagesPlatformIsNotGivenAsTheHosts(t *testing.T) {
	for arch, want := range map[string]string{
		"amd64": "linux/amd64, T4", "arm64": "linux/arm64, T4, image for linux/amd64", "": "T4, image for linux/amd64",
	} {
		r := &Report{Verdict: rules.Pass, Results: []rules.Result{{Host: "h", Platform: "linux/amd64"}}, Hosts: []Host{{Arch: arch, GPUs: []string{"T4"}}}}
		if text, page := render(r, Text, Options{}), render(r, HTML, Options{}); !strings.Contains(text, "h  "+want+"\n") || !strings.Contains(page, ">"+want+"<") {
			t.Errorf("want %q in the page, and in\n%s", want, text)
		}
	}
}
