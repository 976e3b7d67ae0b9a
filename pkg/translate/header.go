package translate

import (
	mutationv3 "github.com/envoyproxy/go-control-plane/envoy/config/common/mutation_rules/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	headermutationv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/header_mutation/v3"

	"github.com/routeset/xds/pkg/mesh"
)

// The proxy's notes on a request. None leaves the proxy.
const (
	dialledHeader         = "x-mesh-dialled"
	savedHostHeader       = "x-mesh-host"
	savedUpgradeHeader    = "x-mesh-upgrade"
	savedConnectionHeader = "x-mesh-connection"
)

// anyUpgrade is what every upgrade is called while it is in the proxy, as Envoy refuses those that it has no name for.
const anyUpgrade = "websocket"

// saveHopByHop notes Upgrade and Connection, for restoreHopByHop.
func saveHopByHop() []*mutationv3.HeaderMutation {
	return []*mutationv3.HeaderMutation{
		setHeader(savedUpgradeHeader, "%REQ(upgrade)%"),
		mutation(headerOption("upgrade", anyUpgrade, corev3.HeaderValueOption_OVERWRITE_IF_EXISTS)),
		removeHeader(savedConnectionHeader),
		setHeader(savedConnectionHeader, "%REQ(connection)%"),
	}
}

// restoreHopByHop is for a virtual host. A backend's connection belongs to one caller's, so it should close when that one does.
var restoreHopByHop = []*corev3.HeaderValueOption{
	headerOption("upgrade", "%REQ("+savedUpgradeHeader+")%", corev3.HeaderValueOption_OVERWRITE_IF_EXISTS),
	headerOption("connection", "%REQ("+savedConnectionHeader+")%", corev3.HeaderValueOption_ADD_IF_ABSENT),
}

// headerOption does nothing if its format comes out empty.
func headerOption(name, format string, action corev3.HeaderValueOption_HeaderAppendAction) *corev3.HeaderValueOption {
	return &corev3.HeaderValueOption{Header: &corev3.HeaderValue{Key: name, Value: format}, AppendAction: action}
}

func overwrite(name, format string) *corev3.HeaderValueOption {
	return headerOption(name, format, corev3.HeaderValueOption_OVERWRITE_IF_EXISTS_OR_ADD)
}

func mutation(option *corev3.HeaderValueOption) *mutationv3.HeaderMutation {
	return &mutationv3.HeaderMutation{Action: &mutationv3.HeaderMutation_Append{Append: option}}
}

func setHeader(name, format string) *mutationv3.HeaderMutation {
	return mutation(overwrite(name, format))
}

// removeHeaders takes out every header whose lower-case name matches.
func removeHeaders(names mesh.Matcher) *mutationv3.HeaderMutation {
	return &mutationv3.HeaderMutation{Action: &mutationv3.HeaderMutation_RemoveOnMatch_{
		RemoveOnMatch: &mutationv3.HeaderMutation_RemoveOnMatch{KeyMatcher: stringMatcher(names)},
	}}
}

// mutateRequest changes a route's requests ahead of the router's own edits.
func mutateRequest(route *routev3.Route, mutations []*mutationv3.HeaderMutation) {
	if len(mutations) > 0 {
		setFilter(route, mutateFilter, &headermutationv3.HeaderMutationPerRoute{
			Mutations: &headermutationv3.Mutations{RequestMutations: mutations},
		})
	}
}

func removeHeader(name string) *mutationv3.HeaderMutation {
	return &mutationv3.HeaderMutation{Action: &mutationv3.HeaderMutation_Remove{Remove: name}}
}
