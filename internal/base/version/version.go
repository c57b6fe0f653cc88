// Package version compares dotted numbers of which only a part may be known.
package version

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const maxVersionParts = 5

// A Version is a dotted number, such as a driver's 535.261.03 or a toolkit's
// 12.4. The zero Version means unknown.
type Version struct {
	text  string
	parts [maxVersionParts]int32
}

// Parse reads numbers joined by dots.
func Parse(text string) (Version, error) {
	v := Version{text: text}
	for i, field := range strings.Split(text, ".") {
		n, err := strconv.ParseUint(field, 10, 31)
		if err != nil || i >= maxVersionParts {
			return Version{}, fmt.Errorf("%q is not a version: want numbers joined by dots, such as 535.104.05", text)
		}
		v.parts[i] = int32(n)
	}
	return v, nil
}

// New makes a version of up to five numbers.
func New(parts ...int) Version {
	var v Version
	var fields []string
	for i, n := range parts[:min(len(parts), maxVersionParts)] {
		v.parts[i] = int32(n)
		fields = append(fields, strconv.Itoa(n))
	}
	v.text = strings.Join(fields, ".")
	return v
}

// String returns the version as it was spelt.
func (v Version) String() string { return v.text }

// IsZero reports whether the version is unknown.
func (v Version) IsZero() bool { return v.text == "" }

// Major returns the first number: for a driver, its branch.
func (v Version) Major() int { return int(v.parts[0]) }

// Minor returns the second number, or 0.
func (v Version) Minor() int { return int(v.parts[1]) }

// Part returns the number at an index, or 0.
func (v Version) Part(i int) int { return int(v.parts[i]) }

// Len returns how many numbers were given.
func (v Version) Len() int {
	if v.IsZero() {
		return 0
	}
	return strings.Count(v.text, ".") + 1
}

// Truncate returns the first n numbers.
func (v Version) Truncate(n int) Version {
	if n >= v.Len() {
		return v
	}
	v.text = strings.Join(strings.Split(v.text, ".")[:n], ".")
	clear(v.parts[n:])
	return v
}

// Compare orders versions number by number. Missing numbers count as zero.
func (v Version) Compare(w Version) int { return v.compareFirst(maxVersionParts, w) }

// Before reports whether v is certainly older than w. Only the numbers that
// both give are compared, so the branch 550 is not before 550.54.14, and an
// unknown version is before nothing.
func (v Version) Before(w Version) bool { return v.compareFirst(min(v.Len(), w.Len()), w) < 0 }

// Differs reports whether v and w certainly name different versions.
func (v Version) Differs(w Version) bool { return v.Before(w) || w.Before(v) }

func (v Version) compareFirst(n int, w Version) int { return slices.Compare(v.parts[:n], w.parts[:n]) }

// MarshalText returns the version as it was spelt.
func (v Version) MarshalText() ([]byte, error) { return []byte(v.text), nil }

// UnmarshalText reads a version. Empty text is the unknown version.
func (v *Version) UnmarshalText(text []byte) (err error) {
	*v = Version{}
	if len(text) > 0 {
		*v, err = Parse(string(text))
	}
	return err
}

var leadingNumbers = regexp.MustCompile(`^\d+(\.\d+){0,3}`)

// Leading returns 2.5.1 for "2.5.1+cu118" and for "2.5.1-1".
func Leading(text string) Version {
	v, _ := Parse(leadingNumbers.FindString(text))
	return v
}

// OfPackage returns the numbers that a package's version starts with, after any epoch: 2.36 for "1:2.36-9".
func OfPackage(text string) Version {
	_, withoutEpoch, _ := strings.Cut(text, ":")
	return Leading(cmp.Or(withoutEpoch, text))
}
