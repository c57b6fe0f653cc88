package elfscan

import (
	"bytes"
	"maps"
	"regexp"
	"slices"
	"strconv"
)

var libraryPath = regexp.MustCompile(`^/[\w+*./-]+\.so(\.\d+)*$`)

// libraryPathAt returns the string whose ".so" is at data[at:], if that is the absolute path of a shared object.
func libraryPathAt(data []byte, at int) []byte {
	start := at
	for start > 0 && at-start < maxLibraryNameBytes && isPrintable(data[start-1]) {
		start--
	}
	length := bytes.IndexByte(data[at:min(len(data), at+maxLibraryNameBytes)], 0)
	if length < 0 || data[start] != '/' || !libraryPath.Match(data[start:at+length]) {
		return nil
	}
	return data[start : at+length]
}

// readPluginFacts finds what Node asks of its add-ons, and what a GStreamer plugin may offer.
func (s *scanner) readPluginFacts(spans []span) error {
	if s.object.Defines("node_module_register") {
		return s.readNodeVersion(spans)
	}
	for export := range s.object.ExportsWithPrefix("gst_plugin_") {
		if gstDescription.MatchString(export.Name) {
			return s.readPluginWords(spans)
		}
	}
	return nil
}

var gstDescription = regexp.MustCompile(`^gst_plugin_\w+_get_desc$`)

func (s *scanner) readNodeVersion(spans []span) error {
	const symbol, longest = "node_register_module_v", len("9999\x00")
	return s.eachMatch(spans, symbol, func(data []byte, at int) {
		rest := data[at+len(symbol):]
		digits, _, _ := bytes.Cut(rest[:min(len(rest), longest)], []byte{0})
		if version, err := strconv.ParseUint(string(digits), 10, 16); err == nil {
			s.object.Constants = map[string]uint64{"NODE_MODULE_VERSION": version}
		}
	})
}

func (s *scanner) readPluginWords(spans []span) error {
	const shortest, longest, most = 3, 32, 1 << 14
	words, isRust := map[string]bool{}, false // Rust's strings do not end in NUL
	err := s.eachMatch(spans, "\x00", func(data []byte, end int) {
		start := end
		for start > 0 && end-start < longest && isElementByte(data[start-1]) {
			start--
		}
		if end-start >= shortest && len(words) < most {
			words[string(data[start:end])] = true
		}
	})
	if err != nil {
		return err
	}
	err = s.eachMatch(spans, "library/core/src/", func([]byte, int) { isRust = true })
	if !isRust && len(words) < most {
		s.object.PluginWords = slices.Sorted(maps.Keys(words))
	}
	return err
}

func isElementByte(b byte) bool {
	return 'a' <= b && b <= 'z' || '0' <= b && b <= '9' || b == '_' || b == '-'
}
