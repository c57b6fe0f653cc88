# Every key of version 1. The check passes only while the command and the ignores take effect.
version: 1
hosts: [profile.yaml, {name: a100, gpus: [A100], driver: 580}]
platform: linux/amd64
entries: [/app/lost.so]
imports: [json]
entrypoint: [python3]
command: [-c, import unbound]
workdir: /app
env: {PYTHONPATH: /app}
mounts: [/data]
dockerfile: Dockerfile
baseline: empty-baseline.json
fail_on: error
strict: true
ignores:
  - {rule: missing-library, path: "/app/*", subject: [libabsent.so.*], host: "*", reason: it is mounted, expires: 2999-01-01}
  - {rule: undefined-symbol, reason: they are preloaded}
  - {rule: gpu-arch, reason: this one has expired, expires: 2020-01-01}
