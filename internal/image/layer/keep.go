package layer

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/elfscan"
	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/image/pkgdb"
	"github.com/imgcheck/imgcheck/internal/image/pyast"
)

// This file decides what is kept of a file that is not ELF. Images hold secrets,
// and packs are cached, so the answer is nothing unless a later step can use it.

// Sizes past which a file is not read.
const (
	maxConfig  = 256 << 10
	maxScript  = 1 << 20  // larger ones are installers with an archive attached
	maxArchive = 64 << 20 // of Python modules
	maxLDCache = 16 << 20
)

// A reducer turns the whole of a file, of at most limit bytes, into facts. It may not keep data.
type reducer struct {
	limit  int64
	reduce func(data []byte, c *facts.Content) error
	// vital says that a file that cannot be reduced must be reported. For the
	// others, the step that asks about the file reports it.
	vital bool
}

// A Keeper knows which files' text to keep.
type Keeper struct {
	// Version names all that decides a pack's content, beside the layer's bytes.
	Version  string
	texts    []keptText
	reducers []*facts.Reducer
}

type keptText struct {
	patterns []string
	lines    *regexp.Regexp // nil for all
}

// systemFiles are read by the loader, the container runtime and the inventory.
var systemFiles = facts.Keep{Patterns: []string{
	"ld.so.conf", "ld.so.conf.d/*", "ld.so.preload", "ld-musl-*.path", "os-release", "debian_version", "alpine-release",
}}

// NewKeeper returns a Keeper of the system's files and of the given ones. A file keeps the lines that any of them wants.
func NewKeeper(keep []facts.Keep) *Keeper {
	sum := sha256.Sum256(identify(keep))
	k := &Keeper{Version: fmt.Sprintf("v%d.%d.%d.%d.%x", formatVersion, elfscan.Version, pyast.Version, pkgdb.Version, sum[:4])}
	for _, one := range append([]facts.Keep{systemFiles}, keep...) {
		switch {
		case one.Reducer != nil:
			k.reducers = append(k.reducers, one.Reducer)
		case one.Lines != "":
			k.texts = append(k.texts, keptText{one.Patterns, regexp.MustCompile(one.Lines)})
		default:
			k.texts = append(k.texts, keptText{patterns: one.Patterns})
		}
	}
	return k
}

func identify(keep []facts.Keep) (text []byte) {
	for _, one := range keep {
		text = fmt.Appendf(text, "%q %q", one.Patterns, one.Lines)
		if one.Reducer != nil {
			text = fmt.Appendf(text, "%q %d", one.Reducer.Name, one.Reducer.Limit)
		}
	}
	return text
}

// reducerFor returns a reducer with a zero limit for a file that need not be read.
func (k *Keeper) reducerFor(name string, head []byte) reducer {
	dir, base := path.Split(name)
	ext := path.Ext(base)
	if parse, limit := pkgdb.ParserFor(name); parse != nil {
		return reducer{limit: limit, vital: true, reduce: func(data []byte, c *facts.Content) (err error) {
			c.Records, err = parse(data)
			return err
		}}
	}
	switch {
	case isPythonArchive(ext, head):
		return python(maxArchive, pyast.SummarizeArchive)
	case pyast.SummarizerFor(name) != nil:
		return python(pyast.MaxFileSize, pyast.SummarizerFor(name))
	case isPythonScript(head):
		return python(pyast.MaxFileSize, pyast.Summarize)
	case isPythonBehindShell(head):
		return reducer{limit: maxScript, reduce: func(data []byte, c *facts.Content) error {
			c.Text, c.Python = bytes.Clone(data), pyast.Summarize(data)
			return nil
		}}
	case isScript(head):
		if ext != ".sh" && otherLanguage.Match(firstLine(head)) {
			return reducer{}
		}
		return text(maxScript, bytes.Clone)
	case base == "ld.so.cache":
		return text(maxLDCache, bytes.Clone)
	case base == "passwd" && strings.HasSuffix(dir, "/etc/"), base == "group" && strings.HasSuffix(dir, "/etc/"):
		return text(maxScript, func(data []byte) []byte { return passwordField.ReplaceAll(data, []byte("$1:x:")) })
	}
	return k.textReducer(name)
}

func (k *Keeper) textReducer(name string) reducer {
	var lines []*regexp.Regexp
	for _, kept := range k.texts {
		switch {
		case !slices.ContainsFunc(kept.patterns, func(pattern string) bool { return endMatches(pattern, name) }):
		case kept.lines == nil:
			return text(maxScript, ifText)
		default:
			lines = append(lines, kept.lines)
		}
	}
	isConf := strings.HasSuffix(name, ".conf") // a link in ld.so.conf.d may lead anywhere
	if lines == nil && !isConf {
		return reducer{}
	}
	return text(maxConfig, func(data []byte) []byte {
		if folders := ifFolderList(data); isConf && (folders != nil || lines == nil) {
			return folders
		}
		return linesMatching(lines, data)
	})
}

// endMatches compares a pattern with as many of a path's last elements as it has.
func endMatches(pattern, name string) bool {
	start := len(name)
	for range 1 + strings.Count(pattern, "/") {
		start = max(strings.LastIndexByte(name[:start], '/'), 0)
	}
	matches, _ := path.Match(pattern, name[start+1:])
	return matches
}

var (
	otherLanguage = regexp.MustCompile(`[/ ](perl|node|ruby|php|lua|tclsh|wish|[gm]?awk|sed|make|Rscript)[\d.]*(\s|$)`)
	passwordField = regexp.MustCompile(`(?m)^([^:\n]*):[^:\n]*:`)
)

// text keeps what filter makes of a file, unless that is nil.
func text(limit int64, filter func([]byte) []byte) reducer {
	return reducer{limit: limit, reduce: func(data []byte, c *facts.Content) error {
		c.Text = filter(data)
		return nil
	}}
}

// python keeps what summarize makes of a file, unless that is nil.
func python(limit int64, summarize func([]byte) []byte) reducer {
	return reducer{limit: limit, reduce: func(data []byte, c *facts.Content) error {
		c.Python = summarize(data)
		return nil
	}}
}

func linesMatching(patterns []*regexp.Regexp, data []byte) []byte {
	kept := []byte{}
	for line := range bytes.Lines(data) {
		if slices.ContainsFunc(patterns, func(pattern *regexp.Regexp) bool { return pattern.Match(line) }) {
			kept = append(kept, line...)
		}
	}
	return kept
}

func ifText(data []byte) []byte {
	if bytes.IndexByte(data, 0) >= 0 {
		return nil
	}
	return bytes.Clone(data)
}

func ifFolderList(data []byte) []byte {
	var kept []byte
	for line := range bytes.Lines(data) {
		line, _, _ = bytes.Cut(line, []byte("#"))
		if line = bytes.TrimSpace(line); len(line) == 0 {
			continue
		}
		if line[0] != '/' || bytes.ContainsAny(line, " \t=") {
			return nil
		}
		kept = append(append(kept, line...), '\n')
	}
	return kept
}

// isScript also accepts a byte order mark. The kernel does not, and a finding will say so.
func isScript(head []byte) bool {
	return bytes.HasPrefix(bytes.TrimPrefix(head, []byte("\xef\xbb\xbf")), []byte("#!"))
}

func firstLine(head []byte) []byte {
	line, _, _ := bytes.Cut(head, []byte("\n"))
	return line
}

func isPythonScript(head []byte) bool {
	if !isScript(head) {
		return false
	}
	line := firstLine(head)
	return slices.ContainsFunc(bytes.Fields(line), func(word []byte) bool {
		program := path.Base(string(word))
		return strings.HasPrefix(program, "python") || strings.HasPrefix(program, "pypy") || program == "platform-python" || program == "uv"
	})
}

// isPythonArchive recognises a zip file that Python can import from, or run.
func isPythonArchive(ext string, head []byte) bool {
	const zipMagic = "PK\x03\x04"
	if isPythonScript(head) {
		_, rest, _ := bytes.Cut(head, []byte("\n"))
		return bytes.HasPrefix(rest, []byte(zipMagic))
	}
	return (ext == ".zip" || ext == ".egg" || ext == ".pyz" || ext == ".whl") && bytes.HasPrefix(head, []byte(zipMagic))
}

// isPythonBehindShell recognises the launcher that pip and uv write when the
// interpreter's path is too long for a #! line. It is both shell and Python.
func isPythonBehindShell(head []byte) bool {
	return bytes.HasPrefix(head, []byte("#!/bin/sh\n'''exec'"))
}

// keptHead returns as much of a file's start as a later step can use, or nil.
func keptHead(e *entry, head []byte) []byte {
	dir, base := path.Split(e.path)
	executable := e.mode&0o111 != 0
	switch {
	case isScript(head):
		head = head[:min(len(head), len(firstLine(head))+1)]
	case strings.HasSuffix(base, ".so") || strings.HasSuffix(base, ".node") || strings.Contains(base, ".so."),
		executable && (strings.HasSuffix(dir, "bin/") || strings.Contains(dir, "/libexec/")),
		bytes.HasPrefix(head, []byte("version https://git-lfs")):
	case isEngine(base, head):
	case executable:
		// A copy from Windows makes every file executable, keys included. This tells the format.
		head = head[:min(len(head), 8)]
	default:
		return nil
	}
	return bytes.Clone(head)
}

// isEngine recognises a serialized TensorRT engine, by its magic or its name.
func isEngine(base string, head []byte) bool {
	switch path.Ext(base) {
	case ".engine", ".plan", ".trt":
		return true
	}
	return bytes.HasPrefix(head, []byte("ptrt")) || bytes.HasPrefix(head, []byte("ftrt"))
}

// enginePreamble returns the length of the JSON that Ultralytics puts before an engine, or 0.
func enginePreamble(e *entry, head []byte) int64 {
	if len(head) < 5 || head[4] != '{' || path.Ext(e.path) != ".engine" {
		return 0
	}
	if length := 4 + int64(binary.LittleEndian.Uint32(head)); length < e.size {
		return length
	}
	return 0
}
