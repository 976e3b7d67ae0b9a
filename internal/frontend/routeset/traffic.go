package routeset

import (
	"net/http"
	"slices"
	"strconv"

	"k8s.io/utils/ptr"

	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/pkg/mesh"
)

func retry(r v1beta1.Retry) *mesh.Retry {
	if r.Attempts == nil && r.TimeoutMillis == 0 && len(r.Conditions) == 0 && r.Backoff == (v1beta1.Backoff{}) {
		return nil
	}
	out := &mesh.Retry{
		Attempts: ptr.Deref(r.Attempts, mesh.DefaultRetries), Timeout: millis(r.TimeoutMillis),
		Base: millis(r.Backoff.BaseMillis), Max: millis(r.Backoff.MaxMillis),
	}
	if out.Base == 0 && out.Max > 0 {
		out.Base = min(mesh.DefaultBackoff, out.Max)
	}
	switch {
	case out.Attempts == 0:
	case len(r.Conditions) == 0:
		out.IdempotentOnly = true
		out.On = mesh.RetryConditions{Statuses: []uint32{502, 503, 504}, Reset: true}
	default:
		for _, condition := range r.Conditions {
			addCondition(&out.On, condition)
		}
	}
	return out
}

func addCondition(c *mesh.RetryConditions, condition string) {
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

// grpcToHTTP holds the usual HTTP status of each gRPC status.
var grpcToHTTP = [...]uint32{
	http.StatusOK, 499, http.StatusInternalServerError, http.StatusBadRequest, http.StatusGatewayTimeout,
	http.StatusNotFound, http.StatusConflict, http.StatusForbidden, http.StatusTooManyRequests, http.StatusBadRequest,
	http.StatusConflict, http.StatusBadRequest, http.StatusNotImplemented, http.StatusInternalServerError,
	http.StatusServiceUnavailable, http.StatusInternalServerError, http.StatusUnauthorized,
}

func percent(given *float64, otherwise int) float64 { return ptr.Deref(given, float64(otherwise)) }

func fault(f v1beta1.Fault) (out mesh.Fault) {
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
