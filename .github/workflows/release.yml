name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  release:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-go@b7ad1dad31e06c5925ef5d2fc7ad053ef454303e # v7.0.0
        with:
          go-version: "1.26"
          cache: false
      - run: go test ./...
      - name: Build the archives and packages, and draft the release
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: go run github.com/goreleaser/goreleaser/v2@v2.11.2 release --clean
      - name: Build the container image, and check it
        run: |
          go run ./internal/dev/container dist/image dist/imgcheck_linux_*/imgcheck
          for platform in linux/amd64 linux/arm64; do
            dist/imgcheck_linux_amd64_v1/imgcheck oci:dist/image --platform "$platform" --strict --fail-on warning
          done
      - name: Push the container image
        env:
          TOKEN: ${{ github.token }}
        run: |
          skopeo login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          skopeo copy --all oci:dist/image "docker://ghcr.io/${GITHUB_REPOSITORY,,}:$GITHUB_REF_NAME"
