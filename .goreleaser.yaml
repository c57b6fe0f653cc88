version: 2
project_name: imgcheck

before:
  hooks:
    - go run ./internal/dev/manuals build

builds:
  - main: ./cmd/imgcheck
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/imgcheck/imgcheck/internal/base/release.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - LICENSE
      - README.md
      - docs/*.md
      - docs/schemas/*
      - { src: build/completions/*, dst: completions, strip_parent: true }
      - { src: build/man/*, dst: man, strip_parent: true }

nfpms:
  - formats: [deb, rpm]
    maintainer: The imgcheck authors
    homepage: https://github.com/imgcheck/imgcheck
    description: Says what native code in a container image will fail on a host
    license: Apache-2.0
    section: utils
    recommends: [ca-certificates]
    contents:
      - { src: LICENSE, dst: /usr/share/doc/imgcheck/copyright }
      - { src: build/man/*, dst: /usr/share/man/man1/ }
      - { src: build/completions/imgcheck.bash, dst: /usr/share/bash-completion/completions/imgcheck }
      - { src: build/completions/imgcheck.fish, dst: /usr/share/fish/vendor_completions.d/imgcheck.fish }
      - { src: build/completions/_imgcheck, dst: /usr/share/zsh/vendor-completions/_imgcheck, packager: deb }
      - { src: build/completions/_imgcheck, dst: /usr/share/zsh/site-functions/_imgcheck, packager: rpm }

checksum:
  name_template: checksums.txt

changelog:
  sort: asc

release:
  draft: true
