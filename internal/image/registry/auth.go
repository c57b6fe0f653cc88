package registry

import (
	"context"
	"errors"
	"net/http"
	"net/netip"
	"slices"
	"sync/atomic"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"
)

// An authorizer answers a challenge on whichever request it comes, as containerd does. It reads the
// user's logins anew for each, so one that is renewed during a download is used.
type authorizer struct {
	endpoint endpoint
	client   *auth.Client
	login    atomic.Pointer[login] // the last one, for the message that a refusal gets
}

func newAuthorizer(e endpoint, t *retryTransport) *authorizer {
	a := &authorizer{endpoint: e}
	a.client = &auth.Client{
		Client: &http.Client{Transport: t, CheckRedirect: a.checkRedirect}, Cache: auth.NewCache(), ClientID: "imgcheck",
		Credential: a.credential, BlockedRealmPrefixes: auth.DefaultBlockedRealmPrefixes(),
	}
	// Otherwise a registry elsewhere may not name a token service on this machine.
	if e.allowHTTP || isLoopback(hostname(e.repository.RegistryStr())) {
		a.client.BlockedRealmPrefixes = slices.DeleteFunc(a.client.BlockedRealmPrefixes, func(p netip.Prefix) bool { return p.Addr().IsLoopback() })
	}
	return a
}

func (a *authorizer) credential(ctx context.Context, host string) (auth.Credential, error) {
	if host != a.endpoint.repository.RegistryStr() {
		return auth.EmptyCredential, nil
	}
	// A helper may wait for a password, and Ctrl-C must still work.
	found := make(chan *login, 1)
	go func() { found <- findLogin(a.endpoint.repository) }()
	select {
	case <-ctx.Done():
		return auth.EmptyCredential, context.Cause(ctx)
	case l := <-found:
		a.login.Store(l)
		if l.source == "" {
			return auth.EmptyCredential, nil
		}
		c := l.config
		return auth.Credential{Username: c.Username, Password: c.Password, RefreshToken: c.IdentityToken, AccessToken: c.RegistryToken}, nil
	}
}

// checkRedirect keeps a mirror's own headers, which may be secrets, from other hosts. The library does so for Authorization.
func (a *authorizer) checkRedirect(req *http.Request, via []*http.Request) error {
	if req.URL.Host != via[0].URL.Host {
		for key := range a.endpoint.header {
			req.Header.Del(key)
		}
	}
	if len(via) >= 10 {
		return errors.New("stopped after 10 redirects")
	}
	return nil
}

// RoundTrip follows redirects too. A refusal by the token service is a [*transport.Error].
func (a *authorizer) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Path == "/v2/" {
		return a.ping(req)
	}
	// Not every challenge states a scope.
	ctx := auth.WithScopes(req.Context(), a.endpoint.repository.Scope(transport.PullScope))
	own := req.Clone(ctx)
	for key, values := range a.endpoint.header {
		own.Header[key] = values
	}
	resp, err := a.client.Do(own)
	if err != nil {
		return nil, asRefusal(err)
	}
	// A name that only redirects to a public registry leaves the challenge to that one.
	if resp.StatusCode == http.StatusUnauthorized && req.Method == http.MethodGet && resp.Request.URL.Host != req.URL.Host {
		elsewhere := req.Clone(req.Context())
		elsewhere.URL, elsewhere.Host, elsewhere.Response = resp.Request.URL, "", resp.Request.Response
		if second, err := a.client.Do(elsewhere); err == nil {
			resp.Body.Close()
			return second, nil
		}
	}
	return resp, nil
}

// ping hides the challenge from go-containerregistry, which would answer it by rules of its own.
func (a *authorizer) ping(req *http.Request) (*http.Response, error) {
	resp, err := a.client.Client.Transport.RoundTrip(req)
	if err == nil && resp.StatusCode == http.StatusUnauthorized {
		resp.StatusCode = http.StatusOK
	}
	return resp, err
}

func asRefusal(err error) error {
	if errors.Is(err, auth.ErrBasicCredentialNotFound) {
		return &transport.Error{StatusCode: http.StatusUnauthorized}
	}
	answer, ok := errors.AsType[*errcode.ErrorResponse](err)
	if !ok {
		return err
	}
	refusal := &transport.Error{StatusCode: answer.StatusCode}
	for _, e := range answer.Errors {
		refusal.Errors = append(refusal.Errors, transport.Diagnostic{Code: transport.ErrorCode(e.Code), Message: e.Message})
	}
	return refusal
}
