package translate

import (
	"net/netip"
	"strconv"

	xdscorev3 "github.com/cncf/xds/go/xds/core/v3"
	xdsmatcherv3 "github.com/cncf/xds/go/xds/type/matcher/v3"
	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	mutationv3 "github.com/envoyproxy/go-control-plane/envoy/config/common/mutation_rules/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	listenerv3 "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	luav3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/lua/v3"
	originaldstv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/listener/original_dst/v3"
	tcpproxyv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/tcp_proxy/v3"
	earlymutationv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/http/early_header_mutation/header_mutation/v3"
	networkv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/matching/common_inputs/network/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/pkg/mesh"
)

// A captured request is routed by the address that was dialled, whatever its Host says.
//
// Most name the host that they dial, and go straight to its virtual host. For any other,
// one Lua filter puts the address in Host, so that the right host is found or loaded,
// and a second puts Host back. Envoy's vhost_header would do this without Lua, but then
// no host loads on demand. These headers never leave the proxy.
const (
	dialledHeader   = "x-mesh-dialled"
	savedHostHeader = "x-mesh-host"
)

func saveHost(dialled *mutationv3.HeaderMutation) []*corev3.TypedExtensionConfig {
	return []*corev3.TypedExtensionConfig{extension("save_host", &earlymutationv3.HeaderMutation{
		Mutations: []*mutationv3.HeaderMutation{setHeader(savedHostHeader, "%REQ(:AUTHORITY)%"), dialled},
	})}
}

func removeHeader(name string) *mutationv3.HeaderMutation {
	return &mutationv3.HeaderMutation{Action: &mutationv3.HeaderMutation_Remove{Remove: name}}
}

func hostFrom(header string, reroute bool) *luav3.Lua {
	return &luav3.Lua{
		DefaultSourceCode: inline(`function envoy_on_request(r) local h = r:headers(); h:replace(":authority", h:get("` + header + `") or "") end`),
		ClearRouteCache:   wrapperspb.Bool(reroute),
	}
}

func byAddress() *luav3.Lua   { return hostFrom(dialledHeader, true) }
func restoreHost() *luav3.Lua { return hostFrom(savedHostHeader, false) }

// routeByDialled turns away the requests that dialled another host, and makes rules on Host read the saved one.
func routeByDialled(vh *routev3.VirtualHost, h *mesh.Host, port uint16) {
	for _, route := range vh.GetRoutes() {
		for _, header := range route.GetMatch().GetHeaders() {
			if header.GetName() == ":authority" {
				header.Name = savedHostHeader
			}
		}
	}
	// An inverted matcher fails for an absent header, so requests to the explicit listener pass.
	var foreign mesh.Match
	match := routeMatch(&foreign, foreign.Path)
	for _, address := range h.Addresses {
		other := headerMatcher(dialledHeader, mesh.Matcher{Kind: mesh.Exact, Value: netip.AddrPortFrom(address, port).String()})
		other.InvertMatch, match.Headers = true, append(match.Headers, other)
	}
	if len(h.Addresses) == 0 {
		match.Headers = append(match.Headers, headerMatcher(dialledHeader, mesh.Matcher{}))
	}
	vh.Routes = append([]*routev3.Route{unknownHost(match)}, vh.Routes...)
}

// The filter chains of the capture listener. None is called refuse, so Envoy closes such a connection.
const (
	httpChain        = "http"
	passthroughChain = "passthrough"
	refuseChain      = "refuse"
)

// PassthroughCluster connects to the address that was dialled. It is in the bootstrap, so it needs no server.
func PassthroughCluster() *clusterv3.Cluster {
	return &clusterv3.Cluster{
		Name:                 passthroughChain,
		ClusterDiscoveryType: &clusterv3.Cluster_Type{Type: clusterv3.Cluster_ORIGINAL_DST},
		LbPolicy:             clusterv3.Cluster_CLUSTER_PROVIDED,
		// As long as the kernel would try.
		ConnectTimeout:  &durationpb.Duration{Seconds: 130},
		CircuitBreakers: circuitBreakers(&v1beta1.Policy{}),
	}
}

// redirected is a listener for redirected connections that passes them through, unless the matcher says otherwise.
func redirected(name string, hosts [2]string, port uint16, ipv6 bool, matcher *xdsmatcherv3.Matcher) *listenerv3.Listener {
	l := Listener(name, hosts[0], port, FilterChain(passthroughChain, &tcpproxyv3.TcpProxy{
		StatPrefix: passthroughChain, ClusterSpecifier: &tcpproxyv3.TcpProxy_Cluster{Cluster: passthroughChain}, IdleTimeout: durationpb.New(0),
	}))
	if ipv6 {
		l.AdditionalAddresses = []*listenerv3.AdditionalAddress{{Address: Address(hosts[1], port)}}
	}
	l.ListenerFilters = []*listenerv3.ListenerFilter{{Name: "original_dst", ConfigType: &listenerv3.ListenerFilter_TypedConfig{TypedConfig: Pack(&originaldstv3.OriginalDst{})}}}
	l.FilterChainMatcher = matcher
	return l
}

// FallbackListener passes everything through until the capture listener arrives,
// which binds loopback and is therefore the one that the kernel prefers.
func FallbackListener(port uint16, ipv6 bool) *listenerv3.Listener {
	// A connection made straight to this port would be passed to it again, without end.
	own := lookUp(&networkv3.DestinationPortInput{}, map[string]*xdsmatcherv3.Matcher_OnMatch{strconv.Itoa(int(port)): chain(refuseChain)}, chain(passthroughChain))
	return redirected("fallback", [2]string{"0.0.0.0", "::"}, port, ipv6, own.GetMatcher())
}

// captureListener has two fixed filter chains. Only its matcher follows the mesh, and changing that drains nothing.
func captureListener(p Profile, c mesh.Capture) *listenerv3.Listener {
	loops := []netip.AddrPort{netip.AddrPortFrom(netip.MustParseAddr("127.0.0.1"), p.CapturePort), netip.AddrPortFrom(netip.IPv6Loopback(), p.CapturePort)}
	outside := table{}
	outside.add(c.HTTP, httpChain)
	outside.add(loops, refuseChain)
	matcher := outside.matcher(passthroughChain).GetMatcher()
	if len(c.Ports) > 0 {
		inside := table{}
		for _, port := range c.Ports {
			inside[port] = map[string]*xdsmatcherv3.Matcher_OnMatch{}
		}
		inside.add(c.Opaque, passthroughChain)
		matcher = inRanges(c.Ranges, inside.matcher(httpChain), matcher)
	}
	l := redirected("capture", [2]string{"127.0.0.1", "::1"}, p.CapturePort, p.CaptureIPv6, matcher)

	manager := connectionManager("capture", p, true)
	manager.EarlyHeaderMutationExtensions = saveHost(setHeader(dialledHeader, "%DOWNSTREAM_LOCAL_ADDRESS%"))
	// HTTP/1.0 needs no Host, and the dialled address says where to go.
	manager.HttpProtocolOptions.DefaultHostForHttp_10 = "localhost"
	l.FilterChains = append(l.FilterChains, FilterChain(httpChain, manager))
	return l
}

// table picks a filter chain by port and then by address.
type table map[uint16]map[string]*xdsmatcherv3.Matcher_OnMatch

func (t table) add(destinations []netip.AddrPort, name string) {
	action := chain(name)
	for _, d := range destinations {
		if t[d.Port()] == nil {
			t[d.Port()] = map[string]*xdsmatcherv3.Matcher_OnMatch{}
		}
		t[d.Port()][d.Addr().String()] = action
	}
}

// matcher passes unlisted ports through, and gives unlisted addresses on a listed port to the named chain.
func (t table) matcher(otherwise string) *xdsmatcherv3.Matcher_OnMatch {
	ports := map[string]*xdsmatcherv3.Matcher_OnMatch{}
	for port, addresses := range t {
		ports[strconv.Itoa(int(port))] = lookUp(&networkv3.DestinationIPInput{}, addresses, chain(otherwise))
	}
	return lookUp(&networkv3.DestinationPortInput{}, ports, chain(passthroughChain))
}

func matcherExtension(name string, config proto.Message) *xdscorev3.TypedExtensionConfig {
	return &xdscorev3.TypedExtensionConfig{Name: name, TypedConfig: Pack(config)}
}

func chain(name string) *xdsmatcherv3.Matcher_OnMatch {
	return &xdsmatcherv3.Matcher_OnMatch{OnMatch: &xdsmatcherv3.Matcher_OnMatch_Action{Action: matcherExtension("chain", wrapperspb.String(name))}}
}

func nested(m *xdsmatcherv3.Matcher) *xdsmatcherv3.Matcher_OnMatch {
	return &xdsmatcherv3.Matcher_OnMatch{OnMatch: &xdsmatcherv3.Matcher_OnMatch_Matcher{Matcher: m}}
}

func lookUp(input proto.Message, cases map[string]*xdsmatcherv3.Matcher_OnMatch, otherwise *xdsmatcherv3.Matcher_OnMatch) *xdsmatcherv3.Matcher_OnMatch {
	if len(cases) == 0 {
		return otherwise
	}
	return nested(&xdsmatcherv3.Matcher{
		MatcherType: &xdsmatcherv3.Matcher_MatcherTree_{MatcherTree: &xdsmatcherv3.Matcher_MatcherTree{
			Input:    matcherExtension("input", input),
			TreeType: &xdsmatcherv3.Matcher_MatcherTree_ExactMatchMap{ExactMatchMap: &xdsmatcherv3.Matcher_MatcherTree_MatchMap{Map: cases}},
		}},
		OnNoMatch: otherwise,
	})
}

func inRanges(ranges []netip.Prefix, inside *xdsmatcherv3.Matcher_OnMatch, outside *xdsmatcherv3.Matcher) *xdsmatcherv3.Matcher {
	within := &xdsmatcherv3.IPMatcher_IPRangeMatcher{OnMatch: inside}
	for _, r := range ranges {
		within.Ranges = append(within.Ranges, &xdscorev3.CidrRange{AddressPrefix: r.Addr().String(), PrefixLen: wrapperspb.UInt32(uint32(r.Bits()))})
	}
	return &xdsmatcherv3.Matcher{
		MatcherType: &xdsmatcherv3.Matcher_MatcherTree_{MatcherTree: &xdsmatcherv3.Matcher_MatcherTree{
			Input: matcherExtension("input", &networkv3.DestinationIPInput{}),
			TreeType: &xdsmatcherv3.Matcher_MatcherTree_CustomMatch{
				CustomMatch: matcherExtension("ranges", &xdsmatcherv3.IPMatcher{RangeMatchers: []*xdsmatcherv3.IPMatcher_IPRangeMatcher{within}}),
			},
		}},
		OnNoMatch: nested(outside),
	}
}
