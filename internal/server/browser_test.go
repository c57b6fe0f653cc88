package server_test

import (
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/imgcheck/imgcheck/internal/dev/servertest"
	"github.com/imgcheck/imgcheck/internal/dev/testimage"
	"github.com/imgcheck/imgcheck/internal/report"
)

var screenshots = flag.String("screenshots", "", "save the browser tests' screenshots in this folder")

type browser struct {
	*servertest.Browser
	t *testing.T
}

func (b browser) submit(field, value string) {
	b.Eval(fmt.Sprintf(`(field => { field.value = %q; field.form.requestSubmit() })(document.querySelector("[name=%s]"))`, value, field))
}

func (b browser) click(text string) {
	b.Eval(fmt.Sprintf(`[...document.querySelectorAll("a, button")].find(element => element.textContent.includes(%q)).click()`, text))
}

func (b browser) visit(url, want string) string {
	b.t.Helper()
	b.Eval(`window.leaving = true`)
	b.Open(url)
	b.await("the next page", `!window.leaving`)
	return b.AwaitText(want)
}

func (b browser) await(what, expression string) {
	b.t.Helper()
	servertest.Eventually(b.t, what, func() bool { return b.Eval(expression) == "true" })
}

func (b browser) photograph(name string) {
	if *screenshots != "" {
		writeFile(b.t, filepath.Join(*screenshots, name+".png"), string(b.Screenshot()))
	}
}

// look holds the open page to wide and narrow windows.
func (b browser) look(name string) {
	b.t.Helper()
	if b.Eval(`document.images.length`) != "0" {
		b.t.Errorf("%s: text from the image became markup", name)
	}
	for width, scheme := range map[int]string{1920: "light", 1280: "dark", 375: "light"} {
		b.Emulate(width, scheme)
		if b.Eval(`document.documentElement.scrollWidth <= innerWidth`) != "true" {
			b.t.Errorf("%s is wider than %d pixels", name, width)
		}
		b.photograph(fmt.Sprint(name, "-", width))
	}
	b.Emulate(1280, "light")
}

// sevenBroken has seven files that lack one library, and one that lacks another.
func sevenBroken() *testimage.Image {
	text := "-- base debian --\n-- config --\nCmd: [python3, -c, 'import debug, m0, m1, m2, m3, m4, m5, m6']\nEnv: [PYTHONPATH=/app]\n" +
		"-- /app/debug.so elf --\nneeds libGL.so.1\ndefines PyInit_debug\n"
	for i := range 7 {
		text += fmt.Sprintf("-- /app/m%d.so elf --\nneeds libabsent.so.1\ndefines PyInit_m%[1]d\n", i)
	}
	return must(testimage.Parse(txtar.Parse([]byte(text))))
}

const markup = `<img/src=x/onerror=document.title="owned">`

// TestPages has 11 hosts and 60 images.
func TestPages(t *testing.T) {
	t.Parallel()
	b, m := browser{servertest.StartBrowser(t), t}, startMemoryRegistry(t)
	s := newService(t, "--registry", m.host, "--attempts", "1", "--config", "config.yaml")
	s.write("config.yaml", "ignores: [{subject: libGL.so.1, reason: only the debugger draws, expires: 2999-01-01}]")
	for _, gpu := range []string{"A10", "A100", "B200", "H100", "H200", "L4", "L40S", "P100", "V100"} {
		s.write("hosts/"+gpu+".yaml", fmt.Sprintf("{name: eu-west-training-%s-580.65.06, gpus: [%s], driver: 580}", strings.ToLower(gpu), gpu))
	}
	s.start()

	b.visit(s.url+"/?search=ml", "The service's token")
	b.submit("token", "wrong")
	b.AwaitText("That is not the token")
	b.submit("token", token)
	b.AwaitText("Nothing matches")

	// The open page learns of pushes by itself.
	for i := range 5 {
		digest := push(t, m.host, "ml/serve", "", healthy(fmt.Sprint(i)).V1())
		for j := range 11 {
			s.notify(event(m.host, "ml/serve", fmt.Sprintf("v%d.%d", i, j), digest))
		}
	}
	s.announce(m, "ml/a-repository-with-a-very-long-name/that-goes-on-and-on-and-on", "2026-01-01-0123456789abcdef0123456789abcdef", healthy("long").V1())
	s.announce(m, "ml/markup", "v1", build("markup", "amd64", "needs "+markup).V1())
	s.announce(m, "ml/seven", "v1", sevenBroken().V1())
	s.announce(m, "ml/train", "v7", needsDriver("train").V1())
	s.notify(event(m.host, "ml/trian", "v7", ""))
	b.AwaitText("3 fail\n56 pass\n1 could not be checked")

	train := s.finished("repository=ml/train")
	finding := decode[*report.Report](s.get("/api/v1/checks/" + train.ID + "/report")).Causes()[0]
	for name, page := range map[string]struct {
		path string
		want []string
	}{
		"pushes":     {"/", []string{"Fails on cpu", "Older"}},
		"grid":       {"/grid", []string{"v100-580"}},
		"check":      {"/checks/" + train.ID, []string{finding.Message}},
		"report":     {"/api/v1/checks/" + train.ID + "/report?format=html", []string{finding.Message}},
		"incomplete": {"/checks/" + s.finished("state=failed").ID, []string{"could not be completed"}},
		"markup":     {"/checks/" + s.finished("repository=ml/markup").ID, []string{markup}},
		"seven":      {"/checks/" + s.finished("repository=ml/seven").ID, []string{"m0.so", "m3.so", "m6.so", "only the debugger draws", "until 2999-01-01"}},
	} {
		wantContains(t, b.visit(s.url+page.path, page.want[0]), page.want...)
		b.look(name)
	}

	b.checkGrid(s)
	b.checkLiveness(s, m)

	// A changed host, while the registry is away.
	b.visit(s.url+"/grid", "Images on hosts")
	m.answerAll(hang)
	s.write("hosts/L4.yaml", "{name: eu-west-training-l4-580.65.06, gpus: [L4], driver: 570}")
	wantContains(t, b.AwaitText("62 pending"), "was pass", "63 not judged")
	b.look("grid-pending")
	b.visit(s.url+"/", "Not judged on 1 of 11 hosts")
	b.look("pushes-pending")
	b.visit(s.url+"/checks/"+train.ID, "This is not the latest check")
	b.look("check-earlier")
	b.click("Now:")
	b.AwaitText("PENDING was pass")
	b.look("check-pending")

	b.visit(s.url+"/grid?verdict=incomplete", "ml/trian")
	b.click("ml/trian")
	b.AwaitText("could not be completed")
	b.click("Remove")
	wantLacks(t, b.AwaitText("Images on hosts"), "could not be checked")

	s.write("hosts/fleet.yaml", "drvier: 580")
	b.AwaitText(`"drvier"`)
	s.Kill()
	b.AwaitText("the service does not answer")
	b.look("grid-stopped")
	if len(b.Complaints) > 0 {
		t.Errorf("the browser complains: %s", b.Complaints)
	}
}

func (b browser) checkGrid(s *service) {
	b.visit(s.url+"/grid", "Images on hosts")
	cells := b.Eval(`[...[...document.querySelectorAll("tbody tr")].find(row => row.innerText.includes("ml/train")).querySelectorAll("td")].map(cell => cell.textContent)`)
	if cells != "pass,pass,pass,pass,pass,pass,pass,pass,pass,pass,fail" {
		b.t.Errorf("the row of ml/train is %s", cells)
	}
	const lastHostIsInSight = `(cell => {
		const box = cell.getBoundingClientRect()
		return cell.contains(document.elementFromPoint(box.right - 3, box.top + 3))
	})(document.querySelector("thead th:last-child"))`
	b.Emulate(1920, "light")
	b.await("every host to fit", lastHostIsInSight+` && document.querySelector(".more-hosts").textContent == ""`)
	b.Emulate(375, "light")
	b.AwaitText("more hosts →")
	b.Eval(`(scrollTo(0, 1e6), document.querySelector(".scroll").scrollTo(1e6, 1e6))`)
	b.await("the hosts' names to stay in sight", lastHostIsInSight)
	b.AwaitText("← ")
	b.photograph("grid-scrolled")
	b.Emulate(1280, "light")

	b.submit("host", "t4")
	wantContains(b.t, b.AwaitText("Current images on t4"), "2 fail\n57 pass\n1 could not be checked", "ml/trian")
	b.click("2 fail")
	b.await("the filter", `location.search.includes("verdict=fail") && document.querySelectorAll("tbody tr").length == 2`)
	wantLacks(b.t, b.AwaitText("ml/markup"), "ml/train")
}

func (b browser) checkLiveness(s *service, m *memoryRegistry) {
	b.visit(s.url+"/grid", "ml/train")
	b.Eval(`document.querySelector("tbody a").focus()`)
	b.PressTab()
	b.Eval(`(window.before = document.activeElement, document.querySelector(".scroll").scrollTo(0, 40))`)
	s.announce(m, "ml/after-a-tab", "v1", healthy("0").V1())
	b.AwaitText("ml/after-a-tab")
	b.await("the focus and the scroll to be kept", `document.activeElement.href == (before.href ?? 0) && document.querySelector(".scroll").scrollTop > 0`)

	b.Eval(`getSelection().selectAllChildren(document.querySelector("tbody th"))`)
	s.announce(m, "ml/after-a-selection", "v1", healthy("0").V1())
	wantLacks(b.t, b.AwaitText("updates wait while text is selected"), "ml/after-a-selection")
	b.Eval(`getSelection().removeAllRanges()`)
	wantLacks(b.t, b.AwaitText("ml/after-a-selection"), "Not updated")

	push(b.t, m.host, "ml/by-hand", "v1", healthy("by hand").V1())
	b.submit("image", m.host+"/ml/by-hand:v1")
	b.AwaitText("No errors and no warnings")
}

// Each request goes to the other replica than the one before.
func TestLinksAndPagesAcrossTwoReplicas(t *testing.T) {
	t.Parallel()
	b, m, postgres := browser{servertest.StartBrowser(t), t}, startMemoryRegistry(t), servertest.StartPostgres(t)
	generic, slack := startInbox(t), startInbox(t)
	var replicas [2]*service
	var turn atomic.Int64
	balancer := httptest.NewUnstartedServer(proxy(func() string { return replicas[turn.Add(1)%2].url }))
	public := "http://" + balancer.Listener.Addr().String()
	for i := range replicas {
		replicas[i] = newService(t, "--registry", m.host, "--database", postgres.URL, "--public-url", public, "--notify", generic.url, "--slack", slack.url).start()
	}
	balancer.Start()
	t.Cleanup(balancer.Close)
	replicas[0].announce(m, "ml/train", "v7", needsDriver("a").V1())

	b.visit(slackLink(decode[struct{ Text string }](slack.next(t).body).Text), "The service's token")
	b.submit("token", token)
	b.AwaitText("FAIL " + m.host + "/ml/train:v7")
	b.click("Run again")
	replicas[1].drain()
	b.visit(decode[struct{ URL string }](generic.next(t).body).URL, "FAIL "+m.host+"/ml/train:v7")
	fullReport := b.Eval(`document.querySelector("a.button").href`)

	replicas[1].write("hosts/fleet.yaml", "drvier: 580")
	b.AwaitText(`"drvier"`)
	wantContains(t, replicas[0].get("/grid"), "drvier")
	replicas[1].write("hosts/fleet.yaml", "{name: t4, arch: amd64, gpus: [T4], driver: 535}")
	wantLacks(t, b.AwaitText("Now: PASS"), "drvier")

	cookie := http.Header{"Cookie": {b.Cookies()}}
	wantStatus := func(want int) {
		for _, replica := range replicas {
			if status, _ := replica.send(http.MethodGet, "/api/v1/images", "", cookie); status != want {
				t.Errorf("with the cookie: status %d, want %d", status, want)
			}
		}
	}
	wantStatus(http.StatusOK)
	b.click("Sign out")
	b.AwaitText("The service's token")
	wantStatus(http.StatusUnauthorized)

	b.visit(fullReport, "The service's token")
	b.submit("token", token)
	b.AwaitText("libcuda.so.1")
}
