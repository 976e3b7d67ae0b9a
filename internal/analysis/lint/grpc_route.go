package lint

import (
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routeset/xds/api/gatewayroute"
)

// filterGaps says what proxyless clients do about each type of filter.
var filterGaps = map[gateway.HTTPRouteFilterType]string{
	gateway.HTTPRouteFilterRequestHeaderModifier:  "change no headers",
	gateway.HTTPRouteFilterResponseHeaderModifier: "change no headers",
	gateway.HTTPRouteFilterRequestMirror:          "send no copies",
	gateway.HTTPRouteFilterRequestRedirect:        "follow no redirect, and fail the call with UNKNOWN",
	gateway.HTTPRouteFilterURLRewrite:             "rewrite nothing",
}

// routeGaps is ruleGaps for a rule of an HTTPRoute or a GRPCRoute.
func routeGaps(rule *gatewayroute.Rule, gap gapFunc) {
	filters := func(list string, all []gateway.HTTPRouteFilter) {
		for i, f := range all {
			gap(filterGaps[f.Type] != "", gatewayroute.Item(list, i), filterGaps[f.Type])
		}
	}
	filters("filters", rule.Filters)
	for i, ref := range rule.BackendRefs {
		filters(gatewayroute.Item("backendRefs", i)+".filters", ref.Filters)
	}
	gap(rule.SessionPersistence != nil, "sessionPersistence", "get no session key, and split each call at random")
	gap(rule.Retry != nil, "retry", "retry no HTTP status and no reset")
	gap(rule.Retry != nil && rule.Timeouts != nil && rule.Timeouts.BackendRequest != nil, "timeouts.backendRequest",
		"have no timeout for one try")
}
