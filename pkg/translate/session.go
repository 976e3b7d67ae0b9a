package translate

import (
	"fmt"
	"math"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"

	"github.com/routeset/xds/pkg/mesh"
)

const requestID = "%REQ(x-request-id)%"

// offerKey narrows a route to the requests that lack its hash key. Envoy makes its own cookie too late for a split,
// so the request's ID serves as the key, and the response hands it to the caller.
func offerKey(route *routev3.Route, r *mesh.Route) {
	route.GetRoute().HashPolicy = hashByHeader("x-request-id")
	if name := r.Hash.Header; name != "" {
		absent := headerMatcher(name, mesh.Matcher{})
		absent.InvertMatch = true
		route.Match.Headers = append(route.Match.Headers, absent)
		route.ResponseHeadersToAdd = append(route.ResponseHeadersToAdd, headerOption(name, requestID, corev3.HeaderValueOption_ADD_IF_ABSENT))
		return
	}
	route.Match.Cookies = append(route.Match.Cookies, &routev3.CookieMatcher{
		Name: r.Hash.Cookie, StringMatch: stringMatcher(mesh.Matcher{Kind: mesh.Regexp, Value: ".+"}), InvertMatch: true,
	})
	cookie := plainText(r.Hash.Cookie) + "=" + requestID + "; Path=/; HttpOnly"
	if r.Session != nil && r.Session.Lifetime > 0 {
		cookie += fmt.Sprintf("; Max-Age=%.0f", math.Ceil(r.Session.Lifetime.Seconds()))
	}
	route.ResponseHeadersToAdd = append(route.ResponseHeadersToAdd, overwrite("x-mesh-cookie", cookie))
	runScript(route, setCookieScript)
}
