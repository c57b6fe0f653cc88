package rlang

import (
	"slices"
	"testing"
)

const script = `library(a) # library(comment)
suppressMessages({library("b")})
if (x)
  library(c)
d::f("library(text)", e::g())
f <- function() { library(f) }
tryCatch(library(g), error = h)
library(name, character.only = TRUE)
source("h.R")
`

func TestReadSource(t *testing.T) {
	want := []use{
		{"library", "a", false}, {"library", "b", false}, {"library", "c", true}, {"loadNamespace", "d", false}, {"loadNamespace", "e", true},
		{"library", "f", true}, {"library", "g", true}, {"source", "h.R", false},
	}
	if got := readSource([]byte(script)).Uses; !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func FuzzReadSource(f *testing.F) {
	f.Add(script)
	f.Fuzz(func(_ *testing.T, text string) { readSource([]byte(text)) })
}
