package facts

import (
	"context"
	"io"
)

// A Keep names files whose content a later step reads. Images hold secrets and facts are cached, so nothing else is kept.
type Keep struct {
	Patterns []string // of [path.Match], each for as many of a path's last elements as it has: "*.sh", "etc/profile.d/*"
	Lines    string   // a regular expression that picks the lines to keep; "" for all
	Reducer  *Reducer // in place of both
}

// A Reducer keeps a summary of the files that are of no use as text, or too private. The first that takes a file has it.
type Reducer struct {
	// Name ends in a version, such as "jar 1", which must change with what it makes of the same file. It is part of the cache's key.
	Name  string
	Limit int64 // larger files are not read
	// Takes is given a file's path and its first [HeadSize] bytes or, for an ELF program, its first [ProgramHeadSize].
	Takes    func(name string, head []byte) bool
	Programs bool // it is offered ELF programs, and nothing else
	// Reduce returns nil if there is nothing to keep. An error is listed as not checked.
	Reduce func(ctx context.Context, file *io.SectionReader) ([]byte, error)
}

// ProgramHeadSize holds all of a small launcher that has an archive attached.
const ProgramHeadSize = 128 << 10
