package dockerfile

import (
	"regexp"
	"slices"
	"strings"

	"github.com/moby/buildkit/frontend/dockerfile/parser"
)

// layerVerbs are the instructions that can make a layer. WORKDIR does so only with some builders.
var layerVerbs = []string{"RUN", "COPY", "ADD", "WORKDIR"}

var variable = regexp.MustCompile(`\$\{[^}]*\}|\$\w+`)

// A step is an instruction that can make a layer.
type step struct {
	line int
	verb string
	// RUN: the command without white space, on which builders disagree.
	command string
	// The others: builders record these with their variables filled in.
	sources, destination *regexp.Regexp
}

func newStep(verb string, words []string, node *parser.Node) step {
	made := step{line: node.StartLine, verb: verb}
	if verb != "RUN" {
		last := len(words) - 1
		made.sources, made.destination = pattern(strings.Join(words[:last], " ")), pattern(words[last])
		return made
	}
	command := strings.Join(words, " ")
	if len(node.Heredocs) == 1 && strings.HasPrefix(command, "<<") && len(strings.Fields(command)) == 1 {
		command = node.Heredocs[0].Content // The document is the script.
		if strings.HasPrefix(strings.TrimSpace(command), "#!") {
			command = "/dev/pipes/" + node.Heredocs[0].Name // BuildKit mounts it there.
		}
	} else {
		for _, document := range node.Heredocs {
			command += document.Content + document.Name
		}
	}
	made.command = squeeze(strings.Fields(command))
	return made
}

func pattern(text string) *regexp.Regexp { return withGaps(variable.Split(plainPaths(text), -1)) }

// withGaps matches the parts in order, with anything between them.
func withGaps(parts []string) *regexp.Regexp {
	for i, part := range parts {
		parts[i] = regexp.QuoteMeta(strings.ToValidUTF8(part, ""))
	}
	compiled, err := regexp.Compile("^" + strings.Join(parts, ".*") + "$")
	if err != nil {
		return regexp.MustCompile(`^\b$`) // Too large to compile: let it match nothing.
	}
	return compiled
}

func plainPaths(text string) string {
	return strings.TrimSuffix(strings.NewReplacer(`"`, "", "'", "").Replace(text), "/")
}

// runFlag matches the flags of RUN, which only some builders record.
var runFlag = regexp.MustCompile(`^--(mount|network|security|device)=`)

func squeeze(words []string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(words), runFlag.MatchString), "")
}

// A record is a builder's description of a step.
type record struct {
	verb                 string
	command              string
	masked               *regexp.Regexp // for a command in which credentials were replaced by "***"
	sources, destination string
	hashed               bool // the sources are given only as a checksum
}

// parseRecord reads the forms that builders write:
//
//	BuildKit            RUN |1 A=b /bin/sh -c make # buildkit     COPY src /app # buildkit
//	Docker 1, Buildah   |1 A=b /bin/sh -c make                    /bin/sh -c #(nop) COPY dir:9f3c in /app
//	kaniko              RUN make                                  COPY --from=build src /app
func parseRecord(createdBy string) record {
	text := strings.TrimSuffix(strings.TrimSpace(createdBy), "# buildkit")
	_, instruction, classic := strings.Cut(text, "#(nop)")
	if classic {
		text = instruction
	}
	words := strings.Fields(text)
	if len(words) < 2 {
		return record{}
	}
	verb := strings.ToUpper(words[0])
	if verb == "RUN" || !classic && !slices.Contains(layerVerbs, verb) {
		return runRecord(words)
	}
	words = slices.DeleteFunc(words[1:], func(word string) bool { return strings.HasPrefix(word, "--") })
	if len(words) == 0 {
		return record{}
	}
	last := len(words) - 1
	return record{
		verb:        verb,
		sources:     plainPaths(strings.Join(words[:last], " ")),
		destination: plainPaths(words[last]),
		hashed:      classic && last > 0 && words[last-1] == "in",
	}
}

func runRecord(words []string) record {
	made := record{verb: "RUN", command: squeeze(words)}
	if strings.Contains(made.command, "***") {
		command := strings.TrimPrefix(squeeze(words[slices.Index(words, "-c")+1:]), "RUN")
		made.masked = withGaps(strings.Split(command, "***"))
	}
	return made
}

// How well a record fits a step.
const (
	unlike = iota
	similar
	same
)

func (s step) fit(r record) int {
	switch {
	case s.verb != r.verb:
		return unlike
	case r.masked != nil && r.masked.MatchString(s.command):
		return same
	case s.verb == "RUN":
		return s.fitCommand(r.command)
	case !s.destination.MatchString(r.destination):
		return unlike
	case s.sources.MatchString(r.sources):
		return same
	case r.hashed:
		return similar
	}
	return unlike
}

func (s step) fitCommand(recorded string) int {
	before, after, found := strings.Cut(recorded, s.command)
	if !found || s.command == "" {
		return unlike
	}
	if prefix, ok := strings.CutSuffix(recorded, s.command); ok {
		before, after = prefix, ""
	}
	// Only the shell or build arguments come before a whole command. Buildah appends checksums of mounts.
	whole := before == "" || before == "RUN" || strings.HasSuffix(before, "-c")
	switch {
	case whole && after == "":
		return same
	case after == "" && strings.HasPrefix(strings.TrimPrefix(before, "RUN"), "|"), whole && strings.HasPrefix(after, ":"):
		return similar
	}
	return unlike
}
