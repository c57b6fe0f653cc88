package pkgdb

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"strings"
)

// parseMetadata reads the header of METADATA or PKG-INFO.
func parseMetadata(data []byte) ([]Record, error) {
	var r Record
	for line := range lines(data) {
		if line == "" {
			break // the description follows
		}
		key, value, _ := strings.Cut(line, ":")
		value = strings.TrimSpace(value)
		switch strings.ToLower(key) {
		case "name":
			r.Name = value
		case "version":
			r.Version = value
		case "requires-dist":
			r.Requires = append(r.Requires, withoutURL(value))
		}
	}
	if r.Name == "" {
		return nil, nil
	}
	return []Record{r}, nil
}

// withoutURL cuts the address, which may hold a password, out of "name @ URL ; marker".
func withoutURL(requirement string) string {
	name, url, found := strings.Cut(requirement, "@")
	if !found {
		return requirement
	}
	if _, marker, found := strings.Cut(url, " ;"); found {
		return strings.TrimSpace(name) + ";" + marker
	}
	return strings.TrimSpace(name)
}

// parseRecord reads a wheel's RECORD: path, hash and size.
func parseRecord(data []byte) ([]Record, error) {
	rows := csv.NewReader(bytes.NewReader(data))
	rows.FieldsPerRecord, rows.LazyQuotes, rows.ReuseRecord = -1, true, true
	var r Record
	for {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return []Record{r}, nil
		}
		if err != nil {
			return nil, err
		}
		size, err := strconv.ParseInt(row[len(row)-1], 10, 64)
		if err != nil || len(row) < 3 {
			size = UnknownSize
		}
		r.addFile(row[0], size)
	}
}

// parseEggRequires reads what requires.txt asks for without any extra or condition.
func parseEggRequires(data []byte) ([]Record, error) {
	var r Record
	for line := range lines(data) {
		if strings.HasPrefix(line, "[") {
			break
		}
		if line != "" {
			r.Requires = append(r.Requires, withoutURL(line))
		}
	}
	return []Record{r}, nil
}

func parseTopLevel(data []byte) ([]Record, error) {
	var r Record
	for name := range lines(data) {
		if name != "" && !strings.ContainsAny(name, "/.- ") {
			r.TopLevel = append(r.TopLevel, name)
		}
	}
	return []Record{r}, nil
}

func parseInstaller(data []byte) ([]Record, error) {
	var r Record
	for word := range strings.FieldsSeq(string(data)) {
		r.Installer = strings.ToLower(word)
		break // Poetry adds its version
	}
	return []Record{r}, nil
}

// parseDirectURL tells whether pip was given a local path (PEP 610). The address is not kept.
func parseDirectURL(data []byte) ([]Record, error) {
	var direct struct{ URL string }
	if err := json.Unmarshal(data, &direct); err != nil {
		return nil, err
	}
	// A manylinux wheel on disk is a release that was downloaded first, as for an offline build.
	portable := strings.HasSuffix(direct.URL, ".whl") && (strings.Contains(direct.URL, "manylinux") || strings.Contains(direct.URL, "musllinux"))
	return []Record{{Local: strings.HasPrefix(direct.URL, "file:") && !portable}}, nil
}
