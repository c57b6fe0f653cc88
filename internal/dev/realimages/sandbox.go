//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

const (
	defaultPath = "/usr/local/bin:/usr/local/sbin:/usr/sbin:/usr/bin:/sbin:/bin"
	toolsDir    = "/run/tools"
	pycacheDir  = "/run/pycache"
	// sandboxVar carries a sandbox from this program to the copy of it that runs in new namespaces.
	sandboxVar = "REALIMAGES_SANDBOX"
)

// A sandbox is a command and the stack of layers that it runs in.
type sandbox struct {
	Scratch string   // holds the mount points and what the command writes
	Layers  []string // lowest first
	Stage   []string
	Network bool
	Outside bool
	Driver  bool   // the top layer is a driver, so the loader's cache is rebuilt
	Pycache string // kept between runs, so that Python compiles each framework once
	Argv    []string
	Env     []string
	Dir     string
	User    int
	Until   string // a server is stopped once it has printed this
}

func (b sandbox) upper() string { return filepath.Join(b.Scratch, "upper") }
func (b sandbox) root() string  { return filepath.Join(b.Scratch, "root") }

// start does one of the jobs of enter in new namespaces, and returns what it printed.
func (b sandbox) start(job string) (string, error) {
	encoded, err := json.Marshal(b)
	if err != nil {
		return "", err
	}
	cmd := exec.Command("/proc/self/exe", job)
	cmd.Env = append(os.Environ(), sandboxVar+"="+string(encoded))
	cmd.Dir = b.Scratch
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID, Unshareflags: syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL}
	if !b.Network {
		cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWNET
	}
	output, err := cmd.CombinedOutput()
	return string(output), err
}

// enter is the main function inside the namespaces.
func enter(job, encoded string) error {
	var b sandbox
	if err := json.Unmarshal([]byte(encoded), &b); err != nil {
		return err
	}
	if job == "exec" {
		return b.execTraced()
	}
	if err := b.mountAll(); err != nil {
		return err
	}
	if job == "observe" {
		return b.observe()
	}
	cmd := exec.Command(b.Argv[0], b.Argv[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if b.Outside {
		cmd.Env = append(os.Environ(), "ROOT="+b.root(), "STAGE="+filepath.Join(b.Scratch, "stage"))
		return cmd.Run()
	}
	if err := b.lendTools(); err != nil {
		return err
	}
	cmd.Env, cmd.Dir, cmd.SysProcAttr = b.Env, "/", &syscall.SysProcAttr{Chroot: b.root()}
	return cmd.Run()
}

func (b sandbox) mountAll() error {
	for _, dir := range []string{"upper", "work", "root", "stage", "empty"} {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
	}
	// The process numbers of this namespace are the ones that tracing reports.
	if err := mount("proc", "/proc", "proc", 0, ""); err != nil {
		return err
	}
	if len(b.Stage) > 0 {
		if err := mount("overlay", "stage", "overlay", 0, lowerdir(b.Stage)+":empty"); err != nil {
			return err
		}
	}
	if len(b.Layers) == 0 {
		return mount("upper", "root", "", syscall.MS_BIND, "")
	}
	// With these features off, the upper folder is a plain layer that can sit on other stacks.
	options := lowerdir(b.Layers) + ",upperdir=upper,workdir=work,index=off,metacopy=off,redirect_dir=off,xino=off,volatile"
	if err := mount("overlay", "root", "overlay", 0, options); err != nil || b.Outside {
		return err
	}
	err := errors.Join(
		mount("proc", "root/proc", "proc", 0, ""),
		mount("sysfs", "root/sys", "sysfs", syscall.MS_RDONLY, ""),
		mount("tmpfs", "root/run", "tmpfs", 0, ""),
		mount("tmpfs", "root/dev", "tmpfs", 0, ""),
		os.Mkdir("root/dev/shm", 0o777),
		os.Symlink("/proc/self/fd", "root/dev/fd"),
	)
	// No GPU is lent even where there is one, so that every machine records the same run.
	for _, device := range []string{"/dev/null", "/dev/zero", "/dev/random", "/dev/urandom"} {
		err = errors.Join(err, bindFile(device, "root"+device))
	}
	return err
}

// lendTools gives a RUN step what BuildKit would mount for it, none of which stays in the layer.
func (b sandbox) lendTools() error {
	uv, err := exec.LookPath("uv")
	if err != nil {
		return err
	}
	return errors.Join(
		os.Mkdir("root"+toolsDir, 0o755),
		bindFile(uv, "root"+toolsDir+"/uv"),
		bindFile("/etc/ssl/certs/ca-certificates.crt", "root"+toolsDir+"/ca.crt"),
		bindFile("/etc/resolv.conf", "root/etc/resolv.conf"),
		bindFile("/etc/hosts", "root/etc/hosts"),
	)
}

func lowerdir(trees []string) string {
	topFirst := slices.Clone(trees)
	slices.Reverse(topFirst)
	return "lowerdir=" + strings.Join(topFirst, ":")
}

func bindFile(source, target string) error {
	if _, err := os.Stat(target); err != nil {
		if err := os.WriteFile(target, nil, 0o644); err != nil {
			return err
		}
	}
	return mount(source, target, "", syscall.MS_BIND, "")
}

func mount(source, target, kind string, flags uintptr, options string) error {
	if err := syscall.Mount(source, target, kind, flags, options); err != nil {
		return fmt.Errorf("mounting %s on %s: %w", source, target, err)
	}
	return nil
}
