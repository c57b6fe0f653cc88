package ldd

import (
	"fmt"
	"strings"

	"github.com/imgcheck/imgcheck/internal/base/safetext"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

// Text shows the result as a tree, each library beneath the file that
// first asks for it, followed by whatever is wrong.
func (r *Result) Text(colour bool) string {
	p := &printer{colour: colour, needs: map[*ldso.Object][]Library{}}
	for _, library := range r.Libraries {
		p.needs[library.parent] = append(p.needs[library.parent], library)
	}
	p.line("", r.Path, "", plain)
	if len(r.Libraries) == 0 {
		p.line("    ", "", "needs no library", faint)
	}
	p.tree(r.root, "")
	if len(r.Problems) > 0 {
		p.out.WriteString("\n")
	}
	for _, problem := range r.Problems {
		p.line("", "", problem, red)
	}
	var last *ldso.Object
	for _, f := range r.symbols {
		if f.Object != last {
			last = f.Object
			p.line("\n", "", "undefined in "+last.Path+":", red)
		}
		p.line("    ", symbolName(f), "", plain)
	}
	if last != nil && r.root.ELF.Interpreter == "" {
		p.line("\n", "", "The program that loads this library may define these. `imgcheck IMAGE` judges the whole process.", faint)
	}
	for _, note := range r.NotChecked {
		p.line("\n", "", "not checked: "+note, faint)
	}
	return p.out.String()
}

type printer struct {
	out    strings.Builder
	colour bool
	needs  map[*ldso.Object][]Library
}

// Terminal styles.
const plain, faint, red = "", "2", "31"

// line is the only way out, so that no text from the image escapes safetext.
func (p *printer) line(indent, text, styled, style string) {
	styled = safetext.Line(styled)
	if p.colour && style != plain {
		styled = "\x1b[" + style + "m" + styled + "\x1b[0m"
	}
	p.out.WriteString(indent + safetext.Line(text) + styled + "\n")
}

func (p *printer) tree(o *ldso.Object, indent string) {
	const deepestIndent = 200 // keeps the output linear in a chain of thousands
	for i, library := range p.needs[o] {
		branch, below := indent+"├── ", indent+"│   "
		if i == len(p.needs[o])-1 {
			branch, below = indent+"└── ", indent+"    "
		}
		if len(below) > deepestIndent {
			below = indent
		}
		if library.object == nil {
			p.unmet(library, branch, below)
			continue
		}
		how := library.FoundBy
		if library.FromHost {
			how += ", from the host"
		}
		p.line(branch, library.Soname+" => "+*library.Path+" ", "("+how+")", faint)
		p.tree(library.object, below)
	}
}

func (p *printer) unmet(library Library, branch, below string) {
	f := library.failure
	if f.Kind != ldso.NotFound {
		p.line(branch, library.Soname+" => ", f.Path+" cannot be loaded", red)
		return
	}
	p.line(branch, library.Soname+" => ", "not found", red)
	for _, skipped := range f.Skipped {
		p.line(below, "", fmt.Sprintf("skipped %s: %s", skipped.Path, skipped.Reason), faint)
	}
	for i := 0; i < len(f.Searched); {
		var dirs []string
		by := f.Searched[i].By
		for ; i < len(f.Searched) && f.Searched[i].By == by; i++ {
			dirs = append(dirs, f.Searched[i].Dir)
		}
		p.line(below, "", fmt.Sprintf("searched %s (%s)", strings.Join(dirs, ", "), by), faint)
	}
}
