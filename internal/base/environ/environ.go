// Package environ handles the environment of a process in a container.
package environ

import (
	"slices"
	"strings"
)

// A List holds KEY=VALUE entries, of which the last with a key counts. Its methods never change it in place.
type List []string

// Lookup returns a variable's value, and whether it is set.
func (e List) Lookup(name string) (string, bool) {
	for _, entry := range slices.Backward(e) {
		if len(entry) > len(name) && entry[len(name)] == '=' && entry[:len(name)] == name {
			return entry[len(name)+1:], true
		}
	}
	return "", false
}

// Get returns a variable's value, or "".
func (e List) Get(name string) string {
	value, _ := e.Lookup(name)
	return value
}

// Without unsets a variable.
func (e List) Without(name string) List {
	return slices.DeleteFunc(slices.Clone(e), func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
}

// With sets a variable.
func (e List) With(name, value string) List {
	return append(e.Without(name), name+"="+value)
}

// Prepend puts a folder first in a search path.
func (e List) Prepend(name, dir string) List {
	if old := e.Get(name); old != "" {
		dir += ":" + old
	}
	return e.With(name, dir)
}

// affectsLoading tells whether a variable can change which files a program loads.
func affectsLoading(name string) bool {
	return name == "PATH" || name == "GLIBC_TUNABLES" || strings.HasPrefix(name, "LD_") || strings.HasPrefix(name, "PYTHON")
}

// LoadingKey is equal for environments in which a program loads the same files.
func (e List) LoadingKey() string {
	relevant := slices.DeleteFunc(slices.Clone(e), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !affectsLoading(name)
	})
	slices.Sort(relevant)
	return strings.Join(relevant, "\x00")
}

// Merge joins lists so that each key stands once; a later value replaces an earlier one.
func Merge(lists ...[]string) List {
	var merged List
	places := map[string]int{}
	for _, entry := range slices.Concat(lists...) {
		key, _, _ := strings.Cut(entry, "=")
		if i, seen := places[key]; seen {
			merged[i] = entry
		} else {
			places[key], merged = len(merged), append(merged, entry)
		}
	}
	return merged
}
