package servertest

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/imgcheck/imgcheck/internal/dev/testenv"
)

// Browser is one tab of a headless Chromium. The few calls that the tests need go over its
// debugging pipe, which spares the module a client library larger than imgcheck itself.
type Browser struct {
	tb       testing.TB
	commands *os.File
	answers  *os.File
	reader   *bufio.Reader
	lastID   int
	session  string
	// Complaints are the errors that pages have caused, such as breaches of their content security policy.
	Complaints []string
}

// StartBrowser starts Chromium, unable to reach anything but 127.0.0.1.
func StartBrowser(tb testing.TB) *Browser {
	tb.Helper()
	program := testenv.Need(tb, "chromium")
	home := tb.TempDir()
	cmd := exec.Command(program, "--headless", "--remote-debugging-pipe", "--user-data-dir="+home, "--disable-gpu", "--disable-dev-shm-usage",
		"--no-sandbox", // the sandbox is not available to root, nor in most containers; it shows only our own pages
		"--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-extensions",
		"--disable-default-apps", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "about:blank")
	cmd.Env = append(os.Environ(), "HOME="+home, "XDG_CONFIG_HOME="+home, "XDG_CACHE_HOME="+home)
	commandsIn, commands, err := os.Pipe()
	if err != nil {
		tb.Fatal(err)
	}
	defer commandsIn.Close()
	answers, answersOut, err := os.Pipe()
	if err != nil {
		tb.Fatal(err)
	}
	defer answersOut.Close()
	cmd.ExtraFiles = []*os.File{commandsIn, answersOut}
	process := Start(tb, cmd)
	tb.Cleanup(func() {
		commands.Close() // which tells it to quit
		Eventually(tb, "the browser to quit", process.Exited)
		answers.Close()
	})
	b := &Browser{tb: tb, commands: commands, answers: answers, reader: bufio.NewReader(answers)}
	target := b.call("Target.createTarget", `{"url": "about:blank"}`).TargetID
	b.session = b.call("Target.attachToTarget", fmt.Sprintf(`{"targetId": %q, "flatten": true}`, target)).SessionID
	b.call("Log.enable", `{}`)
	b.call("Runtime.enable", `{}`)
	return b
}

// result has the fields of every answer that is read.
type result struct {
	TargetID, SessionID string
	Data                []byte
	Cookies             []struct{ Name, Value string }
	Result              struct{ Value string }
}

func (b *Browser) call(method, params string) result {
	b.tb.Helper()
	r, err := b.try(method, params)
	if err != nil {
		b.tb.Fatalf("%s: %v", method, err)
	}
	return r
}

func (b *Browser) try(method, params string) (result, error) {
	b.lastID++
	session := ""
	if b.session != "" {
		session = fmt.Sprintf(`, "sessionId": %q`, b.session)
	}
	if _, err := fmt.Fprintf(b.commands, `{"id": %d, "method": %q, "params": %s%s}`+"\x00", b.lastID, method, params, session); err != nil {
		return result{}, err
	}
	if err := b.answers.SetReadDeadline(time.Now().Add(patience)); err != nil {
		return result{}, err
	}
	for {
		text, err := b.reader.ReadString(0)
		if err != nil {
			return result{}, err
		}
		var message struct {
			ID     int
			Method string
			Result result
			Error  *struct{ Message string }
		}
		switch err := json.Unmarshal([]byte(text[:len(text)-1]), &message); {
		case err != nil:
			return result{}, err
		case message.Method == "Runtime.exceptionThrown", message.Method == "Log.entryAdded" && strings.Contains(text, `"source":"security"`):
			b.Complaints = append(b.Complaints, text)
		case message.ID == b.lastID && message.Error != nil:
			return result{}, fmt.Errorf("the browser says %q", message.Error.Message)
		case message.ID == b.lastID:
			return message.Result, nil
		}
	}
}

// Open starts to load a page. Follow it with [Browser.AwaitText].
func (b *Browser) Open(url string) { b.call("Page.navigate", fmt.Sprintf(`{"url": %q}`, url)) }

// Eval returns the value of a JavaScript expression as a string, or "" if it throws or the page is changing.
func (b *Browser) Eval(expression string) string {
	quoted, _ := json.Marshal("String(" + expression + ")")
	r, _ := b.try("Runtime.evaluate", fmt.Sprintf(`{"expression": %s}`, quoted))
	return r.Result.Value
}

// AwaitText waits until a page that shows some text has loaded, and returns all that it shows.
func (b *Browser) AwaitText(want string) string {
	b.tb.Helper()
	var text string
	Eventually(b.tb, fmt.Sprintf("a page that shows %q", want), func() bool {
		text = b.Eval(`document.readyState == "complete" ? document.body.innerText : ""`)
		return strings.Contains(text, want)
	})
	return text
}

// Emulate sets the width of the window, and the colour scheme, "light" or "dark".
func (b *Browser) Emulate(width int, scheme string) {
	b.call("Emulation.setDeviceMetricsOverride", fmt.Sprintf(`{"width": %d, "height": 800, "deviceScaleFactor": 1, "mobile": false}`, width))
	b.call("Emulation.setEmulatedMedia", fmt.Sprintf(`{"features": [{"name": "prefers-color-scheme", "value": %q}]}`, scheme))
}

// PressTab moves the focus as the keyboard does.
func (b *Browser) PressTab() {
	for _, kind := range []string{"keyDown", "keyUp"} {
		b.call("Input.dispatchKeyEvent", fmt.Sprintf(`{"type": %q, "key": "Tab", "code": "Tab", "windowsVirtualKeyCode": 9}`, kind))
	}
}

// Cookies returns the Cookie header that the page is fetched with.
func (b *Browser) Cookies() string {
	var pairs []string
	for _, cookie := range b.call("Network.getCookies", `{}`).Cookies {
		pairs = append(pairs, cookie.Name+"="+cookie.Value)
	}
	return strings.Join(pairs, "; ")
}

// Screenshot returns a PNG of the window.
func (b *Browser) Screenshot() []byte { return b.call("Page.captureScreenshot", `{}`).Data }
