// Package dockerfile finds the Dockerfile instruction that made each layer of an image. Start with [Parse].
//
// An image does not record line numbers, only a description of each step, which every builder words in its
// own way. [File.Locate] aligns those descriptions with the instructions, in order.
package dockerfile

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/moby/buildkit/frontend/dockerfile/parser"
)

// A File is a parsed Dockerfile.
type File struct {
	stages []stage
}

// A stage holds everything that its image is made of: the steps of the stages that it is built FROM, then its
// own. A stage that it only copies from leaves no layer in it.
type stage struct {
	name     string
	baseLine int // the FROM that names an outside image
	steps    []step
}

// Parse reads a Dockerfile. An error names the line where it is known.
func Parse(data []byte) (*File, error) {
	parsed, err := parser.Parse(bytes.NewReader(data))
	if err != nil {
		if at, ok := errors.AsType[*parser.LocationError](err); ok && len(at.Locations) > 0 && len(at.Locations[0]) > 0 {
			return nil, fmt.Errorf("line %d: %w", max(at.Locations[0][0].Start.Line, 1), err)
		}
		return nil, err
	}
	file := &File{}
	defaults := map[string]string{}
	for _, node := range parsed.AST.Children {
		verb, words := strings.ToUpper(node.Value), arguments(node)
		switch {
		case verb == "FROM" && len(words) > 0:
			file.stages = append(file.stages, file.startStage(node.StartLine, words, defaults))
		case verb == "ARG" && len(file.stages) == 0:
			for _, word := range words {
				name, value, _ := strings.Cut(word, "=")
				defaults[name] = strings.Trim(value, `"'`)
			}
		case len(file.stages) > 0 && len(words) > 0 && slices.Contains(layerVerbs, verb):
			current := &file.stages[len(file.stages)-1]
			current.steps = append(current.steps, newStep(verb, words, node))
		}
	}
	if len(file.stages) == 0 {
		return nil, errors.New("it has no FROM instruction")
	}
	return file, nil
}

func arguments(node *parser.Node) []string {
	var words []string
	for next := node.Next; next != nil; next = next.Next {
		words = append(words, next.Value)
	}
	return words
}

func (f *File) startStage(line int, words []string, defaults map[string]string) stage {
	started := stage{baseLine: line}
	if len(words) == 3 {
		started.name = words[2]
	}
	base := variable.ReplaceAllStringFunc(words[0], func(reference string) string {
		name, fallback, _ := strings.Cut(strings.Trim(reference, "${}"), ":-")
		if value := defaults[name]; value != "" {
			return value
		}
		return fallback
	})
	for _, earlier := range f.stages {
		if earlier.name != "" && strings.EqualFold(earlier.name, base) {
			started.baseLine, started.steps = earlier.baseLine, slices.Clone(earlier.steps)
		}
	}
	return started
}
