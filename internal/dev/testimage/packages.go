package testimage

import (
	"archive/tar"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
)

// addPackage records the files that no package has claimed yet as one package.
func (b *builder) addPackage(manager string, words []string, extra string) (err error) {
	files := b.unowned
	switch {
	case manager == "wheel" && len(words) == 3:
		b.addWheel(b.resolve(words[0]), words[1], words[2], extra, files)
	case manager == "conda" && len(words) == 3:
		err = b.addConda(b.resolve(words[0]), words[1], words[2], files)
	case manager == "dpkg" && len(words) == 2:
		b.addDebian(words[0], words[1], files)
	default:
		err = errors.New("want wheel DIR NAME VERSION, conda PREFIX NAME VERSION or dpkg NAME VERSION")
	}
	b.unowned = nil
	return err
}

// relative returns the way from dir to name.
func relative(dir, name string) string {
	up := ""
	for dir != "/" && !strings.HasPrefix(name, dir+"/") {
		dir, up = path.Dir(dir), up+"../"
	}
	return up + strings.TrimPrefix(name[len(dir):], "/")
}

func (b *builder) addWheel(site, name, version, extra string, files []*entry) {
	var record strings.Builder
	var modules []string
	for _, f := range files {
		at, sum := relative(site, f.path), sha256.Sum256(f.data)
		fmt.Fprintf(&record, "%s,sha256=%s,%d\n", at, base64.RawURLEncoding.EncodeToString(sum[:]), len(f.data))
		top, _, inFolder := strings.Cut(at, "/")
		module, _, dotted := strings.Cut(top, ".")
		if (!inFolder || !dotted) && !strings.HasSuffix(top, ".pth") && !slices.Contains(modules, module+"\n") {
			modules = append(modules, module+"\n")
		}
	}
	info := path.Join(site, strings.ReplaceAll(name, "-", "_")+"-"+version+".dist-info")
	b.write(info+"/METADATA", fmt.Sprintf("Metadata-Version: 2.1\nName: %s\nVersion: %s\n%s", name, version, extra))
	b.write(info+"/INSTALLER", "pip\n")
	b.write(info+"/top_level.txt", strings.Join(modules, ""))
	b.write(info+"/RECORD", record.String())
}

func (b *builder) addConda(prefix, name, version string, files []*entry) error {
	type pathData struct {
		Path string `json:"_path"`
		Type string `json:"path_type"`
		Size int    `json:"size_in_bytes"`
	}
	record := struct {
		Name      string   `json:"name"`
		Version   string   `json:"version"`
		Build     string   `json:"build"`
		Files     []string `json:"files"`
		PathsData struct {
			Paths []pathData `json:"paths"`
		} `json:"paths_data"`
	}{Name: name, Version: version, Build: "0"}
	for _, f := range files {
		data := pathData{relative(prefix, f.path), "hardlink", len(f.data)}
		if f.kind == tar.TypeSymlink {
			data.Type = "softlink"
		}
		record.Files, record.PathsData.Paths = append(record.Files, data.Path), append(record.PathsData.Paths, data)
	}
	text, err := json.Marshal(record)
	b.write(path.Join(prefix, "conda-meta", name+"-"+version+"-0.json"), string(text))
	return err
}

func (b *builder) addDebian(name, version string, files []*entry) {
	const status = "/var/lib/dpkg/status"
	var list strings.Builder
	for _, f := range files {
		list.WriteString(f.path + "\n")
	}
	b.write("/var/lib/dpkg/info/"+name+".list", list.String())
	b.write(status, fmt.Sprintf("%sPackage: %s\nStatus: install ok installed\nArchitecture: %s\nVersion: %s\n\n",
		b.read(status), name, machines[b.system.machine].name, version))
}

func (b *builder) addAlpine(name, version string) {
	const database = "/lib/apk/db/installed"
	var record strings.Builder
	fmt.Fprintf(&record, "P:%s\nV:%s\n", name, version)
	for _, f := range b.unowned {
		fmt.Fprintf(&record, "F:%s\nR:%s\n", path.Dir(f.path)[1:], path.Base(f.path))
	}
	b.write(database, b.read(database)+record.String()+"\n")
	b.unowned = nil
}
