// Package servertest starts the real programs that the service's tests run against: a registry,
// PostgreSQL and a browser. Each listens on loopback or a pipe, and ends with its test.
package servertest

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net"
	"os/exec"
	"sync"
	"testing"
	"time"
)

// Process is a running program.
type Process struct {
	Cmd  *exec.Cmd
	done chan struct{}

	mutex  sync.Mutex
	output bytes.Buffer
}

// Start runs a command until the test ends, and shows the end of its output if the test fails.
func Start(tb testing.TB, cmd *exec.Cmd) *Process {
	tb.Helper()
	p := &Process{Cmd: cmd, done: make(chan struct{})}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = p, p, 5*time.Second
	endWithTest(cmd)
	if err := cmd.Start(); err != nil {
		tb.Fatal(err)
	}
	go func() {
		_ = cmd.Wait() // its status is in ProcessState
		close(p.done)
	}()
	tb.Cleanup(func() {
		p.Kill()
		if output := p.Output(); tb.Failed() {
			tb.Logf("%s wrote:\n%s", cmd.Path, output[max(0, len(output)-6000):])
		}
	})
	return p
}

func (p *Process) Write(data []byte) (int, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.output.Write(data)
}

// Output returns what the program has written so far.
func (p *Process) Output() string {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.output.String()
}

// Exited reports whether the program has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Kill sends SIGKILL, and waits for the end.
func (p *Process) Kill() {
	_ = p.Cmd.Process.Kill() // it may have ended already
	<-p.done
}

var handedOut sync.Map

// FreeAddress returns a loopback address that nothing listens on, for a program that must be told its port.
// The port is below those that the kernel hands out, one of which another test could get before the program starts.
func FreeAddress(tb testing.TB) string {
	tb.Helper()
	for range 100 {
		address := fmt.Sprint("127.0.0.1:", 12000+rand.IntN(20000))
		if _, taken := handedOut.LoadOrStore(address, true); taken {
			continue
		}
		if listener, err := net.Listen("tcp", address); err == nil {
			listener.Close()
			return address
		}
	}
	tb.Fatal("found no free port")
	return ""
}

// patience only bounds a test that is failing, so it allows for a very busy machine.
const patience = 3 * time.Minute

// Eventually waits until a condition holds.
func Eventually(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	deadline := time.Now().Add(patience)
	for began := time.Now(); !holds(); began = time.Now() {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up waiting for %s", what)
		}
		// On a busy machine, asking must not crowd out the work that is waited for.
		time.Sleep(min(100*time.Millisecond+2*time.Since(began), 2*time.Second))
	}
}

// Await is [Eventually] for a condition that needs the program alive.
func (p *Process) Await(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	Eventually(tb, what, func() bool {
		if p.Exited() {
			tb.Fatalf("%s ended while waiting for %s", p.Cmd.Path, what)
		}
		return holds()
	})
}
