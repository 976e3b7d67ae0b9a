package translate

import (
	"time"

	"github.com/routeset/xds/pkg/mesh"
)

// Linger is how long after picking a route a request may still look up its cluster, as far as the route bounds it.
func Linger(r *mesh.Route) time.Duration {
	retries := r.Timeout
	if r.Retry != nil && retries == 0 {
		retries = time.Duration(r.Retry.Attempts) * (r.Retry.Timeout + max(r.Retry.Max, 10*r.Retry.Base))
	}
	return r.Fault.Delay + retries
}
