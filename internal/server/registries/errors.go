package registries

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"syscall"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/imgcheck/imgcheck/internal/base/safetext"
	"github.com/imgcheck/imgcheck/internal/image/manifest"
	"github.com/imgcheck/imgcheck/internal/image/registry"
)

// Errors that callers can test for.
var (
	ErrNotAllowed = registry.ErrNotAllowed
	ErrNotImage   = manifest.ErrNotImage
)

func status(err error) int {
	if refusal, ok := errors.AsType[*transport.Error](err); ok {
		return refusal.StatusCode
	}
	return 0
}

// says reports whether a 404 has one of some error codes in its body. Without that it may come from a proxy.
func says(err error, codes ...transport.ErrorCode) bool {
	refusal, ok := errors.AsType[*transport.Error](err)
	return ok && refusal.StatusCode == http.StatusNotFound &&
		slices.ContainsFunc(refusal.Errors, func(d transport.Diagnostic) bool { return slices.Contains(codes, d.Code) })
}

// Deleted reports whether the registry itself said that it does not have a manifest or its repository.
func Deleted(err error) bool {
	const harbors = "NOT_FOUND"
	return says(err, transport.ManifestUnknownErrorCode, transport.NameUnknownErrorCode, harbors)
}

// Absent is [Deleted], or the same for a blob.
func Absent(err error) bool { return Deleted(err) || says(err, transport.BlobUnknownErrorCode) }

// Passing reports whether an error is of a kind that time may cure: an outage, a proxy without its route, a rate limit,
// a full disk, or credentials that are about to be renewed.
func Passing(err error) bool {
	code := status(err)
	if code == http.StatusNotFound {
		return !Absent(err)
	}
	if code != 0 {
		return code >= 500 || slices.Contains([]int{http.StatusTooManyRequests, http.StatusRequestTimeout, http.StatusUnauthorized, http.StatusForbidden}, code)
	}
	_, network := errors.AsType[net.Error](err)
	return network || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ENOSPC)
}

// urlQuery matches the part of a URL in which object stores put a signature.
var urlQuery = regexp.MustCompile(`(https?://[^\s?"]+)\?[^\s"]+`)

// Describe words an error so that it can be stored, logged and sent.
func Describe(err error) string {
	return safetext.Shorten(safetext.Lines(urlQuery.ReplaceAllString(err.Error(), "$1")), 2000)
}
