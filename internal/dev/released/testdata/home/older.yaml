{name: v100, arch: amd64, gpus: [V100], driver: 470.57.02, kernel: 4.18.0, cpu_level: x86-64-v2}
---
{name: cpu, runtime: none}
---
{name: h100, gpus: [H100], driver: 525.60.13}
