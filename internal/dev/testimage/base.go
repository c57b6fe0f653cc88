package testimage

import (
	"debug/elf"
	"embed"
	"errors"
	"fmt"
	"strings"
	"text/template"

	"github.com/rogpeppe/go-internal/txtar"
)

//go:embed base/*.txtar
var baseFiles embed.FS

var bases = template.Must(template.ParseFS(baseFiles, "base/*.txtar"))

// system is what the files of an image are built for.
type system struct {
	machine elf.Machine
	musl    bool
}

func (s system) interpreter() string {
	if s.musl {
		return "/lib/ld-musl-" + machines[s.machine].musl + ".so.1"
	}
	return machines[s.machine].glibc
}

func (s system) defaultDirs() []string {
	multiarch := machines[s.machine].multiarch
	return []string{"/lib/" + multiarch, "/usr/lib/" + multiarch, "/lib", "/usr/lib"}
}

// baseValues fills in the templates in the base folder.
type baseValues struct {
	Musl                           bool
	Glibc, Python                  string
	Interpreter, Loader, Multiarch string
	Libc                           string   // soname
	Oldest, Versions               string   // glibc's version nodes
	DefaultDirs                    []string // glibc's
}

func (b *builder) base(name, options string) error {
	if len(b.layers) > 0 {
		return errors.New("the base must come before any file")
	}
	if name != "debian" && name != "alpine" {
		return errors.New("want debian or alpine")
	}
	b.hasBase, b.system.musl = true, name == "alpine"
	values := baseValues{Musl: b.system.musl, Glibc: "2.36", Python: "3.11", Libc: "libc.so.6"}
	for line := range strings.Lines(options) {
		var err error
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), " "); key {
		case "glibc":
			values.Glibc = value
		case "python":
			values.Python = strings.TrimPrefix(value, "none")
		case "arch":
			b.system.machine, err = machineNamed(value)
		case "", "#":
		default:
			err = fmt.Errorf("unknown option %q", key)
		}
		if err != nil {
			return err
		}
	}
	m := machines[b.system.machine]
	values.Interpreter, values.Multiarch, values.DefaultDirs = b.system.interpreter(), m.multiarch, b.system.defaultDirs()
	values.Loader = values.Interpreter[strings.LastIndexByte(values.Interpreter, '/')+1:]
	if b.system.musl {
		values.Libc = "libc.musl-" + m.musl + ".so.1"
	}
	var oldest, newest int
	if _, err := fmt.Sscanf(m.oldestGlibc, "2.%d", &oldest); err != nil {
		return err
	}
	if _, err := fmt.Sscanf(values.Glibc, "2.%d", &newest); err != nil || newest > 99 {
		return fmt.Errorf("glibc %q is not like 2.36", values.Glibc)
	}
	values.Oldest = "GLIBC_" + m.oldestGlibc
	versions := []string{values.Oldest}
	for minor := oldest + 1; minor <= newest; minor++ {
		versions = append(versions, fmt.Sprint("GLIBC_2.", minor))
	}
	values.Versions = strings.Join(versions, " ")

	b.startLayer("ADD rootfs.tar /")
	parts := []string{name}
	if values.Python != "" {
		parts = append(parts, "python")
	}
	for _, part := range parts {
		var text strings.Builder
		if err := bases.ExecuteTemplate(&text, part+".txtar", values); err != nil {
			return err
		}
		if err := b.apply(txtar.Parse([]byte(text.String()))); err != nil {
			return err
		}
		b.finishBasePart(part, values)
	}
	b.inLayer = false // what follows is no part of the base, even without a layer section
	return nil
}

func (b *builder) finishBasePart(part string, values baseValues) {
	switch {
	case part == "alpine":
		b.addAlpine("musl", "1.2.5-r0")
	case part == "python" && b.system.musl:
		b.addAlpine("python3", values.Python+".9-r0")
	case part == "python":
		b.addDebian("python"+values.Python+"-minimal", values.Python+".2-6", b.unowned)
	}
	b.unowned = nil
}
