//go:build !linux

package servertest

import "os/exec"

func endWithTest(*exec.Cmd) {}
