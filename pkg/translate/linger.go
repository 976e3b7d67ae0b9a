package translate

import (
	"cmp"
	"time"

	"github.com/routeset/xds/pkg/mesh"
)

// untimedRetries stands in for the span of retries that no timeout bounds. Envoy gives no sign when a cluster's last request has ended.
const untimedRetries = time.Hour

// Linger is how long after picking a route a request may still look up its cluster: after a delay, and for each retry.
// The default retries follow failures to connect, which the server's grace period covers.
func Linger(r *mesh.Route) time.Duration { return r.Fault.Delay + retrySpan(r) }

func retrySpan(r *mesh.Route) time.Duration {
	switch {
	case r.Timeout > 0:
		return r.Timeout
	case r.Retry == nil || r.Retry.Attempts == 0:
		return 0
	case r.Retry.Timeout == 0:
		return untimedRetries
	}
	backoff := cmp.Or(r.Retry.Max, 10*cmp.Or(r.Retry.Base, mesh.DefaultBackoff))
	return time.Duration(r.Retry.Attempts) * (r.Retry.Timeout + backoff)
}
