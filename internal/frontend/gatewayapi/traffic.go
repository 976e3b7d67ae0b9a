package gatewayapi

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/utils/ptr"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routeset/xds/api/gatewayroute"
	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/pkg/mesh"
)

func (l *lowering) timeouts(timeouts *gateway.HTTPRouteTimeouts, retry *gateway.HTTPRouteRetry) {
	var try time.Duration
	if timeouts != nil {
		l.Timeout, try = gatewayroute.Duration(timeouts.Request), gatewayroute.Duration(timeouts.BackendRequest)
	}
	if retry == nil {
		// With one try, the limit on it is the limit on the request, and a valid one is no longer.
		l.Timeout = cmp.Or(try, l.Timeout)
		return
	}
	l.Retry = &mesh.Retry{
		Attempts: ptr.Deref(retry.Attempts, mesh.DefaultRetries), Timeout: try,
		// Envoy multiplies it, and refuses a result that is too long.
		Base: min(gatewayroute.Duration(retry.Backoff), v1beta1.MaxMillis*time.Millisecond),
		On:   mesh.RetryConditions{Reset: true},
	}
	for _, code := range retry.Codes {
		l.Retry.On.Statuses = append(l.Retry.On.Statuses, uint32(code))
	}
	slices.Sort(l.Retry.On.Statuses)
	l.Retry.On.Statuses = slices.Compact(l.Retry.On.Statuses)
}

// defaultSessionName can be the same for all rules, since a token is only a key to hash.
const defaultSessionName = "route-session"

func (l *lowering) session(s *gateway.SessionPersistence) {
	if s == nil {
		return
	}
	l.Session = &mesh.Session{}
	if isPermanent(s) {
		l.Session.Lifetime = gatewayroute.Duration(s.AbsoluteTimeout)
	}
	name := ptr.Deref(s.SessionName, defaultSessionName)
	if ptr.Deref(s.Type, "") == gateway.HeaderBasedSessionPersistence {
		l.Sticky.Header = name
	} else {
		l.Sticky.Cookie = name
	}
}

func isPermanent(s *gateway.SessionPersistence) bool {
	return s.CookieConfig != nil && ptr.Deref(s.CookieConfig.LifetimeType, "") == gateway.PermanentCookieLifetimeType
}
