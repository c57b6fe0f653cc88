package node

import (
	"bytes"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/state"
)

// A manifest is what is kept of a package.json.
type manifest struct {
	Name             string            `json:",omitempty"`
	Main             string            `json:",omitempty"`
	Exports, Imports json.RawMessage   `json:",omitempty"` // the order of their keys counts
	Dependencies     []string          `json:",omitempty"`
	Platforms        []string          `json:",omitempty"` // the optional dependencies that hold its builds for Linux
	Scripts          map[string]string `json:",omitempty"`
	Builds           bool              `json:",omitempty"` // installing it builds or downloads an add-on
}

var manifests = state.NewTextSummary(facts.Reducer{Name: "package.json 1", Limit: 1 << 20, Takes: func(name string, _ []byte) bool {
	return path.Base(name) == "package.json"
}}, readManifest)

func readManifest(data []byte) *manifest {
	var file struct {
		Name, Main                         string
		Exports, Imports, Binary           json.RawMessage
		Dependencies, OptionalDependencies map[string]string
		Scripts                            map[string]string
		Gypfile                            bool
	}
	if !json.Valid(data) {
		return nil
	}
	_ = json.Unmarshal(data, &file) // Node too passes over a field of the wrong type
	m := &manifest{
		Name: file.Name, Main: file.Main, Exports: file.Exports, Imports: file.Imports, Scripts: file.Scripts,
		Dependencies: slices.Sorted(maps.Keys(file.Dependencies)), Builds: file.Gypfile || file.Binary != nil,
	}
	for _, name := range slices.Sorted(maps.Keys(file.OptionalDependencies)) {
		if strings.Contains(name, "linux") || strings.Contains(name, "darwin") || strings.Contains(name, "win32") || strings.Contains(name, "wasm") {
			m.Platforms = append(m.Platforms, name)
		}
	}
	install := file.Scripts["install"]
	m.Builds = m.Builds || strings.Contains(install, "gyp") || strings.Contains(install, "prebuild") || strings.Contains(install, "cmake-js")
	return m
}

type entry struct {
	key   string
	value json.RawMessage
}

// entries returns the members of a JSON object in their order, or nil for any other value.
func entries(object json.RawMessage) (list []entry) {
	in := json.NewDecoder(bytes.NewReader(object))
	if open, _ := in.Token(); open != json.Delim('{') {
		return nil
	}
	for in.More() {
		token, _ := in.Token()
		key, ok := token.(string)
		var value json.RawMessage
		if !ok || in.Decode(&value) != nil {
			break
		}
		list = append(list, entry{key, value})
	}
	return list
}

// mapped looks a subpath up in "exports" or "imports", and returns "" if that does not give it out.
func mapped(table json.RawMessage, subpath string, isImport bool) string {
	list := entries(table)
	if len(list) == 0 || !strings.HasPrefix(list[0].key, ".") && !strings.HasPrefix(list[0].key, "#") {
		list = []entry{{".", table}}
	}
	var best entry
	var filling string
	for _, e := range list {
		if e.key == subpath {
			return target(e.value, isImport, 0)
		}
		before, after, isPattern := strings.Cut(e.key, "*")
		rest, starts := strings.CutPrefix(subpath, before)
		middle, ends := strings.CutSuffix(rest, after)
		bestBefore, _, _ := strings.Cut(best.key, "*")
		isCloser := len(before) > len(bestBefore) || len(before) == len(bestBefore) && len(e.key) > len(best.key)
		if isPattern && starts && ends && isCloser {
			best, filling = e, middle
		}
	}
	return strings.ReplaceAll(target(best.value, isImport, 0), "*", filling)
}

// target picks the first alternative whose conditions hold in Node.
func target(value json.RawMessage, isImport bool, depth int) string {
	const maxDepth = 16
	var name string
	if depth > maxDepth || json.Unmarshal(value, &name) == nil {
		return name
	}
	var alternatives []json.RawMessage
	_ = json.Unmarshal(value, &alternatives) // if it is no list, it is an object
	for _, e := range entries(value) {
		if e.key == "default" || e.key == "node" || e.key == "node-addons" || e.key == "import" && isImport || e.key == "require" && !isImport {
			alternatives = append(alternatives, e.value)
		}
	}
	for _, alternative := range alternatives {
		if name := target(alternative, isImport, depth+1); name != "" {
			return name
		}
	}
	return ""
}
