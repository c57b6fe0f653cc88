package registry

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// tlsConfig adds to the system's authorities those of Options.CAFile, and what
// Docker's and Podman's certs.d folders hold for the registry.
func (o Options) tlsConfig(registry string) (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: o.Insecure}
	if o.CAFile != "" {
		if err := trust(config, o.CAFile); err != nil {
			return nil, fmt.Errorf("--ca-file: %w", err)
		}
	}
	dirs := []string{"/etc/docker", "/etc/containers"}
	if home, err := os.UserHomeDir(); err == nil {
		dirs = append(dirs, filepath.Join(home, ".docker"), filepath.Join(home, ".config", "containers"), filepath.Join(home, ".config", "docker"))
	}
	for _, dir := range dirs {
		dir = filepath.Join(dir, "certs.d", registry)
		// These are often for root alone. What cannot be read is done without.
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			file := filepath.Join(dir, entry.Name())
			if strings.HasSuffix(file, ".crt") {
				_ = trust(config, file)
			} else if stem, ok := strings.CutSuffix(file, ".cert"); ok {
				if client, err := tls.LoadX509KeyPair(file, stem+".key"); err == nil {
					config.Certificates = append(config.Certificates, client)
				}
			}
		}
	}
	return config, nil
}

func trust(config *tls.Config, file string) error {
	pem, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	if config.RootCAs == nil {
		config.RootCAs, err = x509.SystemCertPool()
		if err != nil {
			config.RootCAs = x509.NewCertPool()
		}
	}
	if !config.RootCAs.AppendCertsFromPEM(pem) {
		return fmt.Errorf("%s holds no certificate in PEM form", file)
	}
	return nil
}
