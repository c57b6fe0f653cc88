// Command container writes imgcheck's own container image as an OCI layout, with no Docker daemon and no base
// image. Each BINARY is a static Linux build, and becomes one platform of the image.
//
//	go run ./internal/dev/container [-certificates FILE] LAYOUT BINARY...
package main

import (
	"archive/tar"
	"bytes"
	"cmp"
	"debug/elf"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

const (
	program          = "/usr/local/bin/imgcheck"
	certificatesPath = "/etc/ssl/certs/ca-certificates.crt"
	user             = 65532
)

var architectures = map[elf.Machine]string{elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64"}

func main() {
	log.SetFlags(0)
	certificates := flag.String("certificates", certificatesPath, "the root certificates to put in the image")
	flag.Parse()
	if flag.NArg() < 2 {
		log.Fatal("usage: container [-certificates FILE] LAYOUT BINARY...")
	}
	if err := write(flag.Arg(0), *certificates, flag.Args()[1:]); err != nil {
		log.Fatal(err)
	}
}

func write(dir, certificatesFile string, binaries []string) error {
	certificates, err := os.ReadFile(certificatesFile)
	if err != nil {
		return err
	}
	var platforms v1.ImageIndex = empty.Index
	for _, binary := range binaries {
		entry, err := build(binary, certificates)
		if err != nil {
			return fmt.Errorf("%s: %w", binary, err)
		}
		platforms = mutate.AppendManifests(platforms, entry)
	}
	_, err = layout.Write(dir, mutate.AppendManifests(empty.Index, mutate.IndexAddendum{
		Add:        platforms,
		Descriptor: v1.Descriptor{Annotations: map[string]string{"org.opencontainers.image.ref.name": "latest"}},
	}))
	return err
}

func build(binary string, certificates []byte) (mutate.IndexAddendum, error) {
	var entry mutate.IndexAddendum
	content, err := os.ReadFile(binary)
	if err != nil {
		return entry, err
	}
	header, err := elf.NewFile(bytes.NewReader(content))
	if err != nil {
		return entry, err
	}
	platform := &v1.Platform{OS: "linux", Architecture: architectures[header.Machine]}
	if platform.Architecture == "" {
		return entry, fmt.Errorf("no image is made for %v", header.Machine)
	}
	layer, err := rootLayer(content, certificates)
	if err != nil {
		return entry, err
	}
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	base, err = mutate.ConfigFile(base, &v1.ConfigFile{
		OS: platform.OS, Architecture: platform.Architecture, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: []string{program},
			Env:        []string{"PATH=/usr/local/bin", "HOME=/home/imgcheck"},
			User:       fmt.Sprintf("%d:%[1]d", user),
			WorkingDir: "/home/imgcheck",
			Labels:     map[string]string{"org.opencontainers.image.title": "imgcheck", "org.opencontainers.image.licenses": "Apache-2.0"},
		},
	})
	if err != nil {
		return entry, err
	}
	entry.Platform = platform
	entry.Add, err = mutate.Append(base, mutate.Addendum{Layer: layer, History: v1.History{CreatedBy: "COPY imgcheck " + program}})
	return entry, err
}

func rootLayer(binary, certificates []byte) (v1.Layer, error) {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	var err error
	add := func(path string, mode int64, owner int, content []byte) {
		// A name that ends in a slash makes a folder.
		header := &tar.Header{Name: strings.TrimPrefix(path, "/"), Mode: mode, Uid: owner, Gid: owner, Size: int64(len(content))}
		err = cmp.Or(err, writer.WriteHeader(header))
		_, writeErr := writer.Write(content)
		err = cmp.Or(err, writeErr)
	}
	for _, dir := range []string{"/etc/", "/etc/ssl/", "/etc/ssl/certs/", "/home/", "/usr/", "/usr/local/", "/usr/local/bin/"} {
		add(dir, 0o755, 0, nil)
	}
	add("/tmp/", 0o1777, 0, nil)
	add("/home/imgcheck/", 0o755, user, nil)
	add("/etc/passwd", 0o644, 0, fmt.Appendf(nil, "imgcheck:x:%d:%[1]d::/home/imgcheck:/sbin/nologin\n", user))
	add(certificatesPath, 0o644, 0, certificates)
	add(program, 0o755, 0, binary)
	err = cmp.Or(err, writer.Close())
	if err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
}
