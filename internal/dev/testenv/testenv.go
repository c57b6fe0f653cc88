// Package testenv finds the outside programs that some tests need.
package testenv

import (
	"os"
	"os/exec"
	"testing"
)

// strictVariable is set by .ci/run, which installs everything, so that no test is skipped unnoticed.
const strictVariable = "IMGCHECK_TEST_NO_SKIP"

// Need returns the path of a program, or ends the test as [Skip] does when it is not installed.
func Need(tb testing.TB, program string) string {
	tb.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		Skip(tb, program+" is not installed")
	}
	return path
}

// Skip skips the test for the given reason. Under .ci/run it fails the test instead.
func Skip(tb testing.TB, reason string) {
	tb.Helper()
	if os.Getenv(strictVariable) != "" {
		tb.Fatalf("%s, and %s forbids skipping", reason, strictVariable)
	}
	tb.Skip(reason)
}
