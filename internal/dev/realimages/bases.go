//go:build linux

package main

// Base images, interpreters and drivers.

var (
	bookworm = []*layer{debian("bookworm")}

	// pythonRuntime is what python:slim keeps of its build dependencies: everything but Tk.
	pythonRuntime = with(bookworm, aptInstall("python-runtime", bookworm,
		"ca-certificates netbase libbz2-1.0 libexpat1 libffi8 liblzma5 libncursesw6 libreadline8 libsqlite3-0 libssl3 libuuid1 zlib1g"))
	compilers   = aptInstall("compilers", pythonRuntime, "gcc g++ libc6-dev make")
	pythonDeps  = with(pythonRuntime, compilers, aptInstall("python-deps", with(pythonRuntime, compilers), pythonDevPackages))
	pythonBuild = with(pythonDeps, run("python-build", pythonDeps, fetchPython+`
		./configure --enable-shared --enable-loadable-sqlite-extensions --with-ensurepip --with-system-expat --disable-test-modules OPT=-O0
		make -j2 LDFLAGS=-Wl,--strip-all
		rm python && make python "LDFLAGS=-Wl,--strip-all,-rpath='\$\$ORIGIN/../lib'"
		make install COMPILEALL_OPTS='-x .'
		cd /usr/local && find . -name 'libpython*.a' -delete && ln -s python3 bin/python && ln -s pip3 bin/pip
		rm -rf /tmp/* && ldconfig`))
	python = copyFrom("python", pythonBuild, "/usr/local")

	// slim follows the recipe of python:3.11-slim, without optimisation.
	slim = with(pythonRuntime, python, run("ldconfig", with(pythonRuntime, python), "ldconfig"))

	debianPython = with(bookworm, aptInstall("debian-python", bookworm, "python3 python3-venv"))
	trixieBase   = []*layer{debian("trixie")}
	trixie       = with(trixieBase, aptInstall("trixie-python", trixieBase, "python3"))

	driver550 = newDriver("550.163.01", with(trixieBase, run("driver-550-packages", trixieBase, `
		sed -i 's/ main$/ main contrib non-free/' /etc/apt/sources.list && apt-get update && cd /tmp
		apt-get download libcuda1 libnvidia-ml1 libnvidia-ptxjitcompiler1 libnvidia-nvvm4
		for deb in *.deb; do dpkg-deb -x "$deb" /opt; done`)))
	// Debian has no driver for CUDA 13. NVIDIA's forward-compatibility package holds the same libcuda.
	driver590 = newDriver("590.48.01", []*layer{condaEnv("driver-590-packages", "/opt/compat", "--no-deps cuda-compat-impl=590.48.01")})
)

const pythonDevPackages = "libbz2-dev libexpat1-dev libffi-dev liblzma-dev libncurses-dev libreadline-dev libsqlite3-dev libssl-dev tk-dev uuid-dev zlib1g-dev pkg-config"

// fetchPython leaves the shell in CPython's unpatched source, which Debian's source package holds.
const fetchPython = `cd /tmp
		sed -i -n '1s/^deb /deb-src /p' /etc/apt/sources.list
		apt-get update
		apt-get source --download-only --tar-only python3.11
		tar xf python3.11_*.orig.tar.gz
		cd Python-3.11*`

// newDriver puts the driver libraries found under a stage's /opt where NVIDIA's runtime puts them.
func newDriver(version string, stage []*layer) *driver {
	files := outside("driver-"+version, "", `lib="$ROOT/usr/lib/x86_64-linux-gnu" && mkdir -p "$lib"
		cp $(find "$STAGE/opt" -type f -name '*.so.`+version+`') "$lib" && ln -s libcuda.so.1 "$lib/libcuda.so"`)
	files.from = stage
	return &driver{version, files}
}
