package jvm

import (
	"archive/zip"
	"bytes"
	"context"
	"debug/elf"
	"errors"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/klauspost/compress/flate"

	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/state"
)

// A jar is what is kept of one, with the jars inside it.
type jar struct {
	Main      string            `json:",omitempty"` // Spring Boot's Start-Class, or else Main-Class
	ClassPath []string          `json:",omitempty"`
	Packages  []string          `json:",omitempty"`
	Classes   map[string]*class `json:",omitempty"` // kept only where they may be the application's own
	Natives   []state.Member    `json:",omitempty"`
	Partial   bool              `json:",omitempty"` // a jar inside it was not read
}

const (
	maxJar     = 2 << 30
	maxClass   = 4 << 20
	maxNatives = 256
	// maxInflation times a jar's size, and maxClass, may be unpacked from it.
	maxInflation = 12
	// A jar without a main class and with more classes than this is taken for a library.
	maxOwnClasses = 1000
)

var (
	jars = state.NewSummary(facts.Reducer{Name: "jar 1", Limit: maxJar, Takes: func(name string, _ []byte) bool {
		return strings.HasSuffix(name, ".jar") || strings.HasSuffix(name, ".war")
	}}, readJar)
	classes = state.NewTextSummary(facts.Reducer{Name: "class 1", Limit: maxClass, Takes: func(name string, _ []byte) bool {
		return strings.HasSuffix(name, ".class")
	}}, readClass)

	errInflation = errors.New("it unpacks to more than 12 times its size")
	nativeName   = regexp.MustCompile(`\.so(\.[\d.]+)?$`)
	otherSystem  = regexp.MustCompile(`(?i)bsd|android|sunos|solaris|\baix\b|dragonfly`)
	classFolder  = regexp.MustCompile(`^(BOOT-INF|WEB-INF)/classes/`)
)

type jarReader struct {
	ctx    context.Context
	jar    jar
	budget int64
}

// readJar returns nil for a file that is no zip archive.
func readJar(ctx context.Context, file *io.SectionReader) (*jar, error) {
	archive := openZip(file)
	if archive == nil {
		return nil, nil
	}
	r := &jarReader{ctx: ctx, budget: maxInflation*file.Size() + maxClass}
	if err := r.members(archive, file, ""); err != nil {
		return nil, err
	}
	slices.Sort(r.jar.Packages)
	r.jar.Packages = slices.Compact(r.jar.Packages)
	return &r.jar, r.ownClasses(archive)
}

func openZip(file *io.SectionReader) *zip.Reader {
	archive, err := zip.NewReader(file, file.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil
	}
	var inflater io.ReadCloser // members are read one at a time
	archive.RegisterDecompressor(zip.Deflate, func(r io.Reader) io.ReadCloser {
		if inflater == nil {
			inflater = flate.NewReader(r)
		}
		_ = inflater.(flate.Resetter).Reset(r, nil) // it cannot fail
		return io.NopCloser(inflater)
	})
	return archive
}

func (r *jarReader) spend(member *zip.File) error {
	r.budget -= int64(min(member.UncompressedSize64, maxJar*maxInflation))
	if r.budget < 0 {
		return errInflation
	}
	return r.ctx.Err()
}

// content returns nil for a member that is larger than a class may be.
func (r *jarReader) content(member *zip.File) ([]byte, error) {
	if member.UncompressedSize64 > maxClass {
		return nil, nil
	}
	if err := r.spend(member); err != nil {
		return nil, err
	}
	in, err := member.Open()
	if err != nil {
		return nil, err
	}
	defer in.Close()
	data := make([]byte, member.UncompressedSize64)
	_, err = io.ReadFull(in, data)
	return data, err
}

// members reads a jar's list of names, its manifest and its libraries. Jars are opened one level deep, as Spring Boot opens them.
func (r *jarReader) members(archive *zip.Reader, file *io.SectionReader, prefix string) (err error) {
	for _, member := range archive.File {
		switch name := member.Name; {
		case strings.HasSuffix(name, ".class"):
			dir := path.Dir(classFolder.ReplaceAllString(name, ""))
			if n := len(r.jar.Packages); n == 0 || r.jar.Packages[n-1] != dir {
				r.jar.Packages = append(r.jar.Packages, dir)
			}
		case prefix == "" && strings.EqualFold(name, "META-INF/MANIFEST.MF"):
			err = r.manifest(member)
		case prefix == "" && strings.HasSuffix(name, ".jar"):
			err = r.nested(member, file)
		case strings.Contains(name, ".so") && nativeName.MatchString(name) && !otherSystem.MatchString(name):
			err = r.library(member, prefix+name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *jarReader) nested(member *zip.File, outer *io.SectionReader) error {
	offset, err := member.DataOffset()
	if err != nil {
		return err
	}
	file := io.NewSectionReader(outer, offset, int64(member.CompressedSize64))
	if member.Method == zip.Store {
		err = r.spend(member) // members may overlap
	} else {
		var data []byte
		data, err = r.content(member)
		file = io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
	}
	if err != nil {
		return err
	}
	archive := openZip(file)
	if archive == nil {
		r.jar.Partial = true
		return nil
	}
	return r.members(archive, file, member.Name+"!/")
}

func (r *jarReader) manifest(member *zip.File) error {
	data, err := r.content(member)
	for line := range strings.Lines(strings.NewReplacer("\r\n ", "", "\n ", "").Replace(string(data))) {
		switch key, value, _ := strings.Cut(line, ":"); {
		case key == "Start-Class", key == "Main-Class" && r.jar.Main == "":
			r.jar.Main = strings.ReplaceAll(strings.TrimSpace(value), ".", "/")
		case key == "Class-Path":
			r.jar.ClassPath = strings.Fields(value)
		}
	}
	return err
}

// library keeps the facts of a member that is built for x86-64 or arm64. Jars hold a dozen other builds.
func (r *jarReader) library(member *zip.File, name string) error {
	in, err := member.Open()
	if err != nil {
		return err
	}
	defer in.Close()
	const machineAt = 18
	head := make([]byte, machineAt+2)
	n, _ := io.ReadFull(in, head) // a shorter file is no library
	if machine := elf.Machine(head[machineAt]); n < len(head) || string(head[:4]) != elf.ELFMAG || machine != elf.EM_X86_64 && machine != elf.EM_AARCH64 {
		return nil
	}
	if len(r.jar.Natives) == maxNatives {
		r.jar.Partial = true
		return nil
	}
	if err := r.spend(member); err != nil {
		return err
	}
	library, err := state.ScanMember(r.ctx, name, io.MultiReader(bytes.NewReader(head), in), int64(member.UncompressedSize64))
	r.jar.Natives = append(r.jar.Natives, library)
	return err
}

// ownPrefix is the part of a main class's name that the application's other classes share: "com/shop/" for com.shop.web.Main.
func ownPrefix(main string) string {
	parts := strings.Split(main, "/")
	return strings.Join(append(parts[:min(2, len(parts)-1)], ""), "/")
}

// ownClasses reads the classes that may be the application's, which are few. Unpacking those of every library would be slow.
func (r *jarReader) ownClasses(archive *zip.Reader) error {
	prefix := ownPrefix(r.jar.Main)
	own := slices.DeleteFunc(slices.Clone(archive.File), func(member *zip.File) bool {
		name := classFolder.ReplaceAllString(member.Name, "")
		return !strings.HasSuffix(name, ".class") || !strings.HasPrefix(name, prefix) || r.jar.Main != "" && prefix == "" && strings.Contains(name, "/")
	})
	if r.jar.Main == "" && len(own) > maxOwnClasses {
		return nil
	}
	read, hasMain := map[string]*class{}, r.jar.Main != ""
	for _, member := range own {
		data, err := r.content(member)
		if err != nil {
			return err
		}
		if c := readClass(data); c != nil {
			read[strings.TrimSuffix(classFolder.ReplaceAllString(member.Name, ""), ".class")], hasMain = c, hasMain || c.HasMain
		}
	}
	if hasMain {
		r.jar.Classes = read
	}
	return nil
}
