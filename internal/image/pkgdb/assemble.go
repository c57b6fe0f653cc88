package pkgdb

import (
	"path"
	"slices"
	"strings"
)

// format is a kind of database file.
type format int

const (
	notDatabase format = iota
	dpkgStatus
	dpkgList
	distrolessStatus
	distrolessSums
	rpmDatabase
	apkInstalled
	condaMeta
	pythonMetadata
	pythonEggFile // a lone PKG-INFO named x.egg-info, as distutils leaves it
	pythonRecord
	pythonEggFiles
	pythonEggRequires
	pythonTopLevel
	pythonInstaller
	pythonDirectURL
)

var pythonFormats = map[string]format{
	"METADATA":            pythonMetadata,
	"PKG-INFO":            pythonMetadata,
	"RECORD":              pythonRecord,
	"installed-files.txt": pythonEggFiles,
	"requires.txt":        pythonEggRequires,
	"top_level.txt":       pythonTopLevel,
	"INSTALLER":           pythonInstaller,
	"direct_url.json":     pythonDirectURL,
}

func formatOf(name string) format {
	dir, base := path.Split(name)
	in := func(suffix string) bool { return strings.HasSuffix(dir, suffix) }
	switch {
	case in(".dist-info/") || in(".egg-info/") || in(".egg/EGG-INFO/"):
		return pythonFormats[base]
	case strings.HasSuffix(base, ".egg-info"):
		return pythonEggFile
	case in("/conda-meta/") && strings.HasSuffix(base, ".json"):
		return condaMeta
	case dir == "/var/lib/dpkg/" && base == "status":
		return dpkgStatus
	case dir == "/var/lib/dpkg/info/" && strings.HasSuffix(base, ".list"):
		return dpkgList
	case dir == "/var/lib/dpkg/status.d/" && strings.HasSuffix(base, ".md5sums"):
		return distrolessSums
	case dir == "/var/lib/dpkg/status.d/":
		return distrolessStatus
	case (dir == "/lib/apk/db/" || dir == "/usr/lib/apk/db/") && base == "installed":
		return apkInstalled
	case dir == "/var/lib/rpm/" || dir == "/usr/lib/sysimage/rpm/" || dir == "/usr/share/rpm/":
		if base == "rpmdb.sqlite" || base == "Packages.db" || base == "Packages" {
			return rpmDatabase
		}
	}
	return notDatabase
}

// Assemble joins database files, sorted by path, into packages.
func Assemble(sources []Source) []Installed {
	byPath := make(map[string]Source, len(sources))
	for _, s := range sources {
		byPath[s.Path] = s
	}
	var all []Installed
	for _, s := range sources {
		f := formatOf(s.Path)
		for _, r := range s.Records {
			p := Installed{Record: r, Metadata: s.Path, Layer: s.Layer}
			switch f {
			case dpkgStatus:
				p.Manager = Dpkg
				const info = "/var/lib/dpkg/info/"
				p.takeFiles(byPath[info+r.Name+".list"])
				p.takeFiles(byPath[info+r.Name+":"+r.Arch+".list"]) // which counts, where there are both
			case distrolessStatus:
				p.Manager = Dpkg
				p.takeFiles(byPath[s.Path+".md5sums"])
			case rpmDatabase:
				p.Manager = RPM
			case apkInstalled:
				p.Manager = APK
			case condaMeta:
				p.Manager, p.Dir = Conda, path.Dir(path.Dir(s.Path))
				p.Base = p.Dir
			case pythonEggFile:
				p.Manager, p.Dir = Python, path.Dir(s.Path)
			case pythonMetadata:
				if !p.completePython(byPath) {
					continue
				}
			default:
				continue // a part, which the file that names the package takes in
			}
			all = append(all, p)
		}
	}
	return all
}

func (s Source) first() Record {
	if len(s.Records) == 0 {
		return Record{}
	}
	return s.Records[0]
}

func (p *Installed) takeFiles(list Source) {
	if len(list.Records) > 0 {
		p.Files, p.Layer = list.Records[0].Files, list.Layer
	}
}

// completePython adds what lies beside METADATA or PKG-INFO, and reports whether the package is installed.
func (p *Installed) completePython(byPath map[string]Source) bool {
	info := path.Dir(p.Metadata)
	part := func(name string) Source { return byPath[info+"/"+name] }
	p.Manager, p.Metadata, p.Dir = Python, info, path.Dir(info)
	if isInstallerCache(info) {
		return false
	}
	p.Installer = part("INSTALLER").first().Installer
	// conda builds each package from a local folder, and keeps pip's note of that.
	p.Local = part("direct_url.json").first().Local && p.Installer != "conda" && p.Installer != "rpm" && p.Installer != "debian"
	p.TopLevel = part("top_level.txt").first().TopLevel
	if len(p.Requires) == 0 {
		p.Requires = part("requires.txt").first().Requires
	}

	inSite := strings.HasSuffix(p.Dir, "-packages")
	switch {
	case len(part("RECORD").Records) > 0:
		p.takeFiles(part("RECORD"))
		p.Base = p.Dir
		// top_level.txt is setuptools' own, and often lists tests or C sources.
		if names := importNames(p.Files); len(names) > 0 {
			p.TopLevel = names
		}
	case len(part("installed-files.txt").Records) > 0:
		p.takeFiles(part("installed-files.txt"))
		p.Base = info
	case path.Base(info) == "EGG-INFO":
		// Only `setup.py install` still makes eggs, and it builds them on the spot.
		p.Trees, p.Local = []string{p.Dir}, true
	case !inSite:
		p.Local = true // a source folder after `setup.py develop` or `pip install -e`
	default:
		for _, name := range p.TopLevel {
			p.Trees = append(p.Trees, p.Dir+"/"+name, p.Dir+"/"+name+".py")
		}
	}
	return true
}

// importNames finds the top-level modules and packages among a wheel's files.
func importNames(files []Entry) []string {
	var names []string
	for _, f := range files {
		if !strings.HasSuffix(f.Path, ".py") && !strings.HasSuffix(f.Path, ".so") {
			continue
		}
		name, _, nested := strings.Cut(f.Path, "/")
		if !nested {
			name, _, _ = strings.Cut(name, ".")
		}
		if name != "" && !strings.ContainsAny(name, ".-") && !strings.HasPrefix(name, "__editable__") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// isInstallerCache reports whether name lies where conda or uv unpack their downloads.
func isInstallerCache(name string) bool {
	if _, rest, found := strings.Cut(name, "/pkgs/"); found {
		folder, _, _ := strings.Cut(rest, "/")
		if strings.Count(folder, "-") >= 2 && !strings.HasSuffix(folder, "-info") || folder == "https" { // NAME-VERSION-BUILD
			return true
		}
	}
	return strings.Contains(name, "/archive-v0/")
}
