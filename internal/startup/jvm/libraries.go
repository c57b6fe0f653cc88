package jvm

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/state"
)

var fonts = []string{"awt", "awt_headless", "fontmanager"}

// jdkLibraries holds what the JDK loads for a class, where that needs more than the C library.
var jdkLibraries = map[string][]string{
	"java/awt/Font": fonts, "java/awt/FontMetrics": fonts, "java/awt/font/TextLayout": fonts, drawsText: fonts,
	"java/awt/image/BufferedImage": {"awt", "awt_headless"},
	"javax/imageio/ImageIO":        {"awt", "awt_headless"},
	"java/awt/color/ICC_Profile":   {"awt", "lcms"},
}

// drawsText stands among the classes that one uses for a call of Graphics.drawString.
const drawsText = "java/awt/Graphics.drawString"

func isJNI(file *facts.File) bool {
	for range file.ELF().ExportsWithPrefix("Java_") {
		return true
	}
	return file.ELF().Defines("JNI_OnLoad")
}

func (m *machine) libraryFolders() []string {
	if m.libraryPath != nil {
		return m.libraryPath
	}
	debian := "/usr/lib/" + state.MachineName(m.Machine()) + "-linux-gnu"
	folders := strings.FieldsFunc(m.command.Env.Get("LD_LIBRARY_PATH"), func(r rune) bool { return r == ':' })
	folders = append(folders, "/usr/java/packages/lib")
	if strings.HasPrefix(m.jdk, "/usr/lib/jvm/") { // a distribution's build
		folders = append(folders, debian+"/jni", debian, "/usr/lib/jni")
	}
	return append(folders, "/usr/lib64", "/lib64", "/lib", "/usr/lib")
}

// loadLibrary is System.load for a path, and System.loadLibrary for a name.
func (m *machine) loadLibrary(name string, edge graph.Edge) {
	if strings.Contains(name, "/") {
		m.open(edge, name)
		return
	}
	folders := m.libraryFolders()
	for _, dir := range append([]string{m.jdk}, folders...) {
		if library := m.command.Absolute(path.Join(dir, "lib"+name+".so")); m.System.Tree.Exists(library) {
			m.open(edge, library)
			return
		}
	}
	if !state.IsKnown(strings.Join(folders, name)) {
		m.NotChecked("Java's library path is computed, so lib%s.so was not looked for", name)
		return
	}
	m.open(edge, m.command.Absolute(path.Join(folders[0], "lib"+name+".so")))
}

func (m *machine) loadForClasses() {
	databases := map[string]*graph.Edge{}
	for _, name := range m.order {
		edge := graph.Edge{From: m.used[name], OnFailure: m.used[name].OnFailure}
		for _, library := range jdkLibraries[name] {
			m.open(edge, m.jdk+"/lib"+library+".so")
		}
		if name == "com/sun/jna/Native" {
			m.NotChecked("the libraries that %s opens through JNA; name them with --entry", edge.From.To)
		}
		c := m.ownClass(name, ownPrefix(m.main))
		if c == nil {
			continue
		}
		for _, library := range c.Libraries {
			if library == "" {
				m.NotChecked("%s loads a library whose name is computed; name it with --entry", edge.From.To)
			} else {
				m.loadLibrary(library, edge)
			}
		}
		for _, database := range c.Databases {
			databases[database] = cmp.Or(databases[database], edge.From)
		}
	}
	builds := m.jniLibraries()
	for _, key := range slices.Sorted(maps.Keys(builds)) {
		m.loadJNI(builds[key], databases)
	}
}

// jniLibraries lists the JNI libraries in the jars, and those on disk that serve a package of the class path. Builds of one library share a key.
func (m *machine) jniLibraries() map[string][]*facts.File {
	builds := map[string][]*facts.File{}
	for _, e := range m.entries {
		for file := range m.System.Tree.Under(e.path + "!") {
			if file.IsELF() && isJNI(file) {
				key := cmp.Or(path.Dir(append(nativeClasses(file), "")[0]), ".")
				if key == "." {
					key, _, _ = strings.Cut(strings.ReplaceAll(file.Name(), "_", "-"), "-")
				}
				builds[key] = append(builds[key], file)
			}
		}
	}
	for _, dir := range m.libraryFolders() {
		if m.libraryPath == nil && !strings.HasSuffix(dir, "/jni") && !strings.Contains(m.command.Env.Get("LD_LIBRARY_PATH"), dir) {
			continue // the system's own folders hold too much
		}
		for _, file := range m.System.Tree.ReadDir(m.command.Absolute(dir)) {
			if classes := nativeClasses(file); len(classes) > 0 && slices.ContainsFunc(m.entries, func(e entry) bool { return e.has(path.Dir(classes[0])) }) {
				builds[path.Dir(classes[0])] = append(builds[path.Dir(classes[0])], file)
			}
		}
	}
	return builds
}

// nativeClasses lists the classes whose native methods a library defines.
func nativeClasses(file *facts.File) (classes []string) {
	if !file.IsELF() {
		return nil
	}
	unmangle := strings.NewReplacer("_1", "_", "_00024", "$", "_", "/")
	for export := range file.ELF().ExportsWithPrefix("Java_") {
		method, _, _ := strings.Cut(export.Name[len("Java_"):], "__")
		classes = append(classes, path.Dir(unmangle.Replace(method)))
	}
	return slices.Compact(classes)
}

// loadJNI loads a library surely if the application names a class whose methods it holds, or a database whose driver it is.
// Behind any other class there may be a way that needs no native code.
func (m *machine) loadJNI(builds []*facts.File, databases map[string]*graph.Edge) {
	edge := graph.Edge{From: cmp.Or(m.used[m.main], m.process.Loads[0].Edge), Reach: graph.Deferred}
	for _, name := range nativeClasses(builds[0]) {
		ways := []*graph.Edge{m.used[name]}
		for part := range strings.SplitSeq(name, "/") {
			ways = append(ways, databases[part])
		}
		for _, way := range ways {
			if way != nil && way.PathReach() < edge.PathReach() {
				edge = graph.Edge{From: way}
			}
		}
	}
	misfit := func(file *facts.File) (rank int) {
		if file.Summary().Machine != m.Machine() {
			rank += 2
		}
		if slices.Contains(file.Summary().Needed, "libc.so.6") == m.process.Libc().Musl {
			rank++
		}
		return rank
	}
	slices.SortStableFunc(builds, func(a, b *facts.File) int { return misfit(a) - misfit(b) })
	best := builds[0]
	if best.Summary().Machine != m.Machine() && edge.PathReach() != graph.Known {
		return // a build for another platform, which nothing picks
	}
	if archive, _, packed := strings.Cut(best.Path, "!/"); packed {
		edge.From = edge.From.Then(graph.Import, archive)
	}
	m.loadPackedNeeds(best, edge, map[string]bool{})
	var names []string
	for _, file := range builds {
		if misfit(file) == misfit(best) {
			names = append(names, file.Path)
		}
	}
	m.open(edge, names...)
}

// loadPackedNeeds first loads the libraries that one needs and that lie in jars, as the code that unpacks them must.
func (m *machine) loadPackedNeeds(file *facts.File, edge graph.Edge, seen map[string]bool) {
	for _, name := range file.Summary().Needed {
		stem, _, _ := strings.Cut(name, ".so")
		if seen[name] || m.process.Loaded(name) != nil {
			continue
		}
		seen[name] = true
		for _, other := range m.System.Tree.Named(stem + ".so") {
			if s := other.Summary(); s != nil && state.IsUnpacked(other) && s.Machine == m.Machine() && s.Soname == name {
				m.loadPackedNeeds(other, edge, seen)
				m.open(edge, other.Path)
				break
			}
		}
	}
}
