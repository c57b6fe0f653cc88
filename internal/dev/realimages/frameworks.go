//go:build linux

package main

// frameworkImages holds the other GPU frameworks, on the same NVIDIA wheels as PyTorch for CUDA 12.
func frameworkImages() []image {
	tensorflow := uvInstall("tensorflow", slimCUDA12, "'tensorflow[and-cuda]==2.20.0'")
	const useTensorFlow = "import tensorflow as tf\nprint(tf.config.list_physical_devices('GPU'), tf.constant(1) + 1)"
	jax := uvInstall("jax", slimCUDA12, "'jax[cuda12]==0.10.2'")
	const useJAX = "import jax\nprint(jax.devices(), jax.numpy.ones(2).sum())"
	ort := with(slimCUDA12, uvInstall("onnxruntime-gpu", with(slim, cuda12), "onnxruntime-gpu==1.23.2"))
	const session = "from onnxruntime.datasets import get_example\n" +
		"session = onnxruntime.InferenceSession(get_example('sigmoid.onnx'), providers=['CUDAExecutionProvider', 'CPUExecutionProvider'])"
	const preloaded = "import onnxruntime\nonnxruntime.preload_dlls()\n" + session
	const useCuPy = "import cupy\nfrom cupy_backends.cuda.libs import cublas, nvrtc\nprint(nvrtc.getVersion(), cupy.cuda.is_available())"

	return onDriver(driver550,
		image{name: "onnxruntime-gpu", about: "ONNX Runtime 1.23 with preload_dlls", layers: ort, prints: "CUDA failure 100"}.script(preloaded),
		image{
			name: "onnxruntime-no-preload", about: "ONNX Runtime without preload_dlls, so NVIDIA's wheels are off the path", layers: ort,
			prints: "libcublasLt.so.12: cannot open", fault: degrades("cpu-fallback", "libcu"),
		}.script("import onnxruntime\n"+session),
		image{
			name: "onnxruntime-overwritten", about: "onnxruntime installed over onnxruntime-gpu", layers: replace("onnxruntime-cpu", ort, "onnxruntime==1.23.2"),
			prints: "'CUDAExecutionProvider' is not in available provider names", fault: degrades("cpu-fallback", "onnxruntime"),
		}.script(preloaded),
		image{name: "cupy", about: "CuPy 14 on NVIDIA's wheels", layers: with(slim, cuda12, uvInstall("cupy14", with(slim, cuda12), "cupy-cuda12x==14.3.0"))}.script(useCuPy),
		image{
			name: "cupy-no-toolkit", about: "CuPy 13 without any CUDA library", layers: with(slim, uvInstall("cupy13", slim, "cupy-cuda12x==13.6.0")),
			prints: "libcublas.so.12: cannot open", fault: fails("missing-library", "libcublas.so.12"),
		}.script("import cupy\nimport cupy_backends.cuda.libs.cublas"),
		image{name: "tensorflow", about: "TensorFlow 2.20 with its CUDA extra", layers: with(slimCUDA12, tensorflow), prints: "CUDA_ERROR_NO_DEVICE"}.script(useTensorFlow),
		image{name: "jax", about: "JAX 0.10 for CUDA 12", layers: with(slimCUDA12, jax), prints: "CUDA_ERROR_NO_DEVICE"}.script(useJAX),
	)
}
