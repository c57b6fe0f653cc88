package python

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/imgcheck/imgcheck/internal/image/pyscan"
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
	venv, settings := path.Dir(path.Dir(in.Executable)), map[string]string{}
	for line := range strings.Lines(tree.ReadText(venv + "/pyvenv.cfg")) {
		key, value, _ := strings.Cut(line, "=")
		settings[strings.TrimSpace(key)] = strings.TrimSpace(value)
	}
	home, _, _ := strings.Cut(env.Get("PYTHONHOME"), ":")
	folder := in.findStdlib(home, path.Dir(in.process.Main().File.Path), settings["home"], "/usr/local", "/usr")
	if folder == "" {
		return false
	}
	in.Suffix = in.extensionSuffix(folder)

	if extra := env.Get("PYTHONPATH"); extra != "" {
		for dir := range strings.SplitSeq(extra, ":") {
			in.appendPath(in.command.Absolute(dir))
		}
	}
	in.appendPath(in.Stdlib)
	in.appendPath(in.Stdlib + "/lib-dynload")
	if strings.Contains(flags, "S") {
		return true
	}
	if len(settings) > 0 {
		in.addSites(venv+"/lib64/"+folder+"/site-packages", venv+"/lib/"+folder+"/site-packages")
		if !strings.EqualFold(settings["include-system-site-packages"], "true") {
			return true
		}
	}
	if !strings.ContainsAny(flags, "sI") && env.Get("PYTHONNOUSERSITE") == "" {
		in.addSites(cmp.Or(env.Get("PYTHONUSERBASE"), env.Get("HOME")+"/.local") + "/lib/" + folder + "/site-packages")
	}
	in.addSites(in.systemSites(folder)...)
	if in.find("sitecustomize", in.SearchPath()) != nil {
		in.TryImport("sitecustomize")
	}
	return true
}

// findStdlib looks upwards from each start for lib/pythonX.Y/os.py, and returns that folder's name.
func (in *Interpreter) findStdlib(starts ...string) string {
	program := in.process.Main()
	wanted := "python[23].*"
	for _, name := range slices.Concat([]string{program.File.Name()}, program.ELF.Needed, []string{path.Base(in.Executable)}) {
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
						in.Major, _ = strconv.Atoi(version[1])
						in.Minor, _ = strconv.Atoi(version[2])
						in.Prefix, in.Stdlib = dir, file.Path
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
	own := []string{in.Prefix + "/lib64/" + folder + "/site-packages", in.Prefix + "/lib/" + folder + "/site-packages"}
	switch {
	case in.Prefix != "/usr":
		return own
	case in.System.Tree.FileAt("/etc/debian_version") != nil || in.System.Tree.IsDir("/usr/lib/python3/dist-packages"):
		return []string{"/usr/local/lib/" + folder + "/dist-packages", "/usr/lib/python3/dist-packages", "/usr/lib/" + folder + "/dist-packages"}
	case strings.Contains(in.Stdlib, "/lib64/"):
		return append([]string{"/usr/local/lib64/" + folder + "/site-packages", "/usr/local/lib/" + folder + "/site-packages"}, own...)
	}
	return own
}

// extensionSuffix takes the tag from the standard library's own extensions where it can.
func (in *Interpreter) extensionSuffix(folder string) string {
	if in.Major < 3 {
		return "." + state.MachineName(in.process.Main().ELF.Machine) + "-linux-gnu.so"
	}
	for _, file := range in.System.Tree.ReadDir(in.Stdlib + "/lib-dynload") {
		if at := strings.Index(file.Name(), ".cpython-"); at > 0 && !strings.Contains(file.Name(), "d-") {
			return file.Name()[at:]
		}
	}
	abi, libc := "", "gnu"
	if in.Minor < 8 {
		abi = "m"
	} else if strings.HasSuffix(folder, "t") {
		abi = "t"
	}
	if in.process.Libc().Musl {
		libc = "musl"
	}
	return fmt.Sprintf(".cpython-%d%d%s-%s-linux-%s.so", in.Major, in.Minor, abi, state.MachineName(in.process.Main().ELF.Machine), libc)
}

// addSites puts package folders on the path, and runs their .pth files.
func (in *Interpreter) addSites(dirs ...string) {
	for _, dir := range dirs {
		real, err := in.System.Tree.Stat(dir)
		if err != nil || slices.Contains(in.SearchPath(), real.Path) {
			continue
		}
		in.appendPath(real.Path)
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
		hook := &module{name: "site", scope: map[string]value{}}
		in.guarded(anyError, func() {
			in.block(&frame{module: hook, scope: hook.scope}, pyscan.Parse(pyscan.Scan([]byte(line))).Body)
		})
	case path.IsAbs(line):
		in.appendPath(line)
	default:
		in.appendPath(path.Join(site, line))
	}
}

// SearchPath returns the folders of sys.path that are known.
func (in *Interpreter) SearchPath() []string {
	in.Spend(in.path.length())
	dirs := make([]string, 0, in.path.length())
	for _, item := range *in.path.items {
		if item.isText() && state.IsKnown(item.text) {
			dirs = append(dirs, in.command.Absolute(item.text))
		} else {
			in.pathOpaque = true
		}
	}
	return dirs
}

func (in *Interpreter) appendPath(dir string) { in.insertPath(len(*in.path.items), dir) }

func (in *Interpreter) insertPath(at int, dir string) {
	*in.path.items = slices.Insert(*in.path.items, at, textOf(dir))
}
