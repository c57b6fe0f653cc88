package registry

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// explained replaces an error's words, and keeps it as the cause.
type explained struct {
	message string
	cause   error
}

func (e *explained) Error() string { return e.message }
func (e *explained) Unwrap() error { return e.cause }

// explain says what went wrong and what to do. It leaves out URLs, whose queries may hold signatures.
func (c *Client) explain(err error) error {
	if errors.Is(err, context.Canceled) {
		return err
	}
	// Where HTTP is tried after HTTPS, its refusal says less than the certificate does.
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if refusal, ok := errors.AsType[*transport.Error](err); ok && !untrusted {
		return &explained{c.explainRefusal(refusal), err}
	}
	host, cause := c.endpoint.repository.RegistryStr(), err
	if failed, ok := errors.AsType[*url.Error](err); ok {
		cause = failed.Err
		if u, err := url.Parse(failed.URL); err == nil {
			host = u.Host
		}
	}
	_, notTLS := errors.AsType[tls.RecordHeaderError](cause)
	notTLS = notTLS || errors.Is(cause, http.ErrSchemeMismatch)
	_, broken := errors.AsType[net.Error](cause)
	var message string
	switch {
	case untrusted:
		message = fmt.Sprintf("the certificate of %s is not trusted (%v); pass its authority's with --ca-file, or skip the check with --insecure", host, cause)
	case notTLS && !c.endpoint.allowHTTP && !isLoopback(hostname(host)):
		message = host + " speaks plain HTTP; allow that with --insecure"
	case isDial(err):
		dial, _ := errors.AsType[*net.OpError](err)
		message = fmt.Sprintf("cannot reach %s (%v); check the name, the network and HTTPS_PROXY", host, dial)
	case errors.Is(err, errStalled):
		message = fmt.Sprintf("the connection to %s failed (%v); try again, or raise --stall-timeout", host, errStalled)
	case notTLS:
		return err // of both tries, of which the second tells more
	case broken || errors.Is(cause, io.ErrUnexpectedEOF) || errors.Is(cause, io.EOF):
		message = fmt.Sprintf("the connection to %s failed (%v); try again", host, cause)
	default:
		message = cause.Error()
	}
	return &explained{message, err}
}

func isDial(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && (op.Op == "dial" || op.Op == "proxyconnect")
}

func (c *Client) explainRefusal(refusal *transport.Error) string {
	host := c.endpoint.repository.RegistryStr()
	said := fmt.Sprintf("%d %s", refusal.StatusCode, http.StatusText(refusal.StatusCode))
	if len(refusal.Errors) > 0 {
		said = fmt.Sprintf("%d %.300s", refusal.StatusCode, cmp.Or(refusal.Errors[0].Message, string(refusal.Errors[0].Code)))
	}
	var asked string
	if req := refusal.Request; req != nil {
		if isBlobRequest(req) && req.URL.Host != host && req.Response != nil {
			return fmt.Sprintf("%s keeps it at %s, which answered %s; check that this machine may reach that storage", host, req.URL.Host, said)
		}
		asked = req.URL.Path
		if isBlobRequest(req) {
			asked = "/blobs/"
		}
	}
	switch status := refusal.StatusCode; {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return c.explainDenial(said)
	case status == http.StatusNotFound && asked == "/blobs/":
		return fmt.Sprintf("%s does not have it (%s); push the image again", host, said)
	case status == http.StatusNotFound && strings.Contains(asked, "/manifests/"):
		kind, identifier := "tag", asked[strings.LastIndexByte(asked, '/')+1:]
		if strings.Contains(identifier, ":") {
			kind = "digest"
		}
		return fmt.Sprintf("%s %s not found in %s (%s); check the spelling, and that the push has finished", kind, identifier, c.endpoint.repository, said)
	case status == http.StatusNotFound && asked == "":
		return fmt.Sprintf("the token service of %s answered %s", host, said)
	case status == http.StatusNotFound:
		return fmt.Sprintf("%s is not a container registry (%s); check the host and port", host, said)
	case status == http.StatusTooManyRequests:
		return fmt.Sprintf("%s is limiting requests (%s); log in for a higher limit, use a mirror, or try later", host, said)
	case status >= 500:
		return fmt.Sprintf("%s keeps failing (%s); try later", host, said)
	}
	return fmt.Sprintf("%s refused the request (%s)", host, said)
}

func (c *Client) explainDenial(said string) string {
	host, l := c.endpoint.repository.RegistryStr(), cmp.Or(c.authorizer.login.Load(), new(login))
	message := fmt.Sprintf("%s wants credentials for %s, and none were found (%s); check the name, or log in with `docker login %[1]s` or `podman login %[1]s`",
		host, c.endpoint.repository.RepositoryStr(), said)
	if l.source != "" {
		message = fmt.Sprintf("%s refused the credentials from %s (%s); check that they may pull %s, or renew them with `docker login %[1]s`",
			host, l.source, said, c.endpoint.repository.RepositoryStr())
	}
	for _, problem := range l.problems {
		message += "; passed over " + problem
	}
	return message
}
