package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/imgcheck/imgcheck/internal/base/release"
)

// retryPolicy says how often and how long a failing request is tried.
type retryPolicy struct {
	requests   int           // tries of one request
	resumes    int           // tries to go on with a download while no byte arrives
	backoff    time.Duration // the first pause; each is twice the last
	retryAfter time.Duration // the longest Retry-After that is waited for
	stall      time.Duration // silence after which a connection is given up
}

var defaultRetryPolicy = retryPolicy{requests: 4, resumes: 6, backoff: 500 * time.Millisecond, retryAfter: 2 * time.Minute, stall: 30 * time.Second}

func (p retryPolicy) pause(ctx context.Context, attempt int) error {
	wait := p.backoff << (attempt - 1)
	return sleep(ctx, wait/2+rand.N(wait/2+1)) // so that jobs which failed together do not return together
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// retryTransport repeats requests that may yet succeed, and fails those that hang.
type retryTransport struct {
	retryPolicy
	base     *http.Transport
	insecure bool
}

func (o Options) newTransport(e endpoint) (*retryTransport, error) {
	tlsConfig, err := o.tlsConfig(e)
	if err != nil {
		return nil, err
	}
	t := &retryTransport{retryPolicy: cmp.Or(o.retryPolicy, defaultRetryPolicy), insecure: e.allowHTTP}
	t.stall = cmp.Or(max(o.Stall, 0), t.stall)
	// HTTP/1.1: each layer gets a connection of its own, which a stall can end alone.
	t.base = &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 15 * time.Second}).DialContext,
		TLSClientConfig:     tlsConfig,
		TLSHandshakeTimeout: 15 * time.Second,
		IdleConnTimeout:     30 * time.Second,
		MaxIdleConnsPerHost: 8,
		DisableCompression:  true,
	}
	return t, nil
}

func (t *retryTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if err := checkDestination(req, t.insecure); err != nil {
		return nil, err
	}
	// A form is a request for a token. Other bodies are uploads, which must not be sent twice.
	isForm := req.GetBody != nil && req.Header.Get("Content-Type") == "application/x-www-form-urlencoded"
	repeatable := req.Body == nil || req.Body == http.NoBody || isForm
	for attempt := 1; ; attempt++ {
		resp, err := t.try(req, isForm)
		transient := err != nil && isTransient(err) || err == nil && isTransientStatus(resp.StatusCode)
		lastTry := attempt == t.requests || req.Context().Err() != nil
		if !repeatable || !transient || lastTry {
			return resp, err
		}
		// Each try is a long wait, but a pull-through cache may be fetching the whole blob meanwhile.
		if errors.Is(err, errStalled) && attempt > 1 && !isBlobRequest(req) {
			return nil, err
		}
		if resp != nil {
			wait := retryAfter(resp.Header.Get("Retry-After"))
			if wait > t.retryAfter {
				return resp, nil
			}
			resp.Body.Close()
			if err := sleep(req.Context(), wait); err != nil {
				return nil, err
			}
		}
		if err := t.pause(req.Context(), attempt); err != nil {
			return nil, err
		}
	}
}

func (t *retryTransport) try(req *http.Request, rewind bool) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(req.Context())
	req = req.Clone(ctx)
	req.Header.Set("User-Agent", "imgcheck/"+release.String())
	if rewind {
		req.Body, _ = req.GetBody() // of a form in memory
	}
	watchdog := time.AfterFunc(t.stall, func() { cancel(errStalled) })
	resp, err := t.base.RoundTrip(req)
	watchdog.Stop()
	if err != nil {
		cancel(nil)
		return nil, err
	}
	// The authorizer reads the first challenge only, and some registries offer Negotiate before one that it knows.
	if challenges := resp.Header.Values("Www-Authenticate"); len(challenges) > 1 {
		resp.Header["Www-Authenticate"] = slices.DeleteFunc(challenges, func(c string) bool { return !knownChallenge.MatchString(c) })
	}
	resp.Body = &watchedBody{resp.Body, watchdog, t.stall, cancel}
	return resp, nil
}

var knownChallenge = regexp.MustCompile(`(?i)^(basic|bearer)\b`)

// watchedBody counts only the time spent waiting in Read, so a slow reader is no stall.
type watchedBody struct {
	io.ReadCloser
	watchdog *time.Timer
	stall    time.Duration
	cancel   context.CancelCauseFunc
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.watchdog.Reset(b.stall)
	defer b.watchdog.Stop()
	return b.ReadCloser.Read(p)
}

func (b *watchedBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}

// stallError is a [net.Error].
type stallError struct{}

var errStalled error = stallError{}

func (stallError) Error() string   { return "it stopped answering" }
func (stallError) Timeout() bool   { return true }
func (stallError) Temporary() bool { return true }

// isTransient leaves out a wrong address or certificate, which the user should hear of at once.
func isTransient(err error) bool {
	if dial, ok := errors.AsType[*net.OpError](err); ok && dial.Op == "dial" {
		return false
	}
	timeout, ok := errors.AsType[net.Error](err)
	return ok && timeout.Timeout() || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

func isTransientStatus(status int) bool {
	return status == http.StatusRequestTimeout || status == http.StatusTooManyRequests ||
		status >= 500 && status != http.StatusNotImplemented
}

// retryAfter reads the header in either form: seconds, or a date.
func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(header); err == nil {
		return time.Until(date)
	}
	return 0
}

var errPlainHTTP = errors.New("plain HTTP is used only with --insecure")

// checkDestination keeps credentials off plain HTTP, and requests away from the
// link-local addresses at which clouds hand out theirs.
func checkDestination(req *http.Request, insecure bool) error {
	host := req.URL.Hostname()
	if address, err := netip.ParseAddr(host); err == nil && address.Unmap().IsLinkLocalUnicast() {
		return fmt.Errorf("%s is a link-local address, where no registry keeps its data", host)
	}
	// Object storage may be plain, since blobs are checked against their digests.
	toStorage := req.Response != nil && req.Header.Get("Authorization") == "" && isBlobRequest(req)
	if req.URL.Scheme == "http" && !insecure && !isLoopback(host) && !toStorage {
		return errPlainHTTP
	}
	return nil
}

func isBlobRequest(req *http.Request) bool {
	for req.Response != nil && req.Response.Request != nil {
		req = req.Response.Request
	}
	return path.Base(path.Dir(req.URL.Path)) == "blobs"
}

func hostname(registry string) string { return (&url.URL{Host: registry}).Hostname() }
