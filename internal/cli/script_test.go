package cli

import (
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/imgcheck/imgcheck/internal/dev/testenv"
	"github.com/imgcheck/imgcheck/internal/dev/testimage"
)

var update = flag.Bool("update", false, "rewrite the expected output in testdata and docs")

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"imgcheck": func() { os.Exit(Main()) }})
}

// TestScripts runs each file of testdata/script, in which $REPO is the repository's root and these are added:
//
//	image FILE DIR [TAG]    adds the image that FILE describes to the OCI layout DIR
//	archive FILE TAR        writes it as "docker save" does
//	status N COMMAND...     runs a command, which must end with that exit status
//	need PROGRAM...         skips the script, or fails it in CI, when the program is not installed
//
// An image is described as for package testimage, with "== section ==" in place of "-- section --".
func TestScripts(t *testing.T) {
	repository, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:           "testdata/script",
		UpdateScripts: *update,
		Setup: func(env *testscript.Env) error {
			env.Setenv("REPO", repository)
			env.Setenv("XDG_CACHE_HOME", filepath.Join(env.WorkDir, ".cache"))
			env.Values[testKey{}] = env.T()
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"image": imageCommand, "archive": archiveCommand, "status": statusCommand, "need": needCommand,
		},
	})
}

type testKey struct{}

var nestedSection = regexp.MustCompile(`(?m)^== (.*) ==$`)

func describedImage(ts *testscript.TestScript, file string) *testimage.Image {
	image, err := testimage.Parse(txtar.Parse([]byte(nestedSection.ReplaceAllString(ts.ReadFile(file), "-- $1 --"))))
	ts.Check(err)
	return image
}

func imageCommand(ts *testscript.TestScript, _ bool, args []string) {
	tag := "latest"
	if len(args) > 2 {
		tag = args[2]
	}
	ts.Check(describedImage(ts, args[0]).AddToLayout(ts.MkAbs(args[1]), tag))
}

func archiveCommand(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(tarball.WriteToFile(ts.MkAbs(args[1]), name.MustParseReference("app:latest"), describedImage(ts, args[0]).V1()))
}

func statusCommand(ts *testscript.TestScript, _ bool, args []string) {
	status, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

func needCommand(ts *testscript.TestScript, _ bool, programs []string) {
	for _, program := range programs {
		testenv.Need(ts.Value(testKey{}).(testing.TB), program)
	}
}
