package nvidia

import (
	"bytes"

	"github.com/imgcheck/imgcheck/internal/base/version"
)

// An Engine is what the start of a serialized TensorRT engine tells. NVIDIA
// does not document the format, so none of it is certain.
type Engine struct {
	Version version.Version // of the TensorRT that built it; zero if the header does not say
	older   bool            // it has the magic that TensorRT wrote up to 8.5
}

// ParseEngine reads the first bytes of a file.
func ParseEngine(head []byte) (Engine, bool) {
	if bytes.HasPrefix(head, []byte("ptrt")) {
		return Engine{older: true}, true
	}
	if !bytes.HasPrefix(head, []byte("ftrt")) {
		return Engine{}, false
	}
	hasVersion := len(head) >= 28 && head[24] >= 8 && head[24] <= 30 && head[25] <= 50 && head[26] <= 50
	if !hasVersion {
		return Engine{}, true
	}
	return Engine{Version: version.New(int(head[24]), int(head[25]), int(head[26]), int(head[27]))}, true
}

// Builder names the TensorRT that built the engine.
func (e Engine) Builder() string {
	switch {
	case !e.Version.IsZero():
		return "TensorRT " + e.Version.String()
	case e.older:
		return "TensorRT 8.5 or older"
	}
	return "TensorRT 8.6 or newer"
}

// Suits reports whether a TensorRT release may read the engine, and whether the
// header says enough to tell. TensorRT 8.5.3 has only the older magic; 8.6 is
// not known to have dropped it, and gets the benefit of the doubt.
func (e Engine) Suits(tensorRT version.Version) (suits, known bool) {
	switch {
	case !e.Version.IsZero():
		return !e.Version.Truncate(3).Differs(tensorRT), !tensorRT.IsZero()
	case e.older && tensorRT.Major() >= 9, !e.older && tensorRT.Before(version.New(8, 6)):
		return false, true
	}
	return true, false
}
