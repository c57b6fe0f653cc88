package analysis

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

var (
	stringType = regexp.MustCompile(`std::(__cxx11::)?basic_string<char, std::char_traits<char>, std::allocator<char> ?>`)
	abiMarks   = strings.NewReplacer("__cxx11::", "", "[abi:cxx11]", "", " >", ">")
	// mangledScope matches the start of a C++ name, up to its first length-prefixed part.
	mangledScope = regexp.MustCompile(`^_Z(T[VIS])?N?[rVK]*`)
)

// Demangled returns a C++ symbol as its author wrote it, and any other as it is.
func Demangled(symbol string) string {
	const maxLengthPower = 10
	return stringType.ReplaceAllString(demangle.Filter(symbol, demangle.MaxLength(maxLengthPower)), "std::${1}string")
}

// maxSignature is about one line. The finding's subject has the whole mangled name.
const maxSignature = 140

// Abridged leaves out the parameters of a long signature.
func Abridged(signature string) string {
	if open := strings.IndexByte(signature, '('); len(signature) > maxSignature && open > 0 {
		return signature[:open] + "(…)"
	}
	return signature
}

// Difference shows a function that has other parameters than the wanted one: whole, or from the first that differs.
func Difference(wanted, found string) string {
	a, b := strings.Split(Demangled(wanted), ", "), strings.Split(Demangled(found), ", ")
	if whole := strings.Join(b, ", "); len(whole) <= maxSignature {
		return whole + " instead"
	}
	same := 0
	for same < min(len(a), len(b))-1 && a[same] == b[same] {
		same++
	}
	return "one with " + strings.TrimSuffix(b[same], ")") + " in place of " + strings.TrimSuffix(a[same], ")")
}

// DiffersOnlyInABI tells whether two symbols are one function under the two C++ ABIs.
func DiffersOnlyInABI(a, b string) bool {
	return CxxABIOf(a) != CxxABIOf(b) && abiMarks.Replace(Demangled(a)) == abiMarks.Replace(Demangled(b))
}

// CxxABIOf returns the value of _GLIBCXX_USE_CXX11_ABI under which a symbol was made.
func CxxABIOf(symbol string) int {
	if strings.Contains(symbol, "cxx11") {
		return 1
	}
	return 0
}

// namePrefixes returns ever longer starts of a mangled name: its namespace, its class, the function without parameters.
func namePrefixes(symbol string) []string {
	var prefixes []string
	for at := len(mangledScope.FindString(symbol)); at > 0; {
		digits := len(symbol[at:]) - len(strings.TrimLeft(symbol[at:], "0123456789"))
		length, err := strconv.Atoi(symbol[at : at+digits])
		if err != nil || length > len(symbol)-at-digits {
			break
		}
		at += digits + length
		prefixes = append(prefixes, symbol[:at])
		if !strings.HasPrefix(symbol, "_ZN") {
			break // what follows a plain function's name are its parameters
		}
	}
	return prefixes
}

// NearestSymbol finds the same C++ function with other parameters, and best the one that differs only in the C++11 ABI.
func NearestSymbol(symbol string, scope []*ldso.Object) (twin string, in *ldso.Object) {
	prefixes := namePrefixes(symbol)
	if len(prefixes) == 0 {
		return "", nil
	}
	function := abiMarks.Replace(demangle.Filter(symbol, demangle.NoParams))
	for _, object := range scope {
		for export := range object.ELF.ExportsWithPrefix(prefixes[len(prefixes)-1]) {
			if DiffersOnlyInABI(symbol, export.Name) {
				return export.Name, object
			}
			if in == nil && export.Name != symbol && abiMarks.Replace(demangle.Filter(export.Name, demangle.NoParams)) == function {
				twin, in = export.Name, object
			}
		}
	}
	return twin, in
}

// LikelyHome returns the library that defines the symbols most like this one: the same C++ scope, or the same start.
func LikelyHome(symbol string, scope []*ldso.Object) *ldso.Object {
	const shortestStart = 5
	prefixes := namePrefixes(symbol)
	if len(prefixes) == 0 {
		for length := shortestStart; length <= min(len(symbol), 40); length++ {
			prefixes = append(prefixes, symbol[:length])
		}
	}
	for i := len(prefixes) - 1; i >= 0; i-- {
		for _, object := range scope {
			for range object.ELF.ExportsWithPrefix(prefixes[i]) {
				return object
			}
		}
	}
	return nil
}
