//go:build linux

package main

// muslImages holds a base laid out as python:alpine is, made of Debian's musl and BusyBox.
func muslImages() []image {
	stage := with(pythonRuntime, compilers)
	stage = with(stage, aptInstall("musl-tools", stage, "musl-tools busybox-static"))
	// CPython's build asks the compiler for its triplet, and musl-gcc answers with glibc's.
	stage = with(stage, run("musl-python-build", stage, fetchPython+`
		printf '#!/bin/sh\ncase "$1" in *-print-multiarch) echo x86_64-linux-musl ;; *) exec musl-gcc "$@" ;; esac\n' > /usr/bin/musl-cc
		chmod +x /usr/bin/musl-cc
		./configure --build=x86_64-linux-musl --without-ensurepip --disable-test-modules CC=musl-cc OPT=-O0 LDFLAGS=-Wl,--strip-all
		make -j2
		make install COMPILEALL_OPTS='-x .'
		cd /usr/local && find . -name 'libpython*.a' -delete && ln -s python3 bin/python && rm -rf /tmp/*`))
	root := outside("musl", "ADD minirootfs.tar.gz / # buildkit", `cd "$ROOT" && mkdir bin dev etc lib proc root run sys tmp
		cp -L "$STAGE/usr/lib/x86_64-linux-musl/libc.so" lib/ld-musl-x86_64.so.1 && ln -s ld-musl-x86_64.so.1 lib/libc.musl-x86_64.so.1
		cp "$STAGE/bin/busybox" bin && ln -s busybox bin/sh`)
	root.from = stage
	base := []*layer{root, copyFrom("musl-python", stage, "/usr/local")}
	const wheels = "numpy==2.2.6 tokenizers==0.22.2"
	const forMusl = "--no-deps --python-platform x86_64-unknown-linux-musl "

	return []image{
		image{
			name: "musl", about: "musllinux wheels on musl",
			layers: with(base, uvInstall("musllinux-1.1", slim, forMusl+"numpy==1.26.4 tokenizers==0.22.2")),
		}.script("import numpy, tokenizers"),
		image{
			name: "musl-packed-relocations", about: "NumPy 2.2's musllinux wheel, whose libraries use DT_RELR, on musl 1.2.3",
			layers: with(base, uvInstall("musllinux", slim, forMusl+wheels)), env: []string{"PYTHONFAULTHANDLER=1"},
			prints: "Segmentation fault", fault: fails("bad-object", "RELR"),
		}.script("import numpy"),
		image{
			name: "musl-manylinux-numpy", about: "NumPy's manylinux wheel on musl", layers: with(base, uvInstall("manylinux", slim, "--no-deps "+wheels)),
			prints: "No module named 'numpy._core._multiarray_umath'", fault: fails("python-abi", "numpy"),
		}.script("import numpy"),
		image{
			name: "musl-manylinux-abi3", about: "a manylinux abi3 wheel on musl", layers: with(base, uvInstall("manylinux", slim, "--no-deps "+wheels)),
			prints: "Error loading shared library", fault: fails("missing-library undefined-symbol", "tokenizers"),
		}.script("import tokenizers"),
	}
}
