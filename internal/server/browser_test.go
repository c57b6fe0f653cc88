package server_test

import (
	"flag"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/imgcheck/imgcheck/internal/dev/servertest"
	"github.com/imgcheck/imgcheck/internal/report"
)

var screenshots = flag.String("screenshots", "", "save TestPages's screenshots in this folder")

func TestPages(t *testing.T) {
	t.Parallel()
	b, m := servertest.StartBrowser(t), startMemoryRegistry(t)
	s := newService(t, "--registry", m.host, "--attempts", "1")
	s.write("hosts/more.yaml", "{name: a100-535, gpus: [A100], driver: 535}\n---\n{name: h100-580, gpus: [H100], driver: 580}\n---\n{name: v100-470, gpus: [V100], driver: 470}")
	s.start()

	b.Open(s.url + "/?search=ml")
	b.AwaitText("The service's token")
	submit := func(field, value string) {
		b.Eval(fmt.Sprintf(`(field => { field.value = %q; field.form.requestSubmit() })(document.querySelector("[name=%s]"))`, value, field))
	}
	submit("token", "wrong")
	b.AwaitText("That is not the token")
	submit("token", token)
	b.AwaitText("Nothing matches")

	// The open page learns of pushes by itself.
	const markup = `<img/src=x/onerror=document.title="owned">`
	s.announce(m, "ml/a-repository-with-a-very-long-name/that-goes-on-and-on-and-on", "2026-01-01-0123456789abcdef0123456789abcdef", healthy("long").V1())
	s.announce(m, "ml/markup", "v1", build("markup", "amd64", "needs "+markup).V1())
	s.announce(m, "ml/train", "v7", needsDriver("train").V1())
	s.notify(event(m.host, "ml/gone", "v2", ""))
	s.awaitFleet(`"pass":1,"fail":2,"incomplete":1,"pending":0`)
	b.AwaitText("1 could not be checked")
	b.AwaitText("2 fail")
	b.AwaitText("1 pass")

	train, hostile := s.finished("repository=ml/train"), s.finished("repository=ml/markup")
	finding := decode[report.Report](s.get("/api/v1/checks/" + train.ID + "/report")).Results[1].Findings[0]
	for name, page := range map[string]struct{ path, want string }{
		"pushes":     {"/", "Fails on cpu"},
		"grid":       {"/grid", "v100-470"},
		"check":      {"/checks/" + train.ID, finding.Message},
		"report":     {"/api/v1/checks/" + train.ID + "/report?format=html", finding.Message},
		"incomplete": {"/checks/" + s.finished("state=failed").ID, "could not be completed"},
		"markup":     {"/checks/" + hostile.ID, markup},
	} {
		b.Open(s.url + page.path)
		b.AwaitText(page.want)
		if b.Eval(`document.images.length`) != "0" {
			t.Errorf("%s: text from the image became markup", name)
		}
		for _, width := range []int{1280, 375} {
			for _, scheme := range []string{"light", "dark"} {
				b.Emulate(width, scheme)
				if b.Eval(`document.documentElement.scrollWidth <= innerWidth`) != "true" {
					t.Errorf("%s is wider than %d pixels", name, width)
				}
				if *screenshots != "" {
					writeFile(t, filepath.Join(*screenshots, fmt.Sprintf("%s-%d-%s.png", name, width, scheme)), string(b.Screenshot()))
				}
			}
		}
	}

	b.Open(s.url + "/grid")
	b.AwaitText("Images on hosts")
	cells := b.Eval(`[...[...document.querySelectorAll("tbody tr")].find(row => row.innerText.includes("ml/train")).querySelectorAll("td")].map(cell => cell.textContent.trim())`)
	if cells != "pass,fail,pass,pass,pass" {
		t.Errorf("the row of ml/train is %s", cells)
	}
	b.Eval(`document.querySelector("[name=host]").value = "t4"`)
	submit("verdict", "fail")
	if text := b.AwaitText("Clear"); !strings.Contains(text, "ml/markup") || strings.Contains(text, "ml/train") {
		t.Errorf("what fails on t4:\n%s", text)
	}

	push(t, m.host, "ml/by-hand", "v1", healthy("by hand").V1())
	submit("image", m.host+"/ml/by-hand:v1")
	b.AwaitText("No errors and no warnings")
	b.Eval(`document.querySelector(".sign-out").requestSubmit()`)
	b.AwaitText("The service's token")
	if len(b.Complaints) > 0 {
		t.Errorf("the browser complains: %s", b.Complaints)
	}
}
