package mesh

import (
	"net/http"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/routeset/xds/api/v1beta1"
)

// DefaultRetries counts the retries of a rule that names no number.
const DefaultRetries = 2

// DefaultBackoff bounds the wait before a first retry, for a rule that names no bound.
const DefaultBackoff = v1beta1.DefaultBackoffMillis * time.Millisecond

// BufferLimit is the largest body that is retried or, if its length is declared, mirrored.
const BufferLimit = 1 << 20

// FreshConnection is how long a caller's connection counts as new, so that no idle timeout can have closed the backend's.
const FreshConnection = 100 * time.Millisecond

// SafeMethods are those that a rule without a Retry repeats after a reset, on a connection that is not new.
var SafeMethods = []string{"GET", "HEAD", "OPTIONS", "TRACE"}

// IdempotentMethods are those that a Retry without conditions repeats after they reached a backend.
var IdempotentMethods = []string{"GET", "HEAD", "OPTIONS", "PUT", "DELETE", "TRACE"}

// Retry is an explicit retry policy. Whatever its conditions, it covers requests that never reached the backend.
type Retry struct {
	Attempts int
	// Timeout bounds each try, and is 0 for none.
	Timeout time.Duration
	// Base and Max are 0 for the default back-off.
	Base, Max time.Duration
	// IdempotentOnly limits On to IdempotentMethods.
	IdempotentOnly bool
	On             RetryConditions
}

// RetryConditions are the failures of a backend that are retried.
type RetryConditions struct {
	Statuses, GRPCStatuses []uint32
	// Any5xx and Reset each include a reset and a try's timeout.
	Any5xx, Reset bool
}

// Fault is a delay and an abort. Each is off if its percentage is 0.
type Fault struct {
	DelayPercent, AbortPercent float64
	Delay                      time.Duration
	// HTTPStatus is what an aborted caller gets, unless GRPC is set and it speaks gRPC.
	HTTPStatus uint32
	GRPC       bool
	GRPCStatus uint32
}

// HTTPToGRPC is how gRPC reads an HTTP status.
func HTTPToGRPC(status int) codes.Code {
	switch status {
	case http.StatusBadRequest:
		return codes.Internal
	case http.StatusUnauthorized:
		return codes.Unauthenticated
	case http.StatusForbidden:
		return codes.PermissionDenied
	case http.StatusNotFound:
		return codes.Unimplemented
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return codes.Unavailable
	}
	return codes.Unknown
}
