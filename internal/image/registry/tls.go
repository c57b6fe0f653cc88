package registry

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// tlsConfig adds to the system's authorities those of Options.CAFile and the endpoint, and what
// Docker's and Podman's certs.d folders hold for the registry.
func (o Options) tlsConfig(e endpoint) (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: e.skipVerify}
	if o.CAFile != "" {
		if err := trust(config, o.CAFile); err != nil {
			return nil, fmt.Errorf("--ca-file: %w", err)
		}
	}
	for _, file := range e.authorities {
		if err := trust(config, file); err != nil {
			return nil, err
		}
	}
	for _, pair := range e.clientCertificates {
		client, err := tls.LoadX509KeyPair(pair[0], pair[1])
		if err != nil {
			return nil, fmt.Errorf("the client certificate %s: %w", pair[0], err)
		}
		config.Certificates = append(config.Certificates, client)
	}
	dirs := []string{"/etc/docker", "/etc/containers"}
	if home, err := os.UserHomeDir(); err == nil {
		dirs = append(dirs, filepath.Join(home, ".docker"), filepath.Join(home, ".config", "containers"), filepath.Join(home, ".config", "docker"))
	}
	for _, dir := range dirs {
		dir = filepath.Join(dir, "certs.d", e.repository.RegistryStr())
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
