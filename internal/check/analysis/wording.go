package analysis

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/imgcheck/imgcheck/internal/gpu/nvidia"
	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

// Described gives a file's path with its package.
func (p *Pass) Described(file *facts.File) string {
	if owner := p.Image.Owner(file); owner != nil {
		return file.Path + " (" + owner.Name + " " + owner.Version + ")"
	}
	return file.Path
}

// NameOf names a library for a fix: by its package and version where it has one.
func (p *Pass) NameOf(file *facts.File) string {
	if owner := p.Image.Owner(file); owner != nil {
		return owner.Name + " " + owner.Version
	}
	return file.Name()
}

// HowFound says which copy of a library a process has, and why that one.
func (p *Pass) HowFound(object *ldso.Object) string {
	text := p.Described(object.File) + ", found through " + object.FoundBy
	if object.Parent != nil {
		text += " for " + path.Base(object.Parent.Path)
	}
	return text
}

// FoundThrough says how the loader came to a library, for a message.
func FoundThrough(found *ldso.Found) string {
	switch found.By {
	case ldso.ByLibraryPath:
		return "LD_LIBRARY_PATH names " + path.Dir(found.Path)
	case ldso.ByRPath, ldso.ByRunPath:
		return "a library's " + found.By + " names " + path.Dir(found.Path)
	case ldso.ByCache:
		return "ld.so.cache prefers it"
	case ldso.ByPreload:
		return "it is preloaded"
	case ldso.ByPath:
		return "it is opened by its path"
	}
	return "it lies in a default folder"
}

// HookAssumption ends the message of a finding that holds only under the hook.
func (p *Pass) HookAssumption() string {
	if !nvidia.HookAssumed(p.Host) {
		return ""
	}
	return `. This assumes NVIDIA's hook and not CDI; set "toolkit" or "runtime" in the profile to say which`
}

// WhyAbsent follows a path's links to say what is really not there.
func WhyAbsent(tree *facts.Tree, name string) string {
	if _, err := tree.Stat(name); errors.Is(err, facts.ErrLoop) {
		return "a link that leads through too many others, or back to itself"
	}
	const maxLinks = 40
	target := name
	for range maxLinks {
		link, err := tree.Lstat(target)
		if err != nil || !link.IsLink() {
			break
		}
		target = link.Link
		if !path.IsAbs(target) {
			target = path.Join(path.Dir(link.Path), target)
		}
	}
	if target != name {
		return "a link to " + target + ", which is not in the image"
	}
	return "which is not in the image"
}

// Listed joins names, and counts those beyond the first few.
func Listed(names []string) string {
	const most = 3
	switch rest := len(names) - most; {
	case rest == 1:
		return strings.Join(names[:most], ", ") + " and 1 other"
	case rest > 1:
		return fmt.Sprintf("%s and %d others", strings.Join(names[:most], ", "), rest)
	}
	return strings.Join(names, ", ")
}

// NumberList joins numbers with commas.
func NumberList(numbers []int) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(numbers), "[]"), " ", ", ")
}

// Origin names where a file came from in a way that survives a rebuild: its package, else its path.
func (p *Pass) Origin(file *facts.File) string {
	if owner := p.Image.Owner(file); owner != nil {
		return owner.Manager + " " + owner.Name
	}
	return file.Path
}
