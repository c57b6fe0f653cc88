package shell

import (
	"path"
	"strings"

	"github.com/imgcheck/imgcheck/internal/base/environ"
	"github.com/imgcheck/imgcheck/internal/startup/state"
)

// CondaPrefix finds an environment by its name or path. It returns "" if there is none.
func (r *Runner) CondaPrefix(c state.Command, name string) string {
	if strings.Contains(name, "/") {
		if prefix := c.Absolute(name); r.System.Tree.IsDir(prefix) {
			return prefix
		}
		return ""
	}
	roots := []string{c.Env.Get("MAMBA_ROOT_PREFIX"), c.Env.Get("CONDA_DIR")}
	for _, tool := range []string{"conda", "mamba"} {
		if found := r.LookPath(c, tool); found.File != nil {
			roots = append(roots, path.Dir(path.Dir(found.File.Path)))
		}
	}
	for _, pattern := range []string{"/opt/*/conda-meta", "/*/conda-meta", c.Env.Get("HOME") + "/*/conda-meta", "/opt/*/envs", c.Env.Get("HOME") + "/*/envs"} {
		for _, found := range r.System.Tree.Glob(pattern) {
			roots = append(roots, path.Dir(found))
		}
	}
	for _, prefix := range append(roots, c.Env.Get("HOME")+"/.conda") {
		if name != "" && name != "base" {
			prefix += "/envs/" + name
		}
		if prefix != "" && r.System.Tree.IsDir(prefix+"/conda-meta") {
			return prefix
		}
	}
	return ""
}

// Activate returns the environment after `conda activate`, which also runs the packages' own scripts.
func (r *Runner) Activate(c state.Command, prefix string) environ.List {
	c.Env = c.Env.Prepend("PATH", prefix+"/bin").With("CONDA_PREFIX", prefix)
	return r.source(c, r.System.Tree.Glob(prefix+"/etc/conda/activate.d/*.sh"))
}

// activateConda handles the ways in which a script enters a conda environment, without conda's own shell code.
func (sh *shell) activateConda(at position, argv []string, s *branch) bool {
	name, wanted := path.Base(argv[0]), ""
	isConda := name == "conda" || name == "mamba" || name == "micromamba"
	sourced := ""
	if (name == "source" || name == ".") && len(argv) > 1 {
		sourced = argv[1]
	}
	c := sh.commandIn(at, s, nil)
	switch root := path.Dir(path.Dir(c.Absolute(sourced))); {
	case isConda && len(argv) > 1 && (argv[1] == "deactivate" || strings.HasPrefix(argv[1], "shell")):
		return true // the hook only defines the function that is modelled here
	case strings.HasSuffix(sourced, "/profile.d/conda.sh") || strings.HasSuffix(sourced, "/profile.d/mamba.sh"):
		s.set("PATH", path.Dir(root)+"/condabin:"+s.Get("PATH").String())
		return true
	case isConda && len(argv) > 1 && argv[1] == "activate", sourced == "activate":
	case path.Base(sourced) == "activate" && sh.System.Tree.IsDir(root+"/conda-meta"):
		wanted = root
	default:
		return false
	}
	if _, rest := state.SplitOptions(argv[2:], ""); len(rest) > 0 {
		wanted = rest[0]
	}
	if prefix := sh.runner.CondaPrefix(c, wanted); prefix != "" {
		s.setEnvironment(sh.runner.Activate(c, prefix))
	} else {
		s.set("PATH", state.Unknown+":"+s.Get("PATH").String())
		sh.lose(position{startup: at.startup}, "the activation of the conda environment "+wanted)
	}
	return true
}
