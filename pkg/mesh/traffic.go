package mesh

import (
	"net/http"
	"slices"
	"strconv"
	"time"

	"google.golang.org/grpc/codes"
	"k8s.io/utils/ptr"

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

func retry(r v1beta1.Retry) *Retry {
	if r.Attempts == nil && r.TimeoutMillis == 0 && len(r.Conditions) == 0 && r.Backoff == (v1beta1.Backoff{}) {
		return nil
	}
	out := &Retry{
		Attempts: ptr.Deref(r.Attempts, DefaultRetries), Timeout: millis(r.TimeoutMillis),
		Base: millis(r.Backoff.BaseMillis), Max: millis(r.Backoff.MaxMillis),
	}
	if out.Base == 0 && out.Max > 0 {
		out.Base = min(DefaultBackoff, out.Max)
	}
	switch {
	case out.Attempts == 0:
	case len(r.Conditions) == 0:
		out.IdempotentOnly = true
		out.On = RetryConditions{Statuses: []uint32{502, 503, 504}, Reset: true}
	default:
		for _, condition := range r.Conditions {
			out.On.add(condition)
		}
	}
	return out
}

func (c *RetryConditions) add(condition string) {
	if status, err := strconv.ParseUint(condition, 10, 16); err == nil {
		c.Statuses = appendNew(c.Statuses, uint32(status))
	} else if code, ok := v1beta1.ParseGRPCStatus(condition); ok {
		c.GRPCStatuses = appendNew(c.GRPCStatuses, code)
	}
	c.Any5xx = c.Any5xx || condition == "5xx"
	c.Reset = c.Reset || condition == "reset"
}

func appendNew(all []uint32, n uint32) []uint32 {
	if slices.Contains(all, n) {
		return all
	}
	return append(all, n)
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

// grpcToHTTP holds the usual HTTP status of each gRPC status.
var grpcToHTTP = [...]uint32{
	http.StatusOK, 499, http.StatusInternalServerError, http.StatusBadRequest, http.StatusGatewayTimeout,
	http.StatusNotFound, http.StatusConflict, http.StatusForbidden, http.StatusTooManyRequests, http.StatusBadRequest,
	http.StatusConflict, http.StatusBadRequest, http.StatusNotImplemented, http.StatusInternalServerError,
	http.StatusServiceUnavailable, http.StatusInternalServerError, http.StatusUnauthorized,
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

func percent(given *float64, otherwise int) float64 { return ptr.Deref(given, float64(otherwise)) }

func fault(f v1beta1.Fault) (out Fault) {
	if p := percent(f.DelayPercentage, f.Percentage); p > 0 && f.DelayMillis > 0 {
		out.DelayPercent, out.Delay = p, millis(f.DelayMillis)
	}
	p := percent(f.AbortPercentage, f.Percentage)
	if p == 0 || f.Abort == (v1beta1.Abort{}) {
		return out
	}
	out.AbortPercent, out.HTTPStatus = p, uint32(f.Abort.HTTPStatus)
	if f.Abort.GRPCStatus != "" {
		out.GRPCStatus, out.GRPC = v1beta1.ParseGRPCStatus(f.Abort.GRPCStatus)
	} else if f.Abort.HTTP2Status != "" {
		out.GRPCStatus, out.GRPC = v1beta1.ParseHTTP2Status(f.Abort.HTTP2Status)
	}
	if out.GRPC {
		out.HTTPStatus = grpcToHTTP[out.GRPCStatus]
	}
	return out
}
