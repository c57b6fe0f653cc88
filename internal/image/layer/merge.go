package layer

import (
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/imgcheck/imgcheck/internal/image/facts"
)

// Merge applies layers, lowest first. The notes say what the tree cannot tell.
func Merge(ctx context.Context, packs []*Pack, budget *Budget) (tree *facts.Tree, notes []string, err error) {
	m := merger{tree: facts.NewTree(), budget: budget}
	m.tree.MaxPath = max(m.tree.MaxPath, budget.limits.PathLength)
	for i, p := range packs {
		if err := m.apply(ctx, i, p); err != nil {
			return nil, nil, fmt.Errorf("layer %d of %d: %w", i+1, len(packs), err)
		}
	}
	return m.tree, append(m.notes, m.problemNotes()...), nil
}

type merger struct {
	tree     *facts.Tree
	budget   *Budget
	notes    []string
	problems []problem
}

type problem struct {
	file *facts.File
	why  string
}

func (m *merger) apply(ctx context.Context, index int, p *Pack) error {
	if err := m.applyWhiteouts(ctx, p); err != nil {
		return err
	}
	files := make([]facts.File, len(p.entries))
	notedLink := false
	for i := range p.entries {
		e, f := &p.entries[i], &files[i]
		if err := m.mayGoOn(ctx); err != nil {
			return err
		}
		switch e.action {
		case whiteout, opaque:
			continue
		case hardLink:
			// It takes the content that the target has now, whatever becomes of that name.
			target, err := m.tree.Lstat(e.link)
			if err != nil || target.IsDir() {
				return fmt.Errorf("%w: %s is a hard link to %s, which is not a file, so no runtime can unpack it", ErrCorrupt, e.path, e.link)
			}
			*f = *target
			f.Path, f.Layer, f.RewrittenIn = e.path, index, 0
			if m.budget.keeper.wasPassedOver(target, e.path) {
				m.problems = append(m.problems, problem{f, "the content went by under another name, to which this is a hard link"})
			}
		case create:
			*f = facts.File{Path: e.path, Mode: e.mode, Size: e.size, Link: e.link, UID: int(e.uid), GID: int(e.gid), Layer: index}
			if e.item != 0 {
				it := &p.items[e.item-1]
				f.SetStored(p, int(e.item-1), it.kinds, it.summary)
				if it.problem != "" {
					m.problems = append(m.problems, problem{f, it.problem})
				}
			}
		}
		if old := m.tree.Add(f); old != nil && !f.IsDir() {
			f.RewrittenIn = old.RewrittenIn
			if old.Size != f.Size || old.Link != f.Link {
				f.RewrittenIn = index
			}
		}
		if f.Path != e.path && !notedLink {
			notedLink = m.noteLowerLink(index, e.path, f.Path)
		}
		if len(f.Path) > m.budget.limits.PathLength {
			return m.budget.pathError(f.Path, len(f.Path))
		}
	}
	return m.mayGoOn(ctx)
}

// wasPassedOver reports whether a file's content would have been kept under this name, and was not under its own.
func (k *Keeper) wasPassedOver(f *facts.File, name string) bool {
	if f.Size == 0 || !f.Mode.IsRegular() || f.IsELF() || k.reducerFor(name, nil).limit == 0 || k.reducerFor(f.Path, nil).limit > 0 {
		return false
	}
	return !isScript(f.Head())
}

// detoursPerFile turns the limit on files into one on the work of finding their places.
const detoursPerFile = 32

func (m *merger) mayGoOn(ctx context.Context) error {
	switch limits := m.budget.limits; {
	case m.tree.Footprint() > limits.FactBytes:
		return m.budget.factsError()
	case m.tree.Detours()/detoursPerFile > int64(limits.Files):
		return LimitError("max-files", "the image's paths lead through more folders and links than those of %d files may", limits.Files)
	}
	return context.Cause(ctx)
}

// applyWhiteouts comes first, because whiteouts act on lower layers only, wherever they stand in the tar.
func (m *merger) applyWhiteouts(ctx context.Context, p *Pack) error {
	var redefined map[string]bool
	// A folder that takes the place of a link is often marked opaque. That must not empty the link's target.
	behindReplacedLink := func(dir string) bool {
		if redefined == nil {
			redefined = make(map[string]bool, len(p.entries))
			for _, e := range p.entries {
				if e.action != opaque {
					redefined[e.path] = true
				}
			}
		}
		for ; len(dir) > 1; dir = path.Dir(dir) {
			if f, err := m.tree.Lstat(dir); err == nil && f.IsLink() && redefined[dir] {
				return true
			}
		}
		return false
	}
	for _, e := range p.entries {
		if e.action != whiteout && e.action != opaque {
			continue
		}
		if err := m.mayGoOn(ctx); err != nil {
			return err
		}
		dir := e.path
		if e.action == whiteout {
			dir = path.Dir(dir)
		}
		if real, err := m.tree.Stat(dir); err != nil || real.Path != dir && behindReplacedLink(dir) {
			continue
		}
		if e.action == whiteout {
			m.tree.Remove(e.path)
			continue
		}
		for _, f := range m.tree.ReadDir(dir) {
			m.tree.Remove(f.Path)
		}
	}
	return nil
}

// noteLowerLink reports the one case in which runtimes disagree: an entry whose
// parent the layer does not list, and which is a link in a lower layer.
func (m *merger) noteLowerLink(index int, stated, real string) bool {
	for dir := path.Dir(stated); len(dir) > 1; dir = path.Dir(dir) {
		if link, err := m.tree.Lstat(dir); err == nil && link.IsLink() && link.Layer < index {
			m.notes = append(m.notes, fmt.Sprintf("layer %d writes %s through the link %s, and it was taken to land in %s. "+
				"A runtime on overlayfs hides the link behind a new folder instead, and that was not checked: write to the real path",
				index+1, stated, dir, path.Dir(real)))
			return true
		}
	}
	return false
}

// problemNotes names the files, still in the image, that could not be read.
func (m *merger) problemNotes() []string {
	const most = 5
	var reasons []string
	paths := make(map[string][]string)
	for _, p := range m.problems {
		if current, _ := m.tree.Lstat(p.file.Path); current == p.file {
			if paths[p.why] == nil {
				reasons = append(reasons, p.why)
			}
			paths[p.why] = append(paths[p.why], p.file.Path)
		}
	}
	var notes []string
	for _, why := range reasons[:min(len(reasons), most)] {
		list := strings.Join(paths[why][:min(len(paths[why]), most)], ", ")
		if more := len(paths[why]) - most; more > 0 {
			list += fmt.Sprintf(" and %d more", more)
		}
		notes = append(notes, fmt.Sprintf("%s could not be read: %s", list, why))
	}
	if more := len(reasons) - most; more > 0 {
		notes = append(notes, fmt.Sprintf("more files could not be read, for %d other reasons", more))
	}
	return notes
}
