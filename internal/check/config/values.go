package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/imgcheck/imgcheck/internal/host"
)

// The values that are written the same way in the file and on the command line.

// ParseMount reads PATH or PATH=DIR.
func ParseMount(text string) (host.Mount, error) {
	inside, dir, filled := strings.Cut(text, "=")
	switch {
	case !filled && strings.Contains(text, ":/"):
		outside, inside, _ := strings.Cut(text, ":")
		return host.Mount{}, fmt.Errorf("a mount is PATH or PATH=DIR, with the container's path first; did you mean %q?", strings.TrimSuffix(inside, ":ro")+"="+outside)
	case !path.IsAbs(inside) || path.Clean(inside) == "/":
		return host.Mount{}, fmt.Errorf("a mount is PATH or PATH=DIR, and %q is not an absolute PATH below /", inside)
	case filled && dir == "":
		return host.Mount{}, fmt.Errorf("the mount %q names no folder after the equals sign", text)
	}
	return host.Mount{Path: path.Clean(inside), Dir: dir}, nil
}

var moduleName = regexp.MustCompile(`^[\pL\pN_]+(\.[\pL\pN_]+)*$`)

// ParseImports reads the names of Python modules, separated by commas.
func ParseImports(text string) ([]string, error) {
	var modules []string
	for name := range strings.SplitSeq(text, ",") {
		name = strings.TrimSpace(name)
		if !moduleName.MatchString(name) {
			return nil, fmt.Errorf("%q is not a Python module; give the name that follows \"import\", such as cv2 or torch.cuda", name)
		}
		modules = append(modules, name)
	}
	return modules, nil
}

// ParseCommand reads a JSON list, or words quoted as in a shell. Nothing is expanded, since a container
// runtime expands nothing either. The result is never nil.
func ParseCommand(text string) ([]string, error) {
	words := []string{}
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "[") {
		if json.Unmarshal([]byte(text), &words) != nil {
			return nil, errors.New(`a command that starts with "[" must be a JSON list of strings, such as ["python", "app.py"]`)
		}
		return words, nil
	}
	for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(text)) {
		if err != nil {
			return nil, fmt.Errorf(`the command is not a plain list of words (%w); to run shell code, write sh -c '...'`, err)
		}
		words = append(words, unquote(word.Parts, text, bareEscape))
	}
	return words, nil
}

var (
	bareEscape   = regexp.MustCompile(`\\(.)`)
	quotedEscape = regexp.MustCompile("\\\\([\"\\\\$`])")
)

func unquote(parts []syntax.WordPart, source string, escape *regexp.Regexp) string {
	var word strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			word.WriteString(escape.ReplaceAllString(part.Value, "$1"))
		case *syntax.SglQuoted:
			word.WriteString(part.Value)
		case *syntax.DblQuoted:
			word.WriteString(unquote(part.Parts, source, quotedEscape))
		default:
			end := min(int(part.End().Offset()), len(source))
			word.WriteString(source[min(int(part.Pos().Offset()), end):end])
		}
	}
	return word.String()
}
