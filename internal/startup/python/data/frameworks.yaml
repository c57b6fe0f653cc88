# What frameworks load in ways that cannot be read off their Python source. The fields are explained in frameworks.go.
# In a pattern, {package} is the folder of the module's top package and {site} is each entry of sys.path.

frameworks:
  - name: PyTorch
    module: torch
    source: pytorch/pytorch, torch/__init__.py (_load_global_deps, _preload_cuda_deps)
    hosts: true
    gpu_build: "{package}/lib/libtorch_cuda*.so"
    gpu_fix: install a CUDA build of torch, in place of the +cpu one
    steps:
      - when: before
        open: ["{package}/lib/libtorch_global_deps.so"]
        global: true
        rescue: &wheel-libraries
          - "{site}/nvidia/*/lib/libnvJitLink.so.*[0-9]"
          - "{site}/nvidia/*/lib/libcublasLt.so.*[0-9]"
          - "{site}/nvidia/*/lib/libcublas.so.*[0-9]"
          - "{site}/nvidia/*/lib/libcudnn.so.*[0-9]"
          - "{site}/nvidia/*/lib/libnvrtc.so.*[0-9]"
          - "{site}/nvidia/*/lib/libcudart.so.*[0-9]"
          - "{site}/nvidia/*/lib/libcupti.so.*[0-9]"
          - "{site}/nvidia/*/lib/libcufft.so.*[0-9]"
          - "{site}/nvidia/*/lib/libcurand.so.*[0-9]"
          - "{site}/nvidia/*/lib/libcusparse.so.*[0-9]"
          - "{site}/nvidia/*/lib/libcusparseLt.so.*[0-9]"
          - "{site}/cusparselt/lib/libcusparseLt.so.*[0-9]"
          - "{site}/nvidia/*/lib/libcusolver.so.*[0-9]"
          - "{site}/nvidia/*/lib/libnccl.so.*[0-9]"
          - "{site}/nvidia/*/lib/libnvshmem_host.so.*[0-9]"
          - "{site}/nvidia/*/lib/libcufile.so.*[0-9]"
          - "{site}/nvidia/*/lib/libnvToolsExt.so.*[0-9]"
      - when: before
        since: "2.6"
        open: ["{site}/nvidia/*/lib/libnvrtc.so.{cuda_major}*", "{site}/nvidia/*/lib/libnvJitLink.so.{cuda_major}"]
        failure: ignored
      - when: before
        since: "2.9"
        open: ["{site}/nvidia/*/lib/libnvrtc-builtins.so.{cuda_major}*"]
        failure: ignored

  - name: torchvision
    module: torchvision.extension
    source: pytorch/vision, torchvision/extension.py and _meta_registrations.py
    steps:
      # The failure is swallowed, but since 0.16 the import then stops at "operator torchvision::nms does not exist".
      - {when: after, since: "0.16", open: ["{package}/_C.so"]}
      - {when: after, before: "0.16", open: ["{package}/_C.so"], failure: logged}
  - name: torchvision
    module: torchvision.io.image
    source: pytorch/vision, torchvision/io/image.py
    steps:
      - {when: after, open: ["{package}/image.so"], failure: logged}

  - name: torchaudio
    module: torchaudio._extension
    source: pytorch/audio, src/torchaudio/_extension/__init__.py
    steps:
      - {when: before, open: ["{package}/lib/libtorchaudio.so", "{package}/lib/libtorchaudio.abi3.so"]}

  - name: torchcodec
    module: torchcodec
    source: pytorch/torchcodec, src/torchcodec/_core/ops.py, which tries one build for each major version of FFmpeg
    steps:
      - when: after
        first_that_loads: true
        open: ["{package}/libtorchcodec_core[0-9].so", "{package}/libtorchcodec_decoder[0-9].so", "{package}/libtorchcodec[0-9].so"]

  - name: xFormers
    module: xformers._cpp_lib
    source: facebookresearch/xformers, xformers/_cpp_lib.py
    steps:
      - {when: after, open: ["{package}/_C.so"], failure: logged}

  - name: bitsandbytes
    module: bitsandbytes.cextension
    source: bitsandbytes-foundation/bitsandbytes, bitsandbytes/cextension.py
    steps:
      - when: after
        needs_driver: true
        for_torch_cuda: BNB_CUDA_VERSION
        open: ["{package}/libbitsandbytes_cuda[0-9][0-9][0-9].so"]
        failure: cpu

  - name: XGBoost
    module: xgboost.core
    source: dmlc/xgboost, python-package/xgboost/core.py (_load_lib) and libpath.py
    steps:
      - {when: after, open: ["{package}/lib/libxgboost.so"]}

  - name: llvmlite
    module: llvmlite.binding.ffi
    source: numba/llvmlite, llvmlite/binding/ffi.py
    steps:
      - {when: after, open: ["{package}/binding/libllvmlite.so"]}

  - name: OpenCV
    module: cv2
    source: opencv/opencv, modules/python/package/cv2/__init__.py, which imports the extension under the package's own name
    steps:
      - {when: after, extension: true, open: ["{package}/cv2.*so", "{package}/python-3*/cv2.*so"]}

  - name: TensorFlow
    module: tensorflow
    source: tensorflow/tensorflow, dlopen_checker.cc and python/platform/build_info.py; openxla/xla, dso_loader.cc
    hosts: true
    gpu_fix: pip install 'tensorflow[and-cuda]'
    uses_xla: true
    steps:
      - when: use
        needs_driver: true
        callers: [libtensorflow_framework.so.2, libtensorflow_cc.so.2, libtensorflow_framework.so.1]
        components: [cudart, cublas, cublasLt, cufft, cusolver, cusparse, cudnn]
        failure: cpu

  - name: JAX
    module: jax
    source: jax-ml/jax, jax_plugins/cuda/__init__.py and jax/_src/xla_bridge.py
    gpu_build: "{site}/jax_plugins/xla_cuda*/xla_cuda_plugin.so"
    older_gpu_build: "{site}/jaxlib/cuda/*.so"
    gpu_fix: pip install 'jax[cuda12]'
    uses_xla: true
    steps:
      - {when: use, since: "0.6.2", needs_driver: true, open: *wheel-libraries, failure: ignored}
      - {when: use, needs_driver: true, open: ["{site}/jax_plugins/xla_cuda*/xla_cuda_plugin.so"], failure: cpu}
      - when: use
        needs_driver: true
        imports: ["jax_cuda{cuda_major}_plugin._versions"]
        callers: [xla_cuda_plugin.so, _versions.so]
        components: [cudart, cublas, cufft, cusolver, cusparse, cupti, cudnn]
        failure: cpu

  - name: ONNX Runtime
    module: onnxruntime
    source: microsoft/onnxruntime, onnxruntime/__init__.py and core/session/provider_bridge_ort.cc
    gpu_build: "{package}/capi/libonnxruntime_providers_cuda.so"
    gpu_fix: pip uninstall -y onnxruntime onnxruntime-gpu && pip install onnxruntime-gpu
    gpu_distribution: onnxruntime-gpu
    steps:
      - when: call
        call: preload_dlls
        open:
          - "{site}/nvidia/*/lib/libcublasLt.so.*[0-9]"
          - "{site}/nvidia/*/lib/libcublas.so.*[0-9]"
          - "{site}/nvidia/*/lib/libnvrtc.so.*[0-9]"
          - "{site}/nvidia/*/lib/libcurand.so.*[0-9]"
          - "{site}/nvidia/*/lib/libcufft.so.*[0-9]"
          - "{site}/nvidia/*/lib/libcudart.so.*[0-9]"
          - "{site}/nvidia/*/lib/libcudnn.so.*[0-9]"
        failure: ignored
      - {when: use, needs_driver: true, open: ["{package}/capi/libonnxruntime_providers_shared.so"], global: true, failure: ignored}
      - when: use
        needs_driver: true
        surely_with: CUDAExecutionProvider
        open: ["{package}/capi/libonnxruntime_providers_cuda.so"]
        failure: cpu
      - when: use
        needs_driver: true
        only_with: TensorrtExecutionProvider
        open: ["{package}/capi/libonnxruntime_providers_tensorrt.so"]
        failure: cpu

  - name: CuPy
    module: cupy
    source: cupy/cupy, cupy_backends/cuda/libs/_cnvrtc.pxi; NVIDIA/cuda-python, load_nvidia_dynamic_lib.py
    hosts: true
    gpu_fix: install the CUDA libraries that this build of CuPy is named after, and put their folder on LD_LIBRARY_PATH
    steps:
      - when: use
        since: "14"
        needs_driver: true
        first_that_loads: true
        open: ["{site}/nvidia/*/lib/libnvrtc.so.{cuda_major}*", "{CONDA_PREFIX}/lib/libnvrtc.so.{cuda_major}*", "{CUDA_HOME}/lib64/libnvrtc.so.{cuda_major}*", "{CUDA_PATH}/lib64/libnvrtc.so.{cuda_major}*"]
        failure: ignored
      # Every kernel is compiled at run time.
      - {when: use, since: "13", needs_driver: true, callers: ["_softlink.*.so", "nvrtc.*.so"], components: [nvrtc]}

# The version in each library's soname, by CUDA release. A row for a major version serves its later minor versions.
# Source: the file lists of NVIDIA's packages.
sonames:
  "10.0": {cudart: "10.0", cublas: "10.0", cufft: "10.0", cusolver: "10.0", cusparse: "10.0", cupti: "10.0", nvrtc: "10.0"}
  "10.1": {cudart: "10.1", cublas: "10", cufft: "10", cusolver: "10", cusparse: "10", cupti: "10.1", nvrtc: "10.1"}
  "10.2": {cudart: "10.2", cublas: "10", cufft: "10", cusolver: "10", cusparse: "10", cupti: "10.2", nvrtc: "10.2"}
  "11.0": {cudart: "11.0", cublas: "11", cublasLt: "11", cufft: "10", cusolver: "10", cusparse: "11", nvrtc: "11.0"}
  "11.1": {cudart: "11.0", cublas: "11", cublasLt: "11", cufft: "10", cusolver: "11", cusparse: "11", nvrtc: "11.1"}
  "11": {cudart: "11.0", cublas: "11", cublasLt: "11", cufft: "10", cusolver: "11", cusparse: "11", nvrtc: "11.2"}
  "12": {cudart: "12", cublas: "12", cublasLt: "12", cufft: "11", cusolver: "11", cusparse: "12", cupti: "12", nvrtc: "12"}
  "13": {cudart: "13", cublas: "13", cublasLt: "13", cufft: "12", cusolver: "12", cusparse: "12", cupti: "13", nvrtc: "13"}
