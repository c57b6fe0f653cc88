// Package suggest guesses which known word a misspelt one was meant to be. Start at [Closest].
package suggest

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// longestWord bounds the quadratic comparison; nothing that is suggested is longer.
const longestWord = 200

// Closest returns the candidate that word most resembles, or "" when none is near.
// Letter case is ignored, and the earlier candidate wins a tie.
func Closest(word string, candidates []string) string {
	if word == "" || len(word) > longestWord {
		return ""
	}
	word = strings.ToLower(word)
	best, bestDistance := "", 0
	for _, candidate := range candidates {
		lower := strings.ToLower(candidate)
		distance := levenshtein.ComputeDistance(word, lower)
		near := distance <= max(1, len(lower)/3) || distance == 2 && swapped(word, lower) ||
			min(len(word), len(lower)) >= 3 && (strings.HasPrefix(lower, word) || strings.HasPrefix(word, lower))
		if near && (best == "" || distance < bestDistance) {
			best, bestDistance = candidate, distance
		}
	}
	return best
}

// Hint returns the end of an error message about word: the likely typo, or else all the choices.
func Hint(word string, candidates []string) string {
	if closest := Closest(word, candidates); closest != "" {
		return fmt.Sprintf("did you mean %q?", closest)
	}
	return "use one of " + strings.Join(candidates, ", ")
}

// swapped reports whether a is b with two neighbouring letters exchanged.
func swapped(a, b string) bool {
	if len(a) != len(b) {
		return false
	}
	for i := 0; i+1 < len(a); i++ {
		if a[i] != b[i] {
			return a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:]
		}
	}
	return false
}
