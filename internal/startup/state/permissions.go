package state

import (
	"slices"

	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
)

// NoteRegranted records that a script may have changed the owner or the mode of a path, and of all beneath it.
func (k *Container) NoteRegranted(name string) {
	k.Spend(len(k.regranted))
	if !slices.Contains(k.regranted, name) {
		k.regranted = append(k.regranted, name)
	}
}

// StillBars tells whether a file or folder that denies access, if there is one, is sure to do so at run time.
func (k *Container) StillBars(barrier *facts.File) bool {
	if barrier == nil {
		return false
	}
	k.Spend(len(k.regranted))
	_, mounted := k.Graph.UnknownMount(barrier.Path)
	return !mounted && !slices.ContainsFunc(k.regranted, func(name string) bool { return !IsKnown(name) || facts.IsWithin(barrier.Path, name) })
}

// MayRead tells whether a command's user may read the file at name, and records the refusal if not.
func (k *Container) MayRead(c Command, name string, file *facts.File) bool {
	barrier := c.User.view(k.System).Unreadable(name, file)
	if !k.StillBars(barrier) {
		return true
	}
	k.Refuse(c, graph.Refusal{Kind: graph.NotPermitted, Name: name, File: barrier})
	return false
}
