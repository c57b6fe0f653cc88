package check

import (
	"slices"

	"github.com/imgcheck/imgcheck/internal/check/dockerfile"
	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/report"
	"github.com/imgcheck/imgcheck/rules"
)

// A Dockerfile is the file that the image was built from, and the path by which reports name it.
type Dockerfile struct {
	Path string
	File *dockerfile.File
}

// locate gives each finding the line that made its layer.
func (d *Dockerfile) locate(img *facts.Image, results []rules.Result, r *report.Report) {
	r.Dockerfile = d.Path
	history := make([]string, len(img.Layers))
	for i, layer := range img.Layers {
		history[i] = layer.CreatedBy
	}
	lines := d.File.Locate(history)
	if notice := d.Path + ": none of its steps is in the image's history, so findings have no line"; lines == nil && !slices.Contains(r.Notices, notice) {
		r.Notices = append(r.Notices, notice)
	}
	for _, result := range results {
		for i, f := range result.Findings {
			if f.Layer != nil && f.Layer.Index < len(lines) && lines[f.Layer.Index] > 0 {
				result.Findings[i].Location = &rules.Location{File: d.Path, Line: lines[f.Layer.Index]}
			}
		}
	}
}
