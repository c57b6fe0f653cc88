# What packages load in ways that cannot be run: from native code, or only once they have found a GPU. Whatever their Python code
# does is followed without a row here. The fields are explained in hooks.go. In a pattern, {package} is the folder of the module's
# top package, {site} each entry of sys.path, and {cuda_major} the CUDA that the package was built for.

hooks:
  - name: PyTorch
    module: torch
    releases: 2.5 to 2.16
    hosts: true
    gpu_build: "{package}/lib/libtorch_cuda*.so"
    gpu_fix: install a CUDA build of torch, in place of the +cpu one

  # It swallows the failure to load its operators, and PyTorch then stops at "operator torchvision::nms does not exist".
  - name: torchvision
    module: torchvision.extension
    releases: 0.16 to 0.29
    steps:
      - {when: import, since: "0.16", failures_count: true}

  - name: bitsandbytes
    module: bitsandbytes.cextension
    releases: 0.46
    steps:
      - when: import
        needs_driver: true
        for_torch_cuda: BNB_CUDA_VERSION
        open: ["{package}/libbitsandbytes_cuda[0-9][0-9][0-9].so"]
        failure: cpu

  - name: TensorFlow
    module: tensorflow
    releases: 2.15 to 2.22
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
    releases: 0.4.30 to 0.7
    gpu_build: "{site}/jax_plugins/xla_cuda*/xla_cuda_plugin.so"
    older_gpu_build: "{site}/jaxlib/cuda/*.so"
    gpu_fix: pip install 'jax[cuda12]'
    uses_xla: true
    steps:
      - {when: use, needs_driver: true, calls: ["jax_plugins.xla_cuda{cuda_major}:_load_nvidia_libraries"]}
      - {when: use, needs_driver: true, open: ["{site}/jax_plugins/xla_cuda*/xla_cuda_plugin.so"], failure: cpu}
      - when: use
        needs_driver: true
        calls: ["jax_cuda{cuda_major}_plugin._versions"]
        callers: [xla_cuda_plugin.so, _versions.so]
        components: [cudart, cublas, cufft, cusolver, cusparse, cupti, cudnn]
        failure: cpu

  - name: ONNX Runtime
    module: onnxruntime
    releases: 1.20 to 1.32
    gpu_build: "{package}/capi/libonnxruntime_providers_cuda.so"
    gpu_fix: pip uninstall -y onnxruntime onnxruntime-gpu && pip install onnxruntime-gpu
    gpu_distribution: onnxruntime-gpu
    steps:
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
    releases: 13 to 14
    hosts: true
    gpu_fix: install the CUDA libraries that this build of CuPy is named after, and put their folder on LD_LIBRARY_PATH
    steps:
      - {when: use, since: "14", needs_driver: true, calls: ["cuda.pathfinder:load_nvidia_dynamic_lib nvrtc"]}
      # Every kernel is compiled at run time.
      - {when: use, since: "13", needs_driver: true, callers: ["_softlink.*.so", "nvrtc.*.so"], components: [nvrtc]}

  # Its back end comes from a settings file and from tests for a display, which a container does not have.
  - name: Matplotlib
    module: matplotlib.figure
    releases: 3.10
    steps:
      - {when: use, only_with: savefig, imports: [matplotlib.backends.backend_agg]}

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
