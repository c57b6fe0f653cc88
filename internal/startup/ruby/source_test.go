package ruby

import (
	"slices"
	"testing"
)

const script = `require "a" # first
begin
  require_relative 'b'
rescue LoadError
  require 'c'
end
begin
  require 'd'
rescue LoadError
  raise "no d"
end
module M
  require 'e' if x
  TEXT = <<~END
    require 'text'
  END
  def f
    require('f')
  end
end
`

func TestReadSource(t *testing.T) {
	want := []require{
		{Call: "require", Name: "a"}, {Call: "require_relative", Name: "b", Rescued: true}, {Call: "require", Name: "c", Tested: true},
		{Call: "require", Name: "d"}, {Call: "require", Name: "e", Tested: true}, {Call: "require", Name: "f", Tested: true, Later: true},
	}
	if got := readSource([]byte(script)).Requires; !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}

func FuzzReadSource(f *testing.F) {
	f.Add(script)
	f.Fuzz(func(_ *testing.T, text string) { readSource([]byte(text)) })
}
