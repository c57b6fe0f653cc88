package pkgdb

import "github.com/imgcheck/imgcheck/internal/base/wire"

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
