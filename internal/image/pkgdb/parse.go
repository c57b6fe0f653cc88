package pkgdb

import (
	"bytes"
	"encoding/json"
	"errors"
	"iter"
	"strings"
)

// A Parser reduces a database file to records. It does not keep data.
type Parser func(data []byte) ([]Record, error)

var parsers = [...]Parser{
	dpkgStatus:        parseDpkgStatus,
	dpkgList:          parseFileList,
	distrolessStatus:  parseDpkgStatus,
	distrolessSums:    parseChecksums,
	apkInstalled:      parseAPK,
	condaMeta:         parseConda,
	pythonMetadata:    parseMetadata,
	pythonEggFile:     parseMetadata,
	pythonRecord:      parseRecord,
	pythonEggFiles:    parseFileList,
	pythonEggRequires: parseEggRequires,
	pythonTopLevel:    parseTopLevel,
	pythonInstaller:   parseInstaller,
	pythonDirectURL:   parseDirectURL,
}

// ParserFor returns the parser of the file with this absolute path, or nil if
// it is no database, and the size past which the file should not be read.
func ParserFor(name string) (parse Parser, limit int64) {
	f := formatOf(name)
	if f == rpmDatabase {
		return parseRPM, 192 << 20
	}
	if parsers[f] == nil {
		return nil, 0
	}
	return func(data []byte) ([]Record, error) {
		// Each item takes far more memory once parsed than the two bytes it may take here.
		if bytes.Count(data, []byte("\n")) > maxItems || bytes.Count(data, []byte(",")) > 2*maxItems {
			return nil, errors.New("it lists too much")
		}
		return parsers[f](data)
	}, 64 << 20
}

const maxItems = 500_000

// lines yields each line without its ending.
func lines(data []byte) iter.Seq[string] {
	return func(yield func(string) bool) {
		for line := range strings.Lines(string(data)) {
			if !yield(strings.TrimRight(line, "\r\n")) {
				return
			}
		}
	}
}

// addFile leaves out bytecode, which is a third of a Python installation and is never asked about.
func (r *Record) addFile(name string, size int64) {
	if name != "" && !strings.HasSuffix(name, ".pyc") {
		r.Files = append(r.Files, Entry{name, max(size, UnknownSize)})
	}
}

func parseFileList(data []byte) ([]Record, error) {
	var r Record
	for line := range lines(data) {
		r.addFile(line, UnknownSize)
	}
	return []Record{r}, nil
}

// parseChecksums reads md5sum's output, the only list of files in a distroless image.
func parseChecksums(data []byte) ([]Record, error) {
	var r Record
	for line := range lines(data) {
		if _, name, ok := strings.Cut(line, " "); ok {
			r.addFile(strings.TrimLeft(name, " *"), UnknownSize)
		}
	}
	return []Record{r}, nil
}

func parseDpkgStatus(data []byte) ([]Record, error) {
	var records []Record
	var r Record
	removed := false
	flush := func() {
		if r.Name != "" && !removed {
			records = append(records, r)
		}
		r, removed = Record{}, false
	}
	for line := range lines(data) {
		key, value, _ := strings.Cut(line, ":")
		value = strings.TrimSpace(value)
		switch key {
		case "":
			flush()
		case "Package":
			r.Name = value
		case "Version":
			r.Version = value
		case "Architecture":
			r.Arch = value
		case "Status":
			removed = strings.HasSuffix(value, " config-files") || strings.HasSuffix(value, " not-installed")
		}
	}
	flush()
	return records, nil
}

func parseAPK(data []byte) ([]Record, error) {
	var records []Record
	var r Record
	var dir string
	budget := 1<<20 + 4*len(data) // for the folder's name, which each of its files repeats
	flush := func() {
		if r.Name != "" {
			records = append(records, r)
		}
		r, dir = Record{}, ""
	}
	for line := range lines(data) {
		switch key, value, _ := strings.Cut(line, ":"); key {
		case "":
			flush()
		case "P":
			r.Name = value
		case "V":
			r.Version = value
		case "A":
			r.Arch = value
		case "F":
			dir = "/" + value
		case "R":
			budget -= len(dir)
			if budget < 0 {
				return nil, errDamaged
			}
			r.addFile(dir+"/"+value, UnknownSize)
		}
	}
	flush()
	return records, nil
}

func parseConda(data []byte) ([]Record, error) {
	var meta struct {
		Name, Version  string
		Depends, Files []string
		PathsData      struct {
			Paths []struct {
				Path        string `json:"_path"`
				Size        int64  `json:"size_in_bytes"`
				Placeholder string `json:"prefix_placeholder"`
			}
		} `json:"paths_data"`
	}
	if err := json.Unmarshal(data, &meta); err != nil {
		return nil, err
	}
	if meta.Name == "" {
		return nil, nil
	}
	sizes := make(map[string]int64, len(meta.PathsData.Paths))
	for _, p := range meta.PathsData.Paths {
		if p.Placeholder == "" { // else the size is that before the prefix was filled in
			sizes[p.Path] = p.Size
		}
	}
	r := Record{Name: meta.Name, Version: meta.Version, Requires: meta.Depends}
	for _, name := range meta.Files {
		size := sizes[name]
		if size == 0 {
			size = UnknownSize
		}
		r.addFile(name, size)
	}
	return []Record{r}, nil
}
