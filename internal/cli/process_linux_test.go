package cli

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"golang.org/x/sys/unix"

	"github.com/imgcheck/imgcheck/internal/dev/testimage"
)

// process prepares the real program, which TestMain has put on the path, with an empty folder for all its files.
func process(t *testing.T, args ...string) (*exec.Cmd, *bytes.Buffer) {
	cmd, stderr := exec.CommandContext(t.Context(), "imgcheck", append(args, "--no-cache")...), &bytes.Buffer{}
	cmd.Dir, cmd.Stderr = t.TempDir(), stderr
	cmd.Env = []string{"HOME=" + cmd.Dir, "TMPDIR=" + cmd.Dir, "TERM=xterm"}
	return cmd, stderr
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func healthyImage(t *testing.T) string {
	image, err := testimage.Parse(txtar.Parse([]byte("-- base debian --\n")))
	noError(t, err)
	dir := t.TempDir()
	noError(t, image.WriteLayout(dir))
	return "oci:" + dir
}

func wantIncomplete(t *testing.T, cmd *exec.Cmd, stderr *bytes.Buffer, want string) {
	t.Helper()
	_ = cmd.Wait() // The status is looked at next.
	if cmd.ProcessState.ExitCode() != exitIncomplete || !strings.Contains(stderr.String(), want) {
		t.Errorf("%v with %q, want exit status 2 with %q", cmd.ProcessState, stderr, want)
	}
}

func TestSignalDuringAPullLeavesNothing(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		pulling := make(chan struct{}, 8)
		registry := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			pulling <- struct{}{}
			<-r.Context().Done()
		}))
		defer registry.Close()
		cmd, stderr := process(t, registry.Listener.Addr().String()+"/app:v1", "--insecure", "-o", "report.txt")
		noError(t, cmd.Start())
		<-pulling
		noError(t, cmd.Process.Signal(signal))
		wantIncomplete(t, cmd, stderr, "stopped before the end: "+signal.String())
		if left, _ := os.ReadDir(cmd.Dir); len(left) > 0 {
			t.Errorf("%v left %v", signal, left)
		}
	}
}

func TestUndeliveredReportIsNoPass(t *testing.T) {
	reader, closedPipe, err := os.Pipe()
	noError(t, err)
	reader.Close()
	fullDisk, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	noError(t, err)
	for want, stdout := range map[string]*os.File{"broken pipe": closedPipe, "no space left": fullDisk} {
		defer stdout.Close()
		cmd, stderr := process(t, healthyImage(t), "--report", "json=report.json")
		cmd.Stdout = stdout
		noError(t, cmd.Start())
		wantIncomplete(t, cmd, stderr, want)
		if _, err := os.Stat(filepath.Join(cmd.Dir, "report.json")); err != nil {
			t.Errorf("%s cost the other report: %v", want, err)
		}
	}
}

func TestTerminalGetsBarsAndThenColour(t *testing.T) {
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	noError(t, err)
	defer screen.Close()
	noError(t, unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	noError(t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	noError(t, err)

	cmd, _ := process(t, healthyImage(t))
	cmd.Stdout, cmd.Stderr = terminal, terminal
	noError(t, cmd.Start())
	terminal.Close()
	shown, _ := io.ReadAll(screen) // It ends with an error when the program has gone.
	noError(t, cmd.Wait())
	if !bytes.HasPrefix(shown, []byte("Reading layers: 0 of 1 done\r\n   1  ")) || !bytes.Contains(shown, []byte("\x1b[2A\x1b[J\x1b[1;32mPASS")) {
		t.Errorf("the terminal got %q", shown)
	}
}

func TestSignalEndsAWaitForInput(t *testing.T) {
	cmd, stderr := process(t)
	pipe := filepath.Join(cmd.Dir, "nodes")
	noError(t, syscall.Mkfifo(pipe, 0o600))
	cmd.Args = []string{"imgcheck", "host", "import", pipe}
	noError(t, cmd.Start())
	silent, err := os.OpenFile(pipe, os.O_WRONLY, 0) // It opens once the program is reading.
	noError(t, err)
	defer silent.Close()
	noError(t, cmd.Process.Signal(syscall.SIGTERM))
	wantIncomplete(t, cmd, stderr, "stopped before the end")
}
