package graph

import "cmp"

// Severity says how sure it is that a fault stops the image. Lower is graver.
type Severity uint8

// The severities.
const (
	Error   Severity = iota // it fails on a path that the image is known to take
	Warning                 // it fails if used, and use is plausible
	Note                    // nothing is seen to reach it
)

// A Mismatch is proof that a file was built for something other than what the image has.
type Mismatch uint8

// The kinds of proof.
const (
	NoMismatch   Mismatch = iota
	OtherSoname           // it needs another version of a library that is there
	OtherSymbols          // a library that it gets lacks a symbol or a version
)

// A Fault is what a rule knows of a failure, apart from the path to it.
type Fault struct {
	Worst             Severity // what it deserves on a known path
	Mismatch          Mismatch
	CuredBySearchPath bool // LD_LIBRARY_PATH, ldconfig or a link could remove it
	InSomeVariants    bool // it is absent in another of the environments that a script may set up
}

// Severity says what a fault at the site deserves. If that is less than the path's reach would give, it says why.
func (s Site) Severity(fault Fault) (severity Severity, why string) {
	reach := s.Reach()
	if s.provesUse(fault.Mismatch) {
		reach = Known
	}
	change := s.Edge.Start().Change
	cure := change.Install
	if started := s.Process == nil || s.Process.Process != nil; started && fault.CuredBySearchPath {
		cure = cmp.Or(cure, change.Search)
	}
	switch {
	case reach == Unreached:
		return Note, ""
	case reach != Known || fault.Worst != Error:
		return max(fault.Worst, Warning), ""
	case cure != "":
		return Warning, cure + " could not be followed and may cure it"
	case fault.InSomeVariants:
		return Warning, "whether it does depends on a test in the start-up script that could not be evaluated"
	}
	return Error, ""
}

// provesUse tells whether a mismatch counts although no known path leads to it. Programs load their own extensions
// by computed names, and a try around GPU code or a framework's extension only delays the failure.
func (s Site) provesUse(mismatch Mismatch) bool {
	switch mismatch {
	case OtherSoname:
		return s.Load.Custom && s.Load.Edge.OnFailure != Caught && s.Reach() == Deferred
	case OtherSymbols:
		return (s.Load.Custom && s.Load.Edge.OnFailure != Caught || s.Load.InUse) && s.Load.LibrariesResolve()
	}
	return false
}
