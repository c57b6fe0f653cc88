{name: t4, arch: amd64, gpus: [T4], driver: 535}
---
{name: cpu, arch: amd64, runtime: none}
---
{name: a100, arch: amd64, gpus: [A100], driver: 580}
