package rules

import (
	"github.com/imgcheck/imgcheck/internal/gpu/nvidia"
	"github.com/imgcheck/imgcheck/internal/image/facts"
)

// isOwn tells whether a file is the application's: no package owns it, or it was installed from a local path.
func (p *pass) isOwn(file *facts.File) bool {
	owner := p.image.Owner(file)
	return !p.container.FromHost(file) && (owner == nil || owner.Local)
}

// isApplication reports whether a file is the image author's own, and no library of NVIDIA's or a framework's that was copied in.
func (p *pass) isApplication(f *facts.File) bool {
	_, library := nvidia.LibraryOf(f)
	return library.Role == "" && p.isOwn(f)
}

// origin names where a file came from in a way that survives a rebuild: its package, else its path.
func (p *pass) origin(file *facts.File) string {
	if owner := p.image.Owner(file); owner != nil {
		return owner.Manager + " " + owner.Name
	}
	return file.Path
}
