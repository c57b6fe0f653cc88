package pyast

import (
	"strings"
	"unicode/utf8"
)

// Images hold secrets and summaries are cached, so the text of a string is kept only by its shape.
const (
	maxShort = 200  // names, paths, templates and command lines
	maxLong  = 2048 // raw strings, lists of names and the arguments of calls
)

// A usage is what the code around a string tells about it.
type usage uint8

const (
	argument usage = 1 << iota // of a call
	split                      // into words
	secret                     // it goes to a name like password
)

// screen returns what may be kept of a string.
func screen(text string, raw bool, at usage) (kept string, ok bool) {
	if len(text) > maxLong || at&secret != 0 && !namesSomethingElse(text) || holdsKey(text) {
		return "", false
	}
	if len(text) <= maxShort && isDottedName(text) {
		return text, true
	}
	isBinary := len(text) > 16 && !utf8.ValidString(text)
	if isBinary || strings.Contains(text, unreadable) || strings.Contains(text, "-----BEGIN") {
		return "", false
	}
	text, ok = withoutUser(text)
	if !ok || setsSecret(text) {
		return "", false
	}
	words := countWords(text)
	long := len(text) > maxShort || strings.Contains(strings.TrimSpace(text), "\n")
	switch {
	case words.isListOfNames(at):
		return text, true
	case raw:
		return text, words.common < 4 || strings.Contains(text, "(?")
	case long && at&argument == 0:
		return "", false
	case long:
		return text, words.isCommand() || words.plain <= 3 && words.all > 1
	}
	return text, words.plain <= 3 || words.isCommand()
}

type wordCounts struct {
	all         int
	plain       int // only letters, but for punctuation at the end
	common      int // words that hold a sentence together
	names       int
	compound    int // names that no sentence has
	options     int
	capitalized bool // the first word
}

func countWords(text string) (w wordCounts) {
	for word := range strings.FieldsSeq(text) {
		if w.all == 0 {
			w.capitalized = len(word) > 1 && isUpper(word[0]) && isLower(word[1])
		}
		w.all++
		bare := strings.TrimRight(word, ".,:;!?")
		plain := bare != "" && all(bare, func(c byte) bool { return isLetter(c) || c >= 0x80 })
		if plain {
			w.plain++
			if isCommonWord(bare) {
				w.common++
			}
		}
		if name := strings.TrimSuffix(word, ","); isDottedName(name) && !strings.HasSuffix(name, ".") {
			w.names++
			if !plain {
				w.compound++
			}
		}
		if option := strings.TrimLeft(word, "-"); option != word && option != "" && isLetter(option[0]) || word == "|" || word == "&&" {
			w.options++
		}
	}
	return w
}

func isCommonWord(word string) bool {
	switch word {
	case "the", "The", "an", "is", "are", "was", "be", "been", "to", "of", "in", "on", "for", "with", "by", "and", "or", "not", "no",
		"this", "This", "that", "it", "if", "has", "have", "must", "should", "can", "cannot", "will", "you", "your", "my", "from", "when", "only":
		return true
	}
	return false
}

func (w wordCounts) isListOfNames(at usage) bool {
	if w.names != w.all || w.all < 4 && at&split == 0 {
		return false
	}
	return at&split != 0 || w.common == 0 && (w.compound > 0 || at&argument != 0 && !w.capitalized)
}

func (w wordCounts) isCommand() bool {
	return !w.capitalized && (w.options > 0 && w.common <= 1 || w.common == 0 && w.plain < w.all && w.all <= 12)
}

func all(text string, is func(byte) bool) bool {
	for i := range len(text) {
		if !is(text[i]) {
			return false
		}
	}
	return true
}

// isDottedName also accepts relative names, and the empty string.
func isDottedName(text string) bool {
	for i := range len(text) {
		if c := text[i]; c >= 0x80 || !wordBytes[c] && c != '.' {
			return false
		}
	}
	return text == "" || !isDigit(text[0])
}

// isVariableName reports whether text is spelled as environment variables are.
func isVariableName(text string) bool {
	return text != "" && !isDigit(text[0]) && all(text, func(c byte) bool { return isUpper(c) || isDigit(c) || c == '_' })
}

// namesSomethingElse reports whether a string that goes to a name like password is no password:
// it is empty, or names a variable, or a module as in Django's PASSWORD_HASHERS.
func namesSomethingElse(text string) bool {
	if isVariableName(text) {
		return strings.Contains(text, "_") || all(text, isUpper) && isSecretName(text)
	}
	first, _, dotted := strings.Cut(text, ".")
	return text == "" || dotted && isDottedName(text) && all(first, func(c byte) bool { return isLower(c) || c == '_' })
}

// isSecretName reports whether a variable, key or option is called something like password.
func isSecretName(name string) bool {
	if len(name) < 3 || len(name) > 64 {
		return false
	}
	var buffer [64]byte
	letters := buffer[:0]
	lastWord := 0
	for i := range len(name) {
		if c := name[i]; isLetter(c) {
			if i > 0 && (!isLetter(name[i-1]) || isUpper(c) && isLower(name[i-1])) {
				lastWord = len(letters)
			}
			letters = append(letters, c|0x20)
		}
	}
	switch string(letters[lastWord:]) {
	case "pass", "pwd", "pw", "auth", "authorization", "credential", "credentials", "salt":
		return true
	case "key", "keys":
		switch qualifier := string(letters[max(lastWord-3, 0):lastWord]); qualifier {
		case "api", "app", "ess", "ate", "ing", "ion", "nse", "ter", "uth": // access, private, signing, encryption, license, master, auth
			return true
		}
	}
	for i, c := range letters {
		if c != 'p' && c != 's' && c != 't' && c != 'a' {
			continue
		}
		rest := letters[i:]
		begins := func(word string) bool { return len(rest) >= len(word) && string(rest[:len(word)]) == word }
		if begins("passw") || begins("passphrase") || begins("secret") || begins("apikey") || string(rest) == "token" {
			return true
		}
	}
	return false
}

// setsSecret finds password=x, "token": "x" and --password x within a string. A placeholder is no value.
func setsSecret(text string) bool {
	start := 0
	for i := range len(text) {
		c := text[i]
		if wordBytes[c] || c == '-' {
			continue
		}
		name := text[start:i]
		start = i + 1
		if c != '=' && c != ':' && c != '"' && c != '\'' && c != ' ' || !isSecretName(name) && name != "Bearer" {
			continue
		}
		value := strings.TrimLeft(text[i:], `=:"' `)
		separator := text[i : len(text)-len(value)]
		isReference := separator == ":" && isDottedName(text[:i]) && isDottedName(value) // module:attribute
		assigns := strings.Trim(separator, " ") != "" && !isReference || name[0] == '-' || name == "Bearer"
		if assigns && value != "" && !strings.Contains("%{$(<[", value[:1]) {
			return true
		}
	}
	return false
}

// withoutUser replaces the user and password of each URL. It reports false where that would change a template's fields.
func withoutUser(text string) (string, bool) {
	if !strings.Contains(text, "@") {
		return text, true
	}
	parts := strings.Split(text, "://")
	for i, part := range parts {
		url := part
		if end := strings.IndexAny(part, " \t\n"); end >= 0 {
			url = part[:end]
		}
		end := strings.LastIndexByte(url, '@')
		if end < 0 {
			continue
		}
		user, password, hasPassword := strings.Cut(url[:end], ":")
		switch {
		case strings.Contains(user, "/"): // the @ is in the path
		case hasPassword && (password == "" || isPlaceholder(password)), !hasPassword && (i == 0 || isPlaceholder(user)):
		case i == 0 && user != "" && !strings.Contains(url[end:], ":"): // as in image:tag@digest or mailto:
		case i == 0, strings.Contains(url[:end], "{"), strings.Contains(url[:end], "%s"), strings.Contains(url[:end], "%("):
			return "", false
		default:
			parts[i] = "x:x" + part[end:]
		}
	}
	return strings.Join(parts, "://"), true
}

func isPlaceholder(text string) bool {
	enclosed := func(open, close string) bool { return strings.HasPrefix(text, open) && strings.HasSuffix(text, close) }
	return text == "%s" || enclosed("{", "}") || enclosed("${", "}") || enclosed("%(", ")s")
}

// holdsKey reports whether text holds a UUID, or a long run of letters and digits that spells no words.
func holdsKey(text string) bool {
	if len(text) < 16 {
		return false
	}
	start := 0
	for i := 0; i <= len(text); i++ {
		if i < len(text) && (isLetter(text[i]) || isDigit(text[i]) || text[i] == '+') {
			continue
		}
		run := text[start:i]
		endsUUID := len(run) == 12 && start >= 24 && text[start-1] == '-' && text[start-6] == '-' && text[start-11] == '-' && all(run, isHex)
		if endsUUID || len(run) >= 16 && looksRandom(run) {
			return true
		}
		start = i + 1
	}
	return false
}

// looksRandom cuts a run as one would Wav2Vec2ForCTC, and looks at how much of it can be pronounced.
func looksRandom(run string) bool {
	pieces, numbers, spelled, longest := 0, 0, 0, 0
	for at := 0; at < len(run); pieces++ {
		start := at
		at++
		same := isLower
		switch {
		case isDigit(run[start]):
			same = isDigit
			numbers++
		case isUpper(run[start]) && (at == len(run) || !isLower(run[at])):
			same = isUpper
		}
		for at < len(run) && same(run[at]) && (!isUpper(run[at]) || at+1 == len(run) || !isLower(run[at+1])) {
			at++
		}
		if piece := run[start:at]; len(piece) >= 3 && isLower(piece[1]) && strings.ContainsAny(piece, "aeiouyAEIOU") {
			spelled, longest = spelled+len(piece), max(longest, len(piece))
		}
	}
	isUppercaseKey := len(run) >= 20 && spelled == 0 && (numbers > 0 || strings.HasPrefix(run, "AKIA")) // as AWS's are
	isChoppy := pieces >= 6 && spelled*2 < len(run) || pieces*3 > len(run) && spelled*5 < len(run)*3
	isAcronymsAndAWord := len(run) <= 24 && numbers <= 2 && longest >= 6
	return all(run, isHex) || isUppercaseKey || numbers >= 4 || isChoppy && !isAcronymsAndAWord
}
