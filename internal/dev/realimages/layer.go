//go:build linux

package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
)

// A layer is one step of a Dockerfile. It is built once, on the layers in on,
// and may then be stacked in any image, as COPY --link does.
type layer struct {
	name      string
	on        []*layer
	from      []*layer // an earlier stage, which an outside script finds in $STAGE
	script    string
	outside   bool // the script runs on the build machine and finds the image in $ROOT
	createdBy string
}

// key names the layer on disk. It leaves out the scripts of the layers beneath,
// so that a change to a base does not download every framework again.
func (l *layer) key() string {
	sum := sha256.Sum256([]byte(l.script))
	return fmt.Sprintf("%s-%x", l.name, sum[:4])
}

// with returns a new stack that has more layers on top.
func with(stack []*layer, more ...*layer) []*layer {
	return slices.Concat(stack, more)
}

// run is a RUN step: the script runs inside the image, with the network and uv.
func run(name string, on []*layer, script string) *layer {
	return &layer{name: name, on: on, script: script, createdBy: "RUN /bin/sh -c " + script + " # buildkit"}
}

func aptInstall(name string, on []*layer, packages string) *layer {
	return run(name, on, "apt-get update && apt-get install -y --no-install-recommends "+packages+" && apt-get clean && rm -rf /var/lib/apt/lists/*")
}

func uvInstall(name string, on []*layer, arguments string) *layer {
	return run(name, on, "uv pip install --system "+arguments)
}

// pipInstall installs into slim with pip itself, which is much slower than uv.
func pipInstall(name, arguments string) *layer {
	return run(name, slim, "pip install --no-cache-dir --no-compile "+arguments)
}

// outside is a step that the build machine carries out on $ROOT.
func outside(name, createdBy, script string) *layer {
	return &layer{name: name, script: script, outside: true, createdBy: createdBy}
}

// copyFrom is COPY --from: the paths keep their place.
func copyFrom(name string, stage []*layer, paths string) *layer {
	l := outside(name, "COPY --from=build --parents "+paths+" / # buildkit",
		`cd "$STAGE" && cp -a --parents `+strings.ReplaceAll(" "+paths, " /", " ")+` "$ROOT"`)
	l.from = stage
	return l
}

// copyText is a COPY of one text file, executable if it starts with #!.
func copyText(name, file, text string) *layer {
	script := fmt.Sprintf("mkdir -p \"$ROOT%s\"\ncat > \"$ROOT%s\" <<'END_OF_FILE'\n%s\nEND_OF_FILE\n", path.Dir(file), file, text)
	if strings.HasPrefix(text, "#!") {
		script += fmt.Sprintf("chmod +x \"$ROOT%s\"\n", file)
	}
	return outside(name, fmt.Sprintf("COPY %s %s # buildkit", path.Base(file), file), script)
}

// debian is a base image of one Debian release.
func debian(suite string) *layer {
	return outside(suite, "# debian.sh --arch 'amd64' out/ '"+suite+"'",
		`mmdebstrap --variant=minbase --skip=output/dev --dpkgopt='path-exclude=/usr/share/doc/*' `+
			`--dpkgopt='path-exclude=/usr/share/man/*' --dpkgopt='path-exclude=/usr/share/locale/*' `+
			suite+` "$ROOT" && touch "$ROOT/etc/hosts" "$ROOT/etc/resolv.conf"`)
}

// condaEnv is an environment of conda-forge packages at a prefix.
func condaEnv(name, prefix, specs string) *layer {
	return outside(name, "RUN /bin/sh -c micromamba create -y -p "+prefix+" -c conda-forge "+specs+" # buildkit",
		micromamba+` -p "$ROOT`+prefix+`" --relocate-prefix `+prefix+" "+specs)
}

// micromamba keeps its downloads in the step's scratch folder, so they go when the step ends.
const micromamba = `CONDA_OVERRIDE_CUDA=13.0 CONDA_PKGS_DIRS="$PWD/pkgs" micromamba create -y -q --no-pyc -c conda-forge`

// buildEnv is the environment of a RUN step: Docker's, and the build machine's way to the package indexes.
func buildEnv() []string {
	env := []string{
		"PATH=" + defaultPath + ":" + toolsDir, "HOME=/root", "DEBIAN_FRONTEND=noninteractive", "PYTHONDONTWRITEBYTECODE=1",
		"SSL_CERT_FILE=" + toolsDir + "/ca.crt", "PIP_CERT=" + toolsDir + "/ca.crt", "PIP_DISABLE_PIP_VERSION_CHECK=1",
		"UV_NO_CACHE=1", "UV_LINK_MODE=hardlink", "UV_PYTHON_DOWNLOADS=never", "UV_HTTP_TIMEOUT=600", "PIP_DEFAULT_TIMEOUT=600",
	}
	for _, name := range []string{"http_proxy", "https_proxy", "no_proxy", "PIP_INDEX_URL", "UV_DEFAULT_INDEX"} {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}
