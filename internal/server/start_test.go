package server_test

import (
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/imgcheck/imgcheck/internal/dev/servertest"
)

func TestRefusalsToStart(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	writeFile(t, home+"/hosts.yaml", twoHosts)
	writeFile(t, home+"/config.yaml", "command: [run]")
	writeFile(t, home+"/empty", "\n")
	registry := "--registry " + servertest.FreeAddress(t)
	for flags, want := range map[string]string{
		"":                                 "--registry HOST",
		"--registry r.example/ml":          "no path",
		"--registry registry":              "a dot or a port",
		registry + " --listen :0":          "IMGCHECK_TOKEN",
		registry + " --listen 8080":        "HOST:PORT",
		registry + " --token-file empty":   "is empty",
		registry + " --match ml/*=t5":      `no host is named "t5"`,
		registry + " --match ml/*":         "PATTERN=HOSTS",
		registry + " --config config.yaml": "every image",
		registry + " --data empty":         "opening the database in empty",
		registry + " --ca-file empty":      "no certificate",
		registry + " --workers 0":          "--workers",
		registry + " --tls-cert empty":     "--tls-key",
		registry + " --slack " + token:     "https://",
		registry + " --database postgres://user:" + token + "%zz@/db": "percent-encoded",
	} {
		p := servertest.Start(t, command(t, home, strings.Fields("serve --listen 127.0.0.1:0 --host hosts.yaml "+flags)...))
		servertest.Eventually(t, "a refusal of "+flags, p.Exited)
		if status := p.Cmd.ProcessState.ExitCode(); status != 2 || !strings.Contains(p.Output(), want) || strings.Contains(p.Output(), token) {
			t.Errorf("%s: status %d, want 2 and %q in: %s", flags, status, want, p.Output())
		}
	}
}

func TestTLS(t *testing.T) {
	t.Parallel()
	lender := httptest.NewTLSServer(nil) // of a certificate for 127.0.0.1, and a client that trusts it
	defer lender.Close()
	pair := lender.TLS.Certificates[0]
	s := newService(t, "--registry", startMemoryRegistry(t).host, "--tls-cert", "tls.crt", "--tls-key", "tls.key")
	s.write("tls.crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]})))
	s.write("tls.key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(pair.PrivateKey))})))
	s.start()
	secure := lender.Client()
	secure.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	response, err := secure.Get(strings.Replace(s.url, "http:", "https:", 1) + "/grid?host=t4&token=" + token)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if cookies := response.Cookies(); len(cookies) != 1 || !cookies[0].Secure || response.Header.Get("Location") != "/grid?host=t4" {
		t.Errorf("signing in gives %v", response.Header)
	}
}
