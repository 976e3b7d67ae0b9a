package translate

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	mutationv3 "github.com/envoyproxy/go-control-plane/envoy/config/common/mutation_rules/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/routeset/xds/pkg/mesh"
)

// The limits on an outside caller, after Envoy's advice for an edge proxy.
const (
	edgeBufferBytes   = 32 << 10
	edgeHeadersKB     = 128
	edgeHeaders       = 1000
	edgeHeaderTimeout = 30 * time.Second
	edgeIdleTimeout   = time.Hour
)

var bothSchemes = []string{"http", "https"}

// publicHost is the virtual host of a publication.
func (b *hostBuilder) publicHost(p *mesh.Publication) *routev3.VirtualHost {
	vh := newVirtualHost(TableName + "/" + b.host.Hostname() + "@" + p.Name)
	vh.Domains = slices.Collect(p.Authorities())
	var rules []*routev3.Route
	plain, secure := p.RoutesFor("http"), p.RoutesFor("https")
	if secure != plain {
		// These end with a route that takes all HTTPS, so the rest need not test the scheme.
		rules = b.publicRoutes(secure, p.Port, "https")
	}
	rules = append(rules, b.publicRoutes(plain, p.Port, bothSchemes...)...)
	if p.Port == 0 {
		vh.Routes = append(vh.Routes, refuseFalsePort())
	}
	if b.host.ReadsPaths {
		vh.Routes = append(vh.Routes, gatewayPathGuards(rules)...)
	}
	vh.Routes = append(vh.Routes, rules...)
	return vh
}

func (b *hostBuilder) publicRoutes(port *mesh.HostPort, addressed uint16, schemes ...string) []*routev3.Route {
	var all []*routev3.Route
	add := func(route *mesh.Route, m mesh.Match, addressed uint16, extra ...mesh.Named) {
		m.Headers = append(extra, m.Headers...)
		all = append(all, b.routes(route, &m, addressed)...)
	}
	for route, m := range b.reachable(port, schemes...) {
		var scheme []mesh.Named
		if len(schemes) == 1 {
			scheme = []mesh.Named{{Name: ":scheme", Matcher: mesh.Matcher{Kind: mesh.Exact, Value: schemes[0]}}}
		} else if m.Scheme.Among(schemes) == mesh.SomeRequests {
			scheme = []mesh.Named{{Name: ":scheme", Matcher: m.Scheme}}
		}
		// Any port may come here, and a change of scheme must leave it behind.
		const otherPort = 1
		if r := route.Redirect; addressed == 0 && r != nil && r.PortFor(otherPort) != r.PortFor(mesh.DefaultPort) {
			add(route, *m, otherPort, append(scheme, mesh.Named{Name: "host", Matcher: mesh.Matcher{Kind: mesh.Regexp, Value: ".*:.*"}})...)
		}
		add(route, *m, cmp.Or(addressed, mesh.DefaultPort), scheme...)
	}
	return all
}

func refuseFalsePort() *routev3.Route {
	host := mesh.Named{Name: "host", Matcher: mesh.FalsePort}
	return &routev3.Route{
		Name: "bad-port", Match: routeMatch(&mesh.Match{Headers: []mesh.Named{host}}, mesh.Matcher{}),
		Action: respond(http.StatusBadRequest, "the port in Host is not a number\n"),
	}
}

func edgeManager(scheme string, p Profile) *hcmv3.HttpConnectionManager {
	manager := connectionManager(scheme, p, explicitFilters(p), removeProxyHeaders()...)
	manager.SchemeHeaderTransformation = &corev3.SchemeHeaderTransformation{
		Transformation: &corev3.SchemeHeaderTransformation_SchemeToOverwrite{SchemeToOverwrite: scheme},
	}
	// No caller is internal, so none is believed about x-envoy-* or x-forwarded-proto.
	manager.UseRemoteAddress, manager.InternalAddressConfig = wrapperspb.Bool(true), &hcmv3.HttpConnectionManager_InternalAddressConfig{
		CidrRanges: []*corev3.CidrRange{{AddressPrefix: "0.0.0.0", PrefixLen: wrapperspb.UInt32(32)}},
	}
	manager.MaxRequestHeadersKb = wrapperspb.UInt32(edgeHeadersKB)
	manager.RequestHeadersTimeout = durationpb.New(edgeHeaderTimeout)
	manager.StreamIdleTimeout = durationpb.New(5 * time.Minute)
	manager.CommonHttpProtocolOptions = &corev3.HttpProtocolOptions{
		IdleTimeout: durationpb.New(edgeIdleTimeout), HeadersWithUnderscoresAction: corev3.HttpProtocolOptions_REJECT_REQUEST,
		MaxHeadersCount: wrapperspb.UInt32(edgeHeaders),
	}
	manager.Http2ProtocolOptions.MaxConcurrentStreams = wrapperspb.UInt32(100)
	manager.Http2ProtocolOptions.InitialStreamWindowSize = wrapperspb.UInt32(64 << 10)
	manager.Http2ProtocolOptions.InitialConnectionWindowSize = wrapperspb.UInt32(1 << 20)
	return manager
}

// removeProxyHeaders drops what only a proxy may say. By itself Envoy drops only some x-envoy-* headers.
func removeProxyHeaders() []*mutationv3.HeaderMutation {
	return []*mutationv3.HeaderMutation{
		{Action: &mutationv3.HeaderMutation_RemoveOnMatch_{RemoveOnMatch: &mutationv3.HeaderMutation_RemoveOnMatch{
			KeyMatcher: stringMatcher(mesh.Matcher{Kind: mesh.Prefix, Value: mesh.ProxyHeaderPrefix}),
		}}},
		removeHeader(mesh.MirrorHeader),
		removeHeader(savedUpgradeHeader),
	}
}
