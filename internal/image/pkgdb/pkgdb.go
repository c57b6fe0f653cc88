// Package pkgdb reads the databases of dpkg, rpm, apk, conda and Python's installers.
//
// It works in two steps, because one package's files may lie in several layers.
// [ParserFor] reduces each database file to [Record] values as its layer streams
// by; [Assemble] joins the records of the files that are left in the merged image.
package pkgdb

import "github.com/imgcheck/imgcheck/internal/base/wire"

// Version changes whenever a parser's result does. It is part of the cache key.
const Version = 1

// The package managers.
const (
	Dpkg   = "dpkg"
	RPM    = "rpm"
	APK    = "apk"
	Conda  = "conda"
	Python = "python"
)

// Record is what one database file says about one package. Most say only a part.
type Record struct {
	Name, Version, Arch string
	Installer           string
	Local               bool
	Requires, TopLevel  []string
	Files               []Entry
}

// Weight counts the records and the members of their lists: the measure of their memory, and of the work they make.
func Weight(records []Record) int {
	const recordWeight = 8
	weight := recordWeight * len(records)
	for i := range records {
		weight += len(records[i].Files) + len(records[i].Requires) + len(records[i].TopLevel)
	}
	return weight
}

// Entry is a path that a package installed.
type Entry struct {
	Path string // absolute, or relative to Installed.Base
	Size int64
}

// UnknownSize is the size of an entry whose database records none.
const UnknownSize = -1

// Source is a database file of the merged image.
type Source struct {
	Path    string
	Layer   int
	Records []Record
}

// Installed is all that is known of one package.
type Installed struct {
	Record
	Manager  string
	Metadata string // the file or folder that records it
	Dir      string // site-packages, or the conda prefix
	Base     string // where relative entries start
	// Trees are files and whole folders that belong to a package with no list of files.
	Trees []string
	Layer int // of the list of files
}

// Encode returns records in the form that the layer cache stores.
func Encode(records []Record) []byte {
	var b wire.Buffer
	b.Len(len(records))
	for _, r := range records {
		b.Text(r.Name)
		b.Text(r.Version)
		b.Text(r.Arch)
		b.Text(r.Installer)
		b.Bool(r.Local)
		b.Texts(r.Requires)
		b.Texts(r.TopLevel)
		b.Len(len(r.Files))
		for _, f := range r.Files {
			b.Text(f.Path)
			b.Int(f.Size)
		}
	}
	return b
}

// Decode undoes [Encode].
func Decode(data []byte) ([]Record, error) {
	in := wire.NewReader(data)
	records := make([]Record, in.Count(8))
	for i := range records {
		r := Record{
			Name: in.Text(), Version: in.Text(), Arch: in.Text(), Installer: in.Text(),
			Local: in.Bool(), Requires: in.Texts(), TopLevel: in.Texts(),
		}
		if n := in.Count(2); n > 0 {
			r.Files = make([]Entry, n)
		}
		for j := range r.Files {
			r.Files[j] = Entry{in.Text(), in.Int()}
		}
		records[i] = r
	}
	return records, in.Err()
}
