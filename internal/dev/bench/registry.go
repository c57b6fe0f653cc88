//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// localRegistry is the CNCF's registry, serving a folder on loopback.
type localRegistry struct {
	dir, address string
	server       *exec.Cmd
}

func startRegistry(ctx context.Context, dir string) (*localRegistry, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &localRegistry{dir: dir, address: listener.Addr().String()}
	config := filepath.Join(dir, "config.yml")
	text := fmt.Appendf(nil, "version: 0.1\nlog: {level: error}\nstorage: {filesystem: {rootdirectory: %q}}\nhttp: {addr: %q}\n", dir, r.address)
	if err := errors.Join(listener.Close(), os.MkdirAll(dir, 0o755), os.WriteFile(config, text, 0o644)); err != nil {
		return nil, err
	}
	accessLog, err := os.Create(r.accessLog())
	if err != nil {
		return nil, err
	}
	defer accessLog.Close()
	r.server = exec.CommandContext(ctx, "docker-registry", "serve", config)
	r.server.Stdout = accessLog
	if err := r.server.Start(); err != nil {
		return nil, err
	}
	for range 600 {
		if conn, err := net.Dial("tcp", r.address); err == nil {
			return r, conn.Close()
		}
		time.Sleep(100 * time.Millisecond)
	}
	r.stop()
	return nil, errors.New("docker-registry did not start")
}

func (r *localRegistry) stop() {
	_ = r.server.Process.Kill()
	_ = r.server.Wait()
}

func (r *localRegistry) accessLog() string { return filepath.Join(r.dir, "access.log") }

func (r *localRegistry) blobFile(digest v1.Hash) string {
	return filepath.Join(r.dir, "docker/registry/v2/blobs", digest.Algorithm, digest.Hex[:2], digest.Hex, "data")
}

// requestsFor counts the requests so far that name any of the layers.
func (r *localRegistry) requestsFor(layers []v1.Descriptor) (int, error) {
	time.Sleep(200 * time.Millisecond) // a line is written after its response
	text, err := os.ReadFile(r.accessLog())
	count := 0
	for _, layer := range layers {
		count += bytes.Count(text, []byte("/blobs/"+layer.Digest.String()))
	}
	return count, err
}
