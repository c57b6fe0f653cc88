# Tesla T4 (sm_75) is of the Turing generation.
# Driver 535.261.03 supports CUDA 12.2 and PTX 8.2.
version: 1
name: t4
arch: amd64
kernel: 5.15.0
cpu_level: x86-64-v3
page_size: 4096
driver: 535.261.03
gpus:
  - name: Tesla T4
    compute_capability: "7.5"
    brand: nvidia
runtime: hook
toolkit: 1.17.8
env:
  NVIDIA_DRIVER_CAPABILITIES: "compute,utility"
libraries_complete: true
libraries:
  - soname: libcuda.so.1
    path: /usr/lib/x86_64-linux-gnu/libcuda.so.535.261.03
    symbols: [cuInit, cuMemAlloc_v2]
