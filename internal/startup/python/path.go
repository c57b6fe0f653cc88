package python

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/imgcheck/imgcheck/internal/base/environ"
	"github.com/imgcheck/imgcheck/internal/image/pyast"
	"github.com/imgcheck/imgcheck/internal/startup/state"
)

var pythonVersion = regexp.MustCompile(`python(\d)\.(\d+)(t?)`)

// configure finds the installation and sets up sys.path, as getpath.c and site.py do.
// It tells whether the standard library was found.
func (in *Interpreter) configure(flags string) bool {
	tree, env := in.System.Tree, in.command.Env
	if strings.ContainsAny(flags, "EI") {
		env = env.Without("PYTHONPATH").Without("PYTHONHOME")
	}
	venv, settings := path.Dir(path.Dir(in.python.Executable)), map[string]string{}
	for line := range strings.Lines(tree.ReadText(venv + "/pyvenv.cfg")) {
		key, value, _ := strings.Cut(line, "=")
		settings[strings.TrimSpace(key)] = strings.TrimSpace(value)
	}
	home, _, _ := strings.Cut(env.Get("PYTHONHOME"), ":")
	folder := in.findStdlib(home, path.Dir(in.process.Main().File.Path), settings["home"], "/usr/local", "/usr")
	if folder == "" {
		return false
	}
	in.python.Suffix = in.extensionSuffix(folder)
	in.suffixes = in.extensionSuffixes()
	in.startBuiltins()
	in.begin(func() { in.addSitesFor(flags, env, folder, venv, settings) })
	return true
}

// addSitesFor fills sys.path. folder is the name of the standard library's, and settings are those of the virtual environment.
func (in *Interpreter) addSitesFor(flags string, env environ.List, folder, venv string, settings map[string]string) {
	if extra := env.Get("PYTHONPATH"); extra != "" {
		for dir := range strings.SplitSeq(extra, ":") {
			in.appendPath(in.command.Absolute(dir))
		}
	}
	in.appendPath(fmt.Sprintf("%s/python%d%d.zip", path.Dir(in.python.Stdlib), in.python.Major, in.python.Minor))
	in.appendPath(in.python.Stdlib)
	in.appendPath(in.python.Stdlib + "/lib-dynload")
	if strings.Contains(flags, "S") {
		return
	}
	if len(settings) > 0 {
		in.addSites(venv+"/lib64/"+folder+"/site-packages", venv+"/lib/"+folder+"/site-packages")
		if !strings.EqualFold(settings["include-system-site-packages"], "true") {
			return
		}
	}
	if !strings.ContainsAny(flags, "sI") && env.Get("PYTHONNOUSERSITE") == "" {
		in.addSites(cmp.Or(env.Get("PYTHONUSERBASE"), env.Get("HOME")+"/.local") + "/lib/" + folder + "/site-packages")
	}
	in.addSites(in.systemSites(folder)...)
	if in.find("sitecustomize", in.SearchPath()) != nil {
		in.ignoringErrors(func() { in.importModule("sitecustomize") })
	}
}

// findStdlib looks upwards from each start for lib/pythonX.Y/os.py, and returns that folder's name.
func (in *Interpreter) findStdlib(starts ...string) string {
	program := in.process.Main()
	wanted := "python[23].*"
	for _, name := range slices.Concat([]string{program.File.Name()}, program.ELF.Needed, []string{path.Base(in.python.Executable)}) {
		wanted = cmp.Or(pythonVersion.FindString(name), wanted)
		if !strings.Contains(wanted, "*") {
			break
		}
	}
	for _, landmark := range []string{"/os.py*", ""} {
		for _, dir := range starts {
			for ; path.IsAbs(dir) && dir != "/"; dir = path.Dir(dir) {
				for _, found := range slices.Concat(in.System.Tree.Glob(dir+"/lib64/"+wanted+landmark), in.System.Tree.Glob(dir+"/lib/"+wanted+landmark)) {
					if landmark != "" {
						found = path.Dir(found)
					}
					version := pythonVersion.FindStringSubmatch(path.Base(found))
					if file, err := in.System.Tree.Stat(found); err == nil && version != nil {
						in.python.Major, _ = strconv.Atoi(version[1])
						in.python.Minor, _ = strconv.Atoi(version[2])
						in.python.Prefix, in.python.Stdlib = dir, file.Path
						return version[0]
					}
				}
			}
		}
	}
	return ""
}

// systemSites lists the installation's own package folders. Debian and Red Hat patch theirs.
func (in *Interpreter) systemSites(folder string) []string {
	own := []string{in.python.Prefix + "/lib64/" + folder + "/site-packages", in.python.Prefix + "/lib/" + folder + "/site-packages"}
	switch {
	case in.python.Prefix != "/usr":
		return own
	case in.System.Tree.FileAt("/etc/debian_version") != nil || in.System.Tree.IsDir("/usr/lib/python3/dist-packages"):
		return []string{"/usr/local/lib/" + folder + "/dist-packages", "/usr/lib/python3/dist-packages", "/usr/lib/" + folder + "/dist-packages"}
	case strings.Contains(in.python.Stdlib, "/lib64/"):
		return append([]string{"/usr/local/lib64/" + folder + "/site-packages", "/usr/local/lib/" + folder + "/site-packages"}, own...)
	}
	return own
}

// extensionSuffix takes the tag from the standard library's own extensions where it can.
func (in *Interpreter) extensionSuffix(folder string) string {
	if in.python.Major < 3 {
		return "." + state.MachineName(in.process.Main().ELF.Machine) + "-linux-gnu.so"
	}
	for _, file := range in.System.Tree.ReadDir(in.python.Stdlib + "/lib-dynload") {
		if at := strings.Index(file.Name(), ".cpython-"); at > 0 && !strings.Contains(file.Name(), "d-") {
			return file.Name()[at:]
		}
	}
	abi, libc := "", "gnu"
	if in.python.Minor < 8 {
		abi = "m"
	} else if strings.HasSuffix(folder, "t") {
		abi = "t"
	}
	if in.process.Libc().Musl {
		libc = "musl"
	}
	return fmt.Sprintf(".cpython-%d%d%s-%s-linux-%s.so", in.python.Major, in.python.Minor, abi, state.MachineName(in.process.Main().ELF.Machine), libc)
}

// addSites puts package folders on the path, and runs their .pth files.
func (in *Interpreter) addSites(dirs ...string) {
	for _, dir := range dirs {
		real, err := in.System.Tree.Stat(dir)
		if err != nil || slices.Contains(in.SearchPath(), real.Path) {
			continue
		}
		in.appendPath(real.Path)
		in.setContent(in.sites, in.sites.content().plus(tupleOf(str(real.Path))))
		for _, file := range in.System.Tree.ReadDir(dir) {
			if !strings.HasSuffix(file.Name(), ".pth") {
				continue
			}
			for line := range strings.Lines(in.System.Tree.ReadText(file.Path)) {
				in.runPathLine(real.Path, strings.TrimRight(line, " \t\r\n"))
			}
		}
	}
}

func (in *Interpreter) runPathLine(site, line string) {
	switch {
	case line == "" || line[0] == '#':
	case strings.HasPrefix(line, "import ") || strings.HasPrefix(line, "import\t"):
		// site.py prints an error and goes on.
		hook := in.newModule("site", nil)
		in.bind(hook.attributes, "sitedir", str(site))
		in.ignoringErrors(func() {
			in.runBody(&frame{module: hook, variables: hook.attributes}, pyast.Decode(pyast.Summarize([]byte(line))).Body)
		})
	case path.IsAbs(line):
		in.appendPath(line)
	default:
		in.appendPath(path.Join(site, line))
	}
}

func (in *Interpreter) appendPath(dir string) {
	in.setContent(in.path, in.path.content().plus(tupleOf(str(dir))))
}

func (in *Interpreter) prependPath(dir string) {
	in.setContent(in.path, tupleOf(str(dir)).plus(in.path.content()))
}

// addSite is site.addsitedir.
func addSite(in *Interpreter, args arguments) value {
	if dir := in.absolute(string(in.pathOf(args.at(0)))); state.IsKnown(dir) {
		in.addSites(dir)
	} else {
		in.appendPath(dir)
	}
	return none
}

// extensionSuffixes lists the endings of the extension modules that this interpreter imports, in order.
func (in *Interpreter) extensionSuffixes() []string {
	python := in.python
	if python.Major < 3 {
		return []string{python.Suffix, ".so", "module.so"}
	}
	abis, suffixes := []string{".abi3"}, []string{python.Suffix}
	if strings.HasSuffix(python.Stdlib, "t") { // free-threaded
		abis = nil
	}
	if python.Minor >= 15 {
		abis = append(abis, ".abi3t")
	}
	_, triplet, _ := strings.Cut(strings.TrimPrefix(python.Suffix, ".cpython-"), "-")
	for _, abi := range abis {
		if python.Minor >= 15 {
			suffixes = append(suffixes, abi+"-"+triplet)
		}
		suffixes = append(suffixes, abi+".so")
	}
	return append(suffixes, ".so")
}
