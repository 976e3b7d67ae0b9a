package translate

import (
	"fmt"
	"strings"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	listenerv3 "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	statecommonv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/common/set_filter_state/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	setstatev3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/set_filter_state/v3"

	"github.com/routeset/xds/pkg/mesh"
)

// A backend may close an idle connection just as a request is sent on it. A client sends such a request again
// if its method is safe, so the proxy does that for it. A new connection has not been idle, and its reset stands.
//
// A retry policy can test neither the method nor the connection, and a second route for each rule would cost more
// than this header, whose conditions Envoy adds to the policy. It passes over any that it does not know,
// so the header first carries the connection's start to the expression that decides. It never leaves the proxy.
const retryOnHeader = "x-envoy-retry-on"

// openedState is the filter state that holds when the caller's connection was opened.
const openedState = "mesh.opened"

// Envoy applies these in this order: a route's, a virtual host's, the table's.
var (
	// onlyOwnRetries is for a route that has a policy of its own. The expression can make nothing of it.
	onlyOwnRetries = overwrite(retryOnHeader, "connect-failure")
	noteOpened     = headerOption(retryOnHeader, "%FILTER_STATE("+openedState+":PLAIN)%", corev3.HeaderValueOption_ADD_IF_ABSENT)
	retryIdleReset = overwrite(retryOnHeader, fmt.Sprintf(
		"%%CEL(request.method in ['%s'] && request.time - timestamp(request.headers['%s']) > duration('%s') ? 'reset' : '')%%",
		strings.Join(mesh.SafeMethods, "', '"), retryOnHeader, mesh.FreshConnection))
)

// routingChain is a filter chain that routes by the table.
func routingChain(name string, manager *hcmv3.HttpConnectionManager) *listenerv3.FilterChain {
	opened := &statecommonv3.FilterStateValue{
		Key:        &statecommonv3.FilterStateValue_ObjectKey{ObjectKey: openedState},
		FactoryKey: "envoy.string",
		Value: &statecommonv3.FilterStateValue_FormatString{FormatString: &corev3.SubstitutionFormatString{
			Format: &corev3.SubstitutionFormatString_TextFormatSource{TextFormatSource: inline("%START_TIME%")},
		}},
	}
	chain := FilterChain(name, manager)
	first := FilterChain("opened", &setstatev3.Config{OnNewConnection: []*statecommonv3.FilterStateValue{opened}})
	chain.Filters = append(first.GetFilters(), chain.GetFilters()...)
	return chain
}
