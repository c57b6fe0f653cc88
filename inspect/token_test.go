package inspect_test

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/imgcheck/imgcheck/inspect"
)

// startTokenService grants the user "me" the scopes that are asked for. It returns the registry's settings for it.
func startTokenService(t *testing.T) string {
	key := must(rsa.GenerateKey(rand.Reader, 2048))
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour)}
	certificate := must(x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key))
	encode := base64.RawURLEncoding.EncodeToString
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var access []string
		for _, scope := range r.URL.Query()["scope"] {
			if user, _, _ := r.BasicAuth(); user == "me" {
				parts := strings.Split(scope, ":")
				access = append(access, fmt.Sprintf(`{"type": %q, "name": %q, "actions": ["%s"]}`, parts[0], parts[1], strings.ReplaceAll(parts[2], ",", `","`)))
			}
		}
		token := encode(fmt.Appendf(nil, `{"alg": "RS256", "x5c": [%q]}`, base64.StdEncoding.EncodeToString(certificate))) + "." +
			encode(fmt.Appendf(nil, `{"iss": "test", "aud": %q, "exp": %d, "access": [%s]}`, r.FormValue("service"), template.NotAfter.Unix(), strings.Join(access, ",")))
		sum := sha256.Sum256([]byte(token))
		fmt.Fprintf(w, `{"token": "%s.%s"}`, token, encode(must(rsa.SignPKCS1v15(nil, key, crypto.SHA256, sum[:]))))
	}))
	t.Cleanup(server.Close)
	return fmt.Sprintf("auth: {token: {realm: %q, service: registry, issuer: test, rootcertbundle: %q}}",
		server.URL, fileOf(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})))
}

func TestRealRegistryWithATokenServiceOnAnotherPort(t *testing.T) {
	registry := startRegistry(t, startTokenService(t))
	reference := registry + "/team/app:1"
	run(t, "skopeo", "--insecure-policy", "copy", "--dest-tls-verify=false", "--dest-creds=me:x", "oci:"+layoutOf(t, arm)+":latest", "docker://"+reference)
	wantError(t, reference, uncached, "wants credentials", "none were found")
	t.Setenv("DOCKER_AUTH_CONFIG", `{"auths": {"`+registry+`/v2/": {"username": "me", "password": "x"}}}`)
	if image, err := inspect.Open(t.Context(), reference, uncached); err != nil || image.Platform() != "linux/arm64" {
		t.Error(image, err)
	}
}
