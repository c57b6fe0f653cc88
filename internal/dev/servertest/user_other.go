//go:build !unix

package servertest

import (
	"os/exec"
	"testing"
)

func dropRoot(testing.TB, *exec.Cmd) {}
