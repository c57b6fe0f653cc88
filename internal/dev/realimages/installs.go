//go:build linux

package main

import "slices"

// allImages is in an order that lets a build drop each large layer soon.
func allImages() []image {
	return slices.Concat(
		runtimeStageImages(), venvImages(), applicationImages(), condaImages(), muslImages(),
		frameworkImages(), torch12Images(), torchExtensionImages(), vllmImages(), cuda11Images(), cuda13Images(),
	)
}

func onDriver(d *driver, images ...image) []image {
	for i := range images {
		images[i].driver = d
	}
	return images
}

func top(stack []*layer) *layer {
	return stack[len(stack)-1]
}

// runtimeStageImages holds what a slim final stage lacks or has.
func runtimeStageImages() []image {
	const useStdlib = "import ctypes, lzma, sqlite3, ssl"
	const useOpenCV = "import cv2\nprint(cv2.__version__)"
	opencv := pipInstall("opencv", "opencv-python==4.12.0.88")
	account := with(slim, run("account", slim, "useradd --create-home --uid 1000 app"))
	userSite := run("user-site", account, "HOME=/home/app pip install --no-cache-dir --no-compile --user opencv-python-headless==4.12.0.88 && chown -R app /home/app")
	ctranslate := pipInstall("ctranslate2", "ctranslate2==4.4.0 'setuptools<81'")

	return []image{
		{
			name: "python-slim", about: "Python 3.11 built from source, without Tk's libraries", layers: slim, cmd: []string{"python3"},
			probe: []string{"python3", "-c", useStdlib + "; print('started')"}, prints: "started",
		},
		image{
			name: "no-libpython", about: "a runtime stage that copies Python without libpython",
			layers: with(pythonRuntime, copyFrom("python-part", slim, "/usr/local/bin /usr/local/lib/python3.11")),
			prints: "libpython3.11.so.1.0: cannot open", fault: fails("missing-library", "libpython3.11.so.1.0"),
		}.script(useStdlib),
		image{
			name: "no-libssl", about: "/usr/local copied onto a bare Debian", layers: with(bookworm, python),
			prints: "libssl.so.3: cannot open", fault: fails("missing-library", "libssl.so.3"),
		}.script("import ssl"),
		image{name: "opencv", about: "opencv-python with libGL", layers: with(slim, aptInstall("libgl", slim, "libgl1 libglib2.0-0"), opencv)}.script(useOpenCV),
		image{
			name: "opencv-no-libgl", about: "opencv-python without libGL", layers: with(slim, opencv),
			prints: "libGL.so.1: cannot open", fault: fails("missing-library", "libGL.so.1"),
		}.script(useOpenCV),
		image{name: "opencv-user-site", about: "opencv-python-headless in a user's site folder", layers: with(account, userSite), user: 1000}.script(useOpenCV),
		image{
			name: "opencv-numpy2", about: "OpenCV built for NumPy 1 on NumPy 2", layers: with(slim, pipInstall("opencv-4.8", "opencv-python-headless==4.8.1.78 numpy==2.2.6")),
			prints: "compiled using NumPy 1.x", fault: fails("python-abi", "cv2"),
		}.script(useOpenCV),
		image{
			name: "wheels-for-arm", about: "wheels for aarch64 in an x86-64 image",
			layers: with(slim, uvInstall("arm-wheels", slim, "--python-platform aarch64-manylinux_2_28 safetensors==0.6.2")),
			prints: "cannot open shared object file", fault: fails("wrong-architecture", "safetensors"),
		}.script("import safetensors"),
		image{name: "ctranslate2", about: "CTranslate2 4.4 on glibc 2.36", layers: with(slim, ctranslate)}.script("import ctranslate2"),
		image{
			name: "ctranslate2-trixie", about: "CTranslate2 4.4 on glibc 2.41, which refuses its executable stack", layers: with(trixie, python, ctranslate),
			prints: "cannot enable executable stack", fault: fails("exec-stack", "libctranslate2"),
		}.script("import ctranslate2"),
	}
}

// venvImages holds virtual environments, in place and copied to another Python.
func venvImages() []image {
	science := run("science", slim, "python -m venv /opt/venv && uv pip install --python /opt/venv numpy==2.2.6 scipy==1.17.1 pandas==2.3.3 "+
		"scikit-learn==1.7.2 matplotlib==3.10.7 pyarrow==21.0.0 h5py==3.16.0 numba==0.61.2 lightgbm==4.6.0")
	const train = "import h5py, lightgbm, numba, pandas, pyarrow.parquet, scipy.optimize, sklearn.ensemble\nimport matplotlib.pyplot"
	web := run("web", debianPython, "python3 -m venv /opt/venv && /opt/venv/bin/pip install --no-cache-dir --no-compile gunicorn==23.0.0 flask==3.1.2 numpy==2.2.6 pillow==11.3.0")
	const wsgi = "import flask, numpy, PIL.Image\napp = flask.Flask(__name__)"
	gunicorn := []string{"gunicorn", "--bind", "unix:/tmp/app.sock", "main:app"}
	venv := onPath("/opt/venv/bin")

	return []image{
		image{name: "scientific-venv", about: "NumPy, SciPy, pandas, scikit-learn, Matplotlib, Arrow, h5py, Numba and LightGBM in a venv",
			layers: with(slim, aptInstall("libgomp", slim, "libgomp1"), science), env: venv}.script(train),
		image{
			name: "no-libgomp", about: "LightGBM without libgomp", layers: with(slim, science), env: venv,
			prints: "libgomp.so.1: cannot open", fault: fails("missing-library", "libgomp.so.1"),
		}.script(train),
		image{name: "gunicorn-venv", about: "Flask under gunicorn, in a venv of Debian's Python", layers: with(debianPython, web),
			env: append([]string{"PYTHONUNBUFFERED=1"}, venv...), cmd: gunicorn, until: "started"}.script(wsgi),
		image{
			name: "venv-no-interpreter", about: "a venv of Debian's Python, copied to an image whose Python is in /usr/local", layers: with(slim, web), env: venv, cmd: gunicorn,
			prints: "gunicorn: no such file or directory", fault: fails("missing-interpreter", "python3"),
		}.script(wsgi),
		image{
			name: "venv-newer-python", about: "a venv of Python 3.11, copied to Debian 13 with Python 3.13", layers: with(trixie, web), env: venv,
			prints: "No module named 'numpy'", fault: fails("python-abi", "3.11 3.13"),
		}.script("import numpy"),
		image{
			name: "site-packages-newer-python", about: "packages for Python 3.11 on 3.13's PYTHONPATH", layers: with(trixie, web),
			env: []string{"PYTHONPATH=/opt/venv/lib/python3.11/site-packages"}, cmd: []string{"python3", "main.py"},
			prints: "No module named 'numpy._core._multiarray_umath'", fault: fails("python-abi", "numpy"),
		}.script("import numpy"),
	}
}

// applicationImages holds projects with native code of their own.
func applicationImages() []image {
	stage := with(slim, compilers)
	editable := with(stage, run("editable-build", stage, `mkdir -p /src/boxes/boxes && cd /src/boxes
		echo 'from ._native import threads' > boxes/__init__.py
		cat > native.c <<'EOF'
#include <Python.h>
#include <omp.h>
static PyObject *threads(PyObject *self, PyObject *none) { return PyLong_FromLong(omp_get_max_threads()); }
static PyMethodDef methods[] = {{"threads", threads, METH_NOARGS}, {0}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_native", NULL, -1, methods};
PyMODINIT_FUNC PyInit__native(void) { return PyModule_Create(&module); }
EOF
		echo 'from setuptools import setup, Extension
setup(name="boxes", version="1.0", packages=["boxes"], ext_modules=[Extension("boxes._native", ["native.c"], libraries=["gomp"])])' > setup.py
		pip install --no-cache-dir --no-compile --use-pep517 -e .`))
	installed := copyFrom("editable", editable, "/src "+sitePackages)
	const useBoxes = "import boxes\nprint(boxes.threads())"

	project := run("uv-project", slim, `cp `+toolsDir+`/uv /usr/local/bin && mkdir /app && cd /app && uv init --bare --name service &&
		uv add 'uvicorn[standard]==0.37.0' fastapi==0.119.0 tokenizers==0.22.2 onnxruntime==1.23.2`)

	pointer := copyText("lfs-pointer", "/app/lib/libdetect.so", "version https://git-lfs.github.com/spec/v1\n"+
		"oid sha256:4d7a214614ab2935c943f9e0ff69d22eadbb8f32b1258daaa5e2ca24d17e2393\nsize 48213504")

	return []image{
		image{name: "editable", about: "an editable install with a C extension", layers: with(slim, aptInstall("libgomp", slim, "libgomp1"), installed)}.script(useBoxes),
		image{
			name: "editable-no-libgomp", about: "an editable install's extension in a runtime stage without libgomp", layers: with(slim, installed),
			prints: "libgomp.so.1: cannot open", fault: fails("missing-library", "libgomp.so.1"),
		}.script(useBoxes),
		image{
			name: "uv-project", about: "FastAPI, tokenizers and ONNX Runtime under uv run uvicorn", layers: with(slim, project),
			cmd: []string{"uv", "run", "--no-sync", "uvicorn", "main:app", "--uds", "/tmp/app.sock"}, until: "Uvicorn running", prints: "Uvicorn running",
		}.script("import fastapi, onnxruntime, tokenizers\napp = fastapi.FastAPI()"),
		image{
			name: "lfs-pointer", about: "a library checked out without Git LFS", layers: with(slim, pointer),
			prints: "invalid ELF header", fault: fails("bad-object", "libdetect.so"),
		}.script("import ctypes\nfrom pathlib import Path\ndetect = ctypes.CDLL(str(Path(__file__).parent / 'lib' / 'libdetect.so'))"),
	}
}

func condaImages() []image {
	conda := with(bookworm, condaEnv("conda", "/opt/conda", "python=3.11 pip scipy=1.17 pandas=3.0 scikit-learn=1.9 matplotlib-base=3.11"))
	activate := copyText("activate", "/entrypoint.sh", `#!/bin/bash
set -e
export CONDA_PREFIX=/opt/conda
export PATH="$CONDA_PREFIX/bin:$PATH"
for hook in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do [ -e "$hook" ] && source "$hook"; done
exec "$@"`)
	wheel := with(conda, run("conda-wheel", conda, "/opt/conda/bin/python -m pip install --no-cache-dir --no-compile pyarrow==21.0.0"))
	env := onPath("/opt/conda/bin")

	return []image{
		image{name: "conda-scientific", about: "conda-forge's scientific stack behind an entry script", layers: with(conda, activate), entrypoint: []string{"/entrypoint.sh"}}.
			script("import pandas, scipy.optimize, sklearn.ensemble\nimport matplotlib.pyplot"),
		image{name: "conda-then-wheel", about: "conda's SciPy imported before a PyPI wheel", layers: wheel, env: env}.script("import scipy.optimize\nimport pyarrow"),
		image{
			name: "conda-old-libstdcxx", about: "the wheel first, which brings in Debian's older libstdc++", layers: wheel, env: env,
			prints: "libstdc++.so.6: version `", fault: fails("symbol-version", "libstdc++"),
		}.script("import pyarrow\nimport scipy.optimize"),
	}
}
