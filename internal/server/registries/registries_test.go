package registries

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/imgcheck/imgcheck/inspect"
	"github.com/imgcheck/imgcheck/internal/image/manifest"
	"github.com/imgcheck/imgcheck/internal/server/sender"
)

// Nothing here makes a request.

var someDigest = "sha256:" + strings.Repeat("0a", 32)

func allowing(tb testing.TB, hosts string) *Client {
	c, err := New(inspect.Options{AllowedRegistries: strings.Fields(hosts)})
	if err != nil {
		tb.Fatal(err)
	}
	return c
}

func TestLocate(t *testing.T) {
	for _, c := range []struct{ allowed, claimed, digest, named, want string }{
		{"https://A.example/ b.example", "a.example:443", "", "", "a.example"},
		{"index.docker.io", "docker.io", "", "", "docker.io"},
		{"a.example", "", "", "", "a.example"},
		{"a.example", "other.example", someDigest, "", "a.example, guessed"},
		{"a.example b.example", "a.example", "", "b.example", "b.example"},
		{"a.example", "other.example", "", "", "refused"},
		{"a.example", "a.example:5000", "", "", "refused"},
		{"a.example", "a.example", someDigest, "other.example", "refused"},
		{"a.example b.example", "", someDigest, "", "refused"},
		{"a.example b.example", "a.example.other.example", someDigest, "", "refused"},
	} {
		got, guessed, err := allowing(t, c.allowed).Locate(sender.Push{Registry: c.claimed, Digest: c.digest}, c.named)
		if guessed {
			got += ", guessed"
		}
		if err != nil {
			got = "refused"
		}
		if got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestParseReference(t *testing.T) {
	c := allowing(t, "a.example:5000 docker.io")
	for reference, want := range map[string]sender.Push{
		" docker://a.example:5000/ml/app ":       {Registry: "a.example:5000", Repository: "ml/app", Tag: "latest"},
		"a.example:5000/ml/app@" + someDigest:    {Registry: "a.example:5000", Repository: "ml/app", Digest: someDigest},
		"a.example:5000/ml/app:v1@" + someDigest: {Registry: "a.example:5000", Repository: "ml/app", Digest: someDigest},
		"python:3":                               {Registry: "docker.io", Repository: "library/python", Tag: "3"},
	} {
		if got, err := c.ParseReference(reference); err != nil || got != want {
			t.Errorf("%s: got %+v, %v", reference, got, err)
		}
	}
	if _, err := c.ParseReference("user:secret@a.example:5000/app"); err == nil || strings.Contains(err.Error(), "secret") {
		t.Errorf("a reference with a password: %v", err)
	}
}

func FuzzParseReference(f *testing.F) {
	f.Add("a.example/ml/app:v1@" + someDigest)
	c := allowing(f, "a.example")
	f.Fuzz(func(t *testing.T, reference string) {
		if push, err := c.ParseReference(reference); err == nil && (push.Registry != "a.example" || push.Validate() != nil) {
			t.Errorf("%q gives %+v", reference, push)
		}
	})
}

func TestDescribeDropsSignatures(t *testing.T) {
	err := fmt.Errorf("get %q: %w", "https://store.example/blob?X-Amz-Signature=secret&x=y", errors.New("timeout"))
	if got := Describe(err); got != `get "https://store.example/blob": timeout` {
		t.Errorf("got %s", got)
	}
}

func TestPassing(t *testing.T) {
	for code, want := range map[int]bool{400: false, 401: true, 403: true, 404: true, 429: true, 502: true} {
		if got := Passing(fmt.Errorf("pulling: %w", &transport.Error{StatusCode: code})); got != want {
			t.Errorf("status %d: got %t", code, got)
		}
	}
}

func TestOnlyTheRegistryCanSayThatAnImageIsGone(t *testing.T) {
	for code, want := range map[transport.ErrorCode]string{
		"MANIFEST_UNKNOWN": "deleted absent", "NAME_UNKNOWN": "deleted absent", "NOT_FOUND": "deleted absent", "BLOB_UNKNOWN": "absent", "": "passing",
	} {
		err := &transport.Error{StatusCode: 404, Errors: []transport.Diagnostic{{Code: code}}}
		for word, got := range map[string]bool{"deleted": Deleted(err), "absent": Absent(err), "passing": Passing(err)} {
			if got != strings.Contains(want, word) {
				t.Errorf("%q: %s is %t", code, word, got)
			}
		}
	}
}

// echoStore holds, under each digest, that digest's own text.
type echoStore struct{ manifest.Store }

func (echoStore) Blob(_ context.Context, d v1.Descriptor) (io.ReadCloser, error) {
	return io.NopCloser(strings.NewReader(d.Digest.Hex)), nil
}

func TestWhatIsRememberedIsBounded(t *testing.T) {
	store := newRememberingStore(echoStore{})
	for i := range 2 * maxRememberedCount {
		body, err := store.Blob(t.Context(), v1.Descriptor{Digest: v1.Hash{Hex: fmt.Sprint(i)}})
		if err != nil {
			t.Fatal(err)
		}
		if data, _ := io.ReadAll(body); string(data) != fmt.Sprint(i) {
			t.Errorf("blob %d is %q", i, data)
		}
	}
	if len(store.seen) != maxRememberedCount {
		t.Errorf("%d are remembered", len(store.seen))
	}
}
