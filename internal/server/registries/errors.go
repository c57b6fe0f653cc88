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

// Absent reports whether the registry said that it does not have something.
func Absent(err error) bool { return status(err) == http.StatusNotFound }

// Passing reports whether an error is of a kind that time may cure: an outage, a rate limit,
// a full disk, or credentials that are about to be renewed.
func Passing(err error) bool {
	if code := status(err); code != 0 {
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
