package node

import (
	"path"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/state"
)

var builtIns = strings.Fields(`assert async_hooks buffer child_process cluster console constants crypto dgram diagnostics_channel dns domain events fs
	http http2 https inspector module net os path perf_hooks process punycode querystring readline repl stream string_decoder sys timers tls
	trace_events tty url util v8 vm wasi worker_threads zlib assert/strict dns/promises fs/promises inspector/promises path/posix path/win32
	readline/promises stream/consumers stream/promises stream/web timers/promises util/types`)

func isBuiltIn(name string) bool {
	return slices.Contains(builtIns, name) || slices.ContainsFunc([]string{"node:", "_http_", "_stream_", "_tls_"}, func(prefix string) bool {
		return strings.HasPrefix(name, prefix)
	})
}

// A pkg is a folder with a package.json.
type pkg struct {
	*manifest
	dir   string
	edge  *graph.Edge // to the first of its files that was reached
	wants []addonWant
	files []string // its add-ons, once they have been looked for
}

func (p *program) packageAt(dir string) *pkg {
	found, done := p.packages[dir]
	if !done {
		if m := manifests.Of(p.System.Tree.FileAt(dir + "/package.json")); m != nil {
			found = &pkg{manifest: m, dir: dir}
		}
		p.packages[dir] = found
	}
	return found
}

// packageAbove returns the nearest package, passing over a package.json that only sets the type of a folder's modules.
func (p *program) packageAbove(dir string) *pkg {
	for ; path.Base(dir) != "node_modules"; dir = path.Dir(dir) {
		if found := p.packageAt(dir); found != nil && (found.Name != "" || len(found.Imports)+len(found.Dependencies)+len(found.Scripts) > 0) {
			return found
		}
		if dir == path.Dir(dir) {
			break
		}
	}
	return nil
}

// reach notes that a file in dir is loaded, and returns its package.
func (p *program) reach(dir string, edge *graph.Edge) *pkg {
	owner := p.packageAbove(dir)
	if owner != nil && owner.edge == nil {
		owner.edge, p.reached = edge, append(p.reached, owner)
	}
	return owner
}

// resolve finds the file for a name that a module in dir asks for. If there is none, it says where that was looked for.
func (p *program) resolve(dir, name string, isImport bool) (*facts.File, []string) {
	locate := p.asFileOrFolder
	if isImport {
		locate = p.System.Tree.FileAt // an import adds no extension
	}
	owner := p.packageAbove(dir)
	if strings.HasPrefix(name, "#") && owner != nil {
		name, dir = mapped(owner.Imports, name, isImport), owner.dir
		if isBuiltIn(name) {
			return p.System.Tree.FileAt(dir + "/package.json"), nil // found, and nothing to follow
		}
	}
	name = strings.TrimPrefix(name, "file://")
	if first, _, _ := strings.Cut(name, "/"); first == "" || first == "." || first == ".." {
		at := state.Command{Dir: dir}.Absolute(name)
		if strings.HasSuffix(name, "/") || path.Base(name) == "." || path.Base(name) == ".." {
			at += "/"
		}
		return locate(at), []string{path.Dir(at)}
	}

	packageName := packageOf(name)
	subpath := "." + name[len(packageName):]
	if owner != nil && owner.Name == packageName && owner.Exports != nil {
		return p.System.Tree.FileAt(path.Join(owner.dir, mapped(owner.Exports, subpath, isImport))), []string{owner.dir}
	}
	folders := p.moduleFolders(dir)
	for _, folder := range folders {
		p.Spend(state.FileCost)
		root := folder + "/" + packageName
		var file *facts.File
		switch found := p.packageAt(root); {
		case found != nil && found.Exports != nil && string(found.Exports) != "null":
			return p.System.Tree.FileAt(path.Join(root, mapped(found.Exports, subpath, isImport))), []string{root}
		case subpath == ".":
			file = p.asFileOrFolder(root)
		default:
			file = locate(folder + "/" + name)
		}
		if file != nil {
			return file, nil
		}
	}
	return nil, folders
}

func packageOf(name string) string {
	elements := 1
	if strings.HasPrefix(name, "@") {
		elements = 2
	}
	parts := strings.Split(name, "/")
	return strings.Join(parts[:min(elements, len(parts))], "/")
}

// moduleFolders lists where packages are looked for. The last are those that Debian's node adds.
func (p *program) moduleFolders(dir string) (folders []string) {
	for above := ""; above != dir; above, dir = dir, path.Dir(dir) {
		if path.Base(dir) != "node_modules" {
			folders = append(folders, path.Join(dir, "node_modules"))
		}
	}
	for folder := range strings.SplitSeq(p.command.Env.Get("NODE_PATH"), ":") {
		if folder != "" {
			folders = append(folders, p.command.Absolute(folder))
		}
	}
	home := p.command.Env.Get("HOME")
	return append(folders, home+"/.node_modules", home+"/.node_libraries", path.Join(p.process.Main().File.Path, "../../lib/node"),
		"/usr/lib/"+state.MachineName(p.Machine())+"-linux-gnu/nodejs", "/usr/share/nodejs", "/usr/lib/nodejs")
}

func (p *program) asFile(name string) *facts.File {
	for _, extension := range []string{"", ".js", ".json", ".node"} {
		if file := p.System.Tree.FileAt(name + extension); file != nil {
			return file
		}
	}
	return nil
}

func (p *program) asFileOrFolder(name string) *facts.File {
	if file := p.asFile(name); file != nil || !p.System.Tree.IsDir(name) {
		return file
	}
	candidates := []string{name + "/index"}
	if found := p.packageAt(path.Clean(name)); found != nil && found.Main != "" {
		candidates = []string{path.Join(name, found.Main), path.Join(name, found.Main, "index"), name + "/index"}
	}
	for _, candidate := range candidates {
		if file := p.asFile(candidate); file != nil {
			return file
		}
	}
	return nil
}
