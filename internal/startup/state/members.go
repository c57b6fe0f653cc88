package state

import (
	"context"
	"io"
	"path"
	"strings"

	"github.com/imgcheck/imgcheck/elfscan"
	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

// A Member is a library, or a link to one, inside an archive. It can be part of a [Summary].
type Member struct {
	Name  string
	Size  int64  `json:",omitempty"`
	Facts []byte `json:",omitempty"` // an encoded [elfscan.Object]
	Link  string `json:",omitempty"`
}

// ScanMember reads an ELF file that lies in an archive.
func ScanMember(ctx context.Context, name string, content io.Reader, size int64) (Member, error) {
	const memory = 16 << 20
	object, err := elfscan.Scan(ctx, content, size, elfscan.Options{MemoryLimit: memory})
	if err != nil {
		return Member{}, err
	}
	encoded, err := object.MarshalBinary()
	return Member{Name: name, Size: size, Facts: encoded}, err
}

// IsUnpacked tells whether a file is one that [Container.Unpack] made. An archive holds builds that nothing is meant to load.
func IsUnpacked(file *facts.File) bool { return strings.Contains(file.Path, "!/") }

// Unpack puts members below "ARCHIVE!", for the processes that start from now on, as a program puts them in a temporary folder.
func (k *Container) Unpack(archive *facts.File, members []Member) {
	if len(members) == 0 || k.System.Tree.IsDir(archive.Path+"!") {
		return
	}
	k.Change(func(system *ldso.System) {
		for _, member := range members {
			content := facts.Content{Link: member.Link, Size: member.Size}
			if object := new(elfscan.Object); object.UnmarshalBinary(member.Facts) == nil {
				content.ELF = object
			}
			file := facts.NewFile(archive.Path+"!"+path.Clean("/"+member.Name), 0o755, content)
			file.Layer = archive.Layer
			system.Tree.Add(file)
			k.Spend(ChangeCost)
		}
	})
}
