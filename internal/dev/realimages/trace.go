//go:build linux

package main

import (
	"bufio"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// runLimit stops a command that hangs. It is generous because a first import compiles the whole framework.
const runLimit = 20 * time.Minute

// An outcome is what a command did.
type outcome struct {
	Exit   int                 `json:"exit"`
	Output string              `json:"output"`
	Mapped map[string][]string `json:"mapped"` // by program: the files that its processes had mapped as code
}

// trace runs the sandbox's command and reads each process's memory map just before it exits or calls exec.
// Tracing leaves the image and its environment as they are, which a preloaded library would not.
func (b sandbox) trace() (outcome, error) {
	runtime.LockOSThread() // only the thread that started a tracee may steer it
	defer runtime.UnlockOSThread()
	reader, writer, err := os.Pipe()
	if err != nil {
		return outcome{}, err
	}
	cmd := exec.Command("/proc/self/exe", "exec")
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = writer, writer, &syscall.SysProcAttr{Ptrace: true}
	if err := errors.Join(cmd.Start(), writer.Close()); err != nil {
		return outcome{}, err
	}
	first := cmd.Process.Pid
	defer time.AfterFunc(runLimit, func() { _ = syscall.Kill(first, syscall.SIGKILL) }).Stop()

	printed := make(chan string)
	go func() {
		var text strings.Builder
		for lines := bufio.NewReader(reader); ; {
			line, err := lines.ReadString('\n')
			text.WriteString(line)
			if b.Until != "" && strings.Contains(line, b.Until) {
				_ = syscall.Kill(first, syscall.SIGTERM)
			}
			if err != nil {
				printed <- text.String()
				return
			}
		}
	}()
	result, err := follow(first, b.root())
	if err != nil {
		return outcome{}, err
	}
	result.Output = <-printed
	return result, nil
}

// follow steers a stopped tracee and its descendants until all have ended.
func follow(first int, root string) (outcome, error) {
	var status unix.WaitStatus
	if _, err := unix.Wait4(first, &status, 0, nil); err != nil {
		return outcome{}, err
	}
	const options = unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK | unix.PTRACE_O_TRACECLONE |
		unix.PTRACE_O_TRACEEXEC | unix.PTRACE_O_TRACEEXIT | unix.PTRACE_O_TRACESECCOMP
	if err := errors.Join(unix.PtraceSetOptions(first, options), unix.PtraceCont(first, 0)); err != nil {
		return outcome{}, err
	}
	result := outcome{Mapped: map[string][]string{}}
	for {
		pid, err := unix.Wait4(-1, &status, unix.WALL, nil)
		switch {
		case errors.Is(err, unix.ECHILD):
			return result, nil
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return outcome{}, err
		case status.Stopped():
			if event := status.TrapCause(); event == unix.PTRACE_EVENT_EXIT || event == unix.PTRACE_EVENT_SECCOMP {
				result.note(pid, root)
			}
			signal := status.StopSignal()
			if signal == unix.SIGTRAP || signal == unix.SIGSTOP {
				signal = 0 // tracing itself sent it
			}
			_ = unix.PtraceCont(pid, int(signal)) // it may have been killed meanwhile
		case pid == first && status.Signaled():
			result.Exit = 128 + int(status.Signal())
		case pid == first:
			result.Exit = status.ExitStatus()
		}
	}
}

func (o *outcome) note(pid int, root string) {
	exe, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid))
	program, inside := strings.CutPrefix(exe, root)
	if err != nil || !inside {
		return // a thread whose process is gone, or this tool before its exec
	}
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))
	if err != nil {
		return
	}
	files := append(o.Mapped[program], codeFiles(string(text), root)...)
	slices.Sort(files)
	o.Mapped[program] = slices.Compact(files)
}

// codeFiles lists the files beneath root that a /proc/PID/maps shows as executable.
func codeFiles(text, root string) []string {
	files := map[string]bool{}
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		_, file, inside := strings.Cut(strings.TrimSpace(line), root+"/")
		executable := len(fields) > 5 && strings.Contains(fields[1], "x")
		if inside && executable && !strings.HasSuffix(file, " (deleted)") {
			files["/"+file] = true
		}
	}
	return slices.Sorted(maps.Keys(files))
}

// execTraced becomes the sandbox's command, as a container runtime's init does.
func (b sandbox) execTraced() error {
	runtime.LockOSThread() // the filter belongs to this thread
	if err := errors.Join(syscall.Chroot(b.root()), os.Chdir("/"+b.Dir), stopAtExec(), syscall.Setgid(b.User), syscall.Setuid(b.User)); err != nil {
		return err
	}
	for _, setting := range b.Env {
		if value, ok := strings.CutPrefix(setting, "PATH="); ok {
			if err := os.Setenv("PATH", value); err != nil {
				return err
			}
		}
	}
	program, err := exec.LookPath(b.Argv[0])
	if err != nil {
		return err
	}
	return fmt.Errorf("exec %s: %w", program, syscall.Exec(program, b.Argv, b.Env))
}

// stopAtExec hands every execve to the tracer while the caller's memory map still exists.
func stopAtExec() error {
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_EXECVE, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_TRACE},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return fmt.Errorf("seccomp: %w", errno)
	}
	return nil
}
