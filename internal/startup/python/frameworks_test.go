package python

import "testing"

func TestFrameworksTable(t *testing.T) {
	for _, framework := range frameworks().Frameworks {
		if framework.Name == "" || framework.Source == "" {
			t.Errorf("%s lacks a name or a source", framework.Module)
		}
		for i, s := range framework.Steps {
			knownMoment := s.When == beforeImport || s.When == afterImport || s.When == firstUse || s.When == onCall && s.Call != ""
			knownFailure := s.Failure == raises || s.Failure == logged || s.Failure == ignored || s.Failure == fallsBackCPU
			if !knownMoment || !knownFailure || len(s.Open)+len(s.Components) == 0 || len(s.Components) > 0 != (len(s.Callers) > 0) {
				t.Errorf("%s, step %d is not sound: %+v", framework.Module, i+1, s)
			}
		}
	}
}
