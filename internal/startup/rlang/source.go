package rlang

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/state"
)

// A source is what is kept of a script, or of a package's NAMESPACE.
type source struct {
	Uses     []use `json:",omitempty"`
	Installs bool  `json:",omitempty"` // it may install packages, or load them from elsewhere
}

// A use is a call that names a package or a file.
type use struct {
	Call, Name string
	Nested     bool `json:",omitempty"` // in a function, a condition or a handler
}

var sources = state.NewTextSummary(facts.Reducer{Name: "R 1", Limit: 1 << 20, Takes: func(name string, head []byte) bool {
	ext := path.Ext(name)
	return ext == ".R" || ext == ".r" || strings.HasSuffix(name, "/NAMESPACE") || state.Interpreter(head) == "Rscript"
}}, readSource)

var (
	// token matches comments and strings too, so that nothing in them counts.
	token = regexp.MustCompile(`#.*|\b(library|require|requireNamespace|loadNamespace|source|import|importFrom|importClassesFrom|importMethodsFrom|useDynLib)` +
		`\s*\(\s*["']?([\w./-]{1,200})["']?\s*(\(|,\s*character\.only)?|([A-Za-z][\w.]*):::?|"(?:[^"\\]|\\[\s\S])*"|'(?:[^'\\]|\\[\s\S])*'|[\w.]+|[(){}\n]`)
	installs = regexp.MustCompile(`install\.packages|\.libPaths|renv::|p_load|install_\w+\(`)
	// transparent calls run their argument at once, and catch no error.
	transparent = []string{"suppressMessages", "suppressWarnings", "suppressPackageStartupMessages", "invisible"}
)

func readSource(data []byte) *source {
	s := &source{Installs: installs.Match(data)}
	var open []bool // for each bracket, whether what stands in it may not run
	unsure, previous := 0, ""
	branching, bodyFollows := false, false // in a statement that starts with if, function or their like; before its body
	for _, match := range token.FindAllStringSubmatch(string(data), -1) {
		nested := unsure > 0 || branching
		bodyFollows = bodyFollows && (unsure > 0 || match[0] == "(" || match[0] == "\n")
		switch text := match[0]; {
		case match[1] != "":
			switch match[3] {
			case "":
				s.Uses = append(s.Uses, use{match[1], match[2], nested})
			case "(":
				open = append(open, false)
			}
			open = append(open, false)
		case match[4] != "":
			s.Uses = append(s.Uses, use{"loadNamespace", match[4], nested})
		case text == "(" || text == "{":
			hides := branching || text == "(" && !slices.Contains(transparent, previous) || text == "{" && unsure > 0
			open = append(open, hides)
			if hides {
				unsure++
			}
		case (text == ")" || text == "}") && len(open) > 0:
			if open[len(open)-1] {
				unsure--
			}
			open = open[:len(open)-1]
		case text == "if" || text == "else" || text == "function" || text == "for" || text == "while":
			branching, bodyFollows = true, bodyFollows || unsure == 0
		case text == "\n" && unsure == 0 && !bodyFollows:
			branching = false
		}
		previous = match[0]
	}
	return s
}
