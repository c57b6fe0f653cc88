// Command manuals writes the manual pages and shell completions that a release ships, into DIR/man and
// DIR/completions.
//
//	go run ./internal/dev/manuals DIR
package main

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"github.com/imgcheck/imgcheck/internal/cli"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: manuals DIR")
	}
	if err := write(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func write(dir string) error {
	root, completions := cli.Describe(), filepath.Join(dir, "completions")
	return cmp.Or(
		writeFile(completions, "imgcheck.bash", func(w io.Writer) error { return root.GenBashCompletionV2(w, true) }),
		writeFile(completions, "imgcheck.fish", func(w io.Writer) error { return root.GenFishCompletion(w, true) }),
		writeFile(completions, "_imgcheck", root.GenZshCompletion),
		writeFile(completions, "imgcheck.ps1", root.GenPowerShellCompletionWithDesc),
		writePages(filepath.Join(dir, "man"), root),
	)
}

func writePages(dir string, command *cobra.Command) error {
	command.DisableAutoGenTag = true
	name := strings.ReplaceAll(command.CommandPath(), " ", "-") + ".1.gz"
	err := writeFile(dir, name, func(w io.Writer) error {
		compressed := gzip.NewWriter(w)
		header := &doc.GenManHeader{Section: "1", Source: "imgcheck", Manual: "imgcheck manual"}
		return cmp.Or(doc.GenMan(command, header, compressed), compressed.Close())
	})
	for _, child := range command.Commands() {
		if child.IsAvailableCommand() {
			err = cmp.Or(err, writePages(dir, child))
		}
	}
	return err
}

func writeFile(dir, name string, render func(io.Writer) error) error {
	var out bytes.Buffer
	if err := cmp.Or(render(&out), os.MkdirAll(dir, 0o755)); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, name), out.Bytes(), 0o644)
}
