// Package ldd tells how one file's libraries resolve, as `ldd -r` would inside
// the container. Start with [Resolve].
//
// It looks at the file alone. A library that gets symbols from the program
// that loads it therefore shows them as undefined, though it works.
package ldd

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/gpu/vendors"
	"github.com/imgcheck/imgcheck/internal/host"
	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
	"github.com/imgcheck/imgcheck/internal/startup/state"
)

// schema numbers the JSON form.
const schema = 1

// Result is how one file resolves.
type Result struct {
	Schema    int       `json:"schema"`
	Path      string    `json:"path"`
	Libraries []Library `json:"libraries"` // in load order
	Undefined []string  `json:"undefined"` // name or name@VERSION
	// Problems are the faults other than a missing library or symbol.
	Problems   []string `json:"problems"`
	NotChecked []string `json:"not_checked"`

	root    *ldso.Object
	symbols []ldso.Failure
}

// Library is one need and what met it.
type Library struct {
	Soname   string  `json:"soname"`
	Path     *string `json:"path"` // as the loader would open it; nil if it cannot
	NeededBy string  `json:"needed_by"`
	FoundBy  string  `json:"found_by"`
	FromHost bool    `json:"from_host,omitempty"`

	parent  *ldso.Object
	object  *ldso.Object
	failure *ldso.Failure
}

// Resolve loads the file called name in the container that profile's host
// would start from img, with env set at deploy time. A name without a slash
// is looked for in the working folder and then on PATH.
func Resolve(img *facts.Image, profile *host.Profile, name string, env []string) (*Result, error) {
	c := vendors.All.Container(img, img.Tree, profile, env)
	c.Start()
	cwd := path.Join("/", img.Config.WorkingDir)
	at, err := locate(c, cwd, name)
	if err != nil {
		return nil, cmp.Or(img.Err(), err)
	}
	process, load := ldso.Trace(state.AsUser(c.System, img.Config.User), at, c.Env, cwd)
	if err := img.Err(); err != nil {
		return nil, err
	}
	if process == nil {
		return nil, refusal(at, load.Failures[0])
	}
	r := &Result{
		Schema: schema, Path: at, Undefined: []string{}, Problems: []string{}, root: load.Root,
		Libraries:  libraries(load),
		NotChecked: append([]string{}, img.NotChecked...),
	}
	listed := map[string]bool{}
	for _, f := range load.Failures {
		switch f.Kind {
		case ldso.NotFound:
		case ldso.UndefinedSymbol:
			r.symbols = append(r.symbols, f)
			if s := symbolName(f); !listed[s] {
				listed[s], r.Undefined = true, append(r.Undefined, s)
			}
		default:
			r.Problems = append(r.Problems, describe(f))
		}
	}
	return r, nil
}

func locate(c *host.Container, cwd, name string) (string, error) {
	tree := c.System.Tree
	candidates := []string{name}
	if !path.IsAbs(name) {
		candidates = []string{path.Join(cwd, name)}
	}
	if !strings.Contains(name, "/") {
		for dir := range strings.SplitSeq(c.Env.Get("PATH"), ":") {
			candidates = append(candidates, path.Join("/", dir, name))
		}
	}
	if at := slices.IndexFunc(candidates, tree.Exists); at >= 0 {
		return candidates[at], nil
	}
	if link, err := tree.Lstat(candidates[0]); err == nil {
		return "", fmt.Errorf("%s is a link to %s, which leads to no file", name, link.Link)
	}
	const mostSuggestions = 3
	var similar []string
	for _, f := range tree.Named(path.Base(name)) {
		if len(similar) < mostSuggestions {
			similar = append(similar, f.Path)
		}
	}
	if len(similar) == 0 {
		return "", fmt.Errorf("the image has no %s; give a path inside the image, not on this machine", name)
	}
	return "", fmt.Errorf("the image has no %s; it has %s", name, strings.Join(similar, ", "))
}

// refusal explains why no loader would look at the file.
func refusal(at string, f ldso.Failure) error {
	switch {
	case f.Kind == ldso.NoInterpreter:
		return fmt.Errorf("%s needs the loader %s, and the image has none for it", at, f.Name)
	case f.Kind == ldso.WrongArchitecture:
		return fmt.Errorf("%s is built for %v, which this host cannot run; try --platform or another --host", f.Path, f.File.ELF().Machine)
	case f.File.IsELF():
		return fmt.Errorf("%s cannot be loaded: %s", f.Path, f.Detail)
	case f.File.IsDir():
		return fmt.Errorf("%s is a folder; name a program or library in it", at)
	case strings.HasPrefix(string(f.File.Head()), "#!"):
		return fmt.Errorf("%s is a script; name its interpreter, or see all that it loads with: imgcheck IMAGE --entry %s", at, at)
	}
	return fmt.Errorf("%s is not an ELF program or library", at)
}

// libraries lists what was loaded, and puts each need that was not met where the loader came to it.
func libraries(load *ldso.Load) []Library {
	type need struct {
		by   *ldso.Object
		name string
	}
	unmet := map[*ldso.Object][]*ldso.Failure{}
	mapped := map[need]bool{}
	for _, o := range load.Added {
		mapped[need{o.Parent, o.Name}] = true
	}
	for i, f := range load.Failures {
		aboutFile := f.Kind == ldso.NotFound || f.Kind == ldso.BadObject || f.Kind == ldso.WrongArchitecture || f.Kind == ldso.KernelVersion
		if aboutFile && f.Object != nil && !mapped[need{f.Object, f.Name}] {
			unmet[f.Object] = append(unmet[f.Object], &load.Failures[i])
		}
	}
	list := []Library{}
	missing := func(f *ldso.Failure) {
		list = append(list, Library{Soname: f.Name, NeededBy: f.Object.Path, parent: f.Object, failure: f})
	}
	listed := map[*ldso.Object]bool{load.Root: true}
	found := func(o, parent *ldso.Object, name string) {
		if !listed[o] {
			listed[o] = true
			list = append(list, Library{
				Soname: name, Path: &o.Path, NeededBy: parent.Path, FoundBy: o.FoundBy, FromHost: o.File.FromHost, parent: parent, object: o,
			})
		}
	}
	for _, o := range load.Added {
		if o.FoundBy == ldso.ByPreload {
			found(o, load.Root, o.Name)
		}
	}
	for _, o := range load.Added {
		failures := unmet[o]
		// Preloads are opened before anything else, and only they may be absent.
		for ; len(failures) > 0 && failures[0].Tolerated; failures = failures[1:] {
			missing(failures[0])
		}
		for i, dep := range o.Deps {
			if dep != nil {
				found(dep, o, o.ELF.Needed[i])
			} else if len(failures) > 0 {
				missing(failures[0])
				failures = failures[1:]
			}
		}
		for _, filtee := range o.Filtees {
			found(filtee, o, filtee.Name)
		}
		for _, f := range failures {
			missing(f)
		}
	}
	return list
}

func symbolName(f ldso.Failure) string {
	if f.Version == "" {
		return f.Name
	}
	return f.Name + "@" + f.Version
}

func describe(f ldso.Failure) string {
	switch f.Kind {
	case ldso.NoInterpreter:
		return fmt.Sprintf("%s: its interpreter %s: %s", f.Path, f.Name, f.Detail)
	case ldso.MissingVersion:
		return fmt.Sprintf("%s: %s (required by %s)", cmp.Or(f.Path, f.Name), f.Detail, f.Object.Path)
	case ldso.KernelVersion:
		return fmt.Sprintf("%s: needs Linux %s or later", f.Path, f.Version)
	}
	return f.Path + ": " + f.Detail
}
