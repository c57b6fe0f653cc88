package pyast

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"io"
	"path"
)

// An archive's summary is this tag and then, each with its length, every member's path and summary.
const tagArchive = 'Z'

// MaxFileSize is the size past which a module is not read.
const MaxFileSize = 16 << 20

const (
	maxMembers   = 100_000
	maxUnpacked  = 256 << 20
	maxExpansion = 20 // of the whole archive; source shrinks to a quarter or so
)

// SummarizerFor returns the function that summarizes a file of this name, or nil if Python would not import it.
func SummarizerFor(name string) func([]byte) []byte {
	dir, base := path.Split(name)
	switch {
	case path.Ext(base) == ".py", base == "__init__.pyi": // packages that import lazily read their own stub
		return Summarize
	case path.Ext(base) == ".pyc" && path.Base(dir) != "__pycache__":
		return SummarizeBytecode
	}
	return nil
}

// SummarizeArchive summarizes the modules in a zip file, which may follow a #! line. It returns nil if it finds none.
// A member that is damaged or lies past a limit gets an Incomplete summary.
func SummarizeArchive(data []byte) []byte {
	const directoryEntry = "PK\x01\x02"
	if bytes.Count(data, []byte(directoryEntry)) > maxMembers {
		return nil
	}
	archive, _ := zip.NewReader(bytes.NewReader(data), int64(len(data))) // an odd path gives both an archive and an error
	if archive == nil {
		return nil
	}
	out := []byte{tagArchive}
	left := uint64(min(maxExpansion*len(data), maxUnpacked))
	for _, member := range archive.File {
		summarize := SummarizerFor(member.Name)
		if summarize == nil {
			continue
		}
		summary := []byte{tagIncomplete}
		if size := member.UncompressedSize64; size <= min(left, MaxFileSize) && member.CompressedSize64 <= left {
			left -= max(size, member.CompressedSize64) // members can overlap, so both count
			if content, err := readMember(member); err == nil {
				summary = summarize(content)
			}
		}
		if summary == nil {
			continue
		}
		out = append(binary.AppendUvarint(out, uint64(len(member.Name))), member.Name...)
		out = append(binary.AppendUvarint(out, uint64(len(summary))), summary...)
	}
	if len(out) == 1 {
		return nil
	}
	return out
}

// readMember fails for a member that is longer than it says.
func readMember(member *zip.File) ([]byte, error) {
	r, err := member.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(r)
}

// Archive returns the summaries of an archive's members by their paths, or nil for the summary of a plain module.
func Archive(summary []byte) map[string][]byte {
	d := decoder{data: summary}
	if d.byte() != tagArchive {
		return nil
	}
	members := map[string][]byte{}
	for d.at < len(summary) {
		if name, member := d.bytes(d.count()), d.bytes(d.count()); !d.damaged {
			members[string(name)] = member
		}
	}
	return members
}
