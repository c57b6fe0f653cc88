package servertest

import (
	"os/exec"
	"syscall"
)

// endWithTest keeps a program from outliving a test that panics or times out, and so runs no cleanup.
func endWithTest(cmd *exec.Cmd) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = new(syscall.SysProcAttr)
	}
	cmd.SysProcAttr.Pdeathsig = syscall.SIGQUIT
}
