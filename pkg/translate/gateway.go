package translate

import (
	"cmp"
	"net/http"
	"strconv"
	"time"

	mutationv3 "github.com/envoyproxy/go-control-plane/envoy/config/common/mutation_rules/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	earlyv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/http/early_header_mutation/header_mutation/v3"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/routeset/xds/pkg/mesh"
)

// The limits on an outside caller, after Envoy's advice for an edge proxy.
const (
	edgeBufferBytes   = 32 << 10
	edgeHeaderTimeout = 30 * time.Second
	edgeIdleTimeout   = time.Hour
)

var bothSchemes = []string{"http", "https"}

// publicHost is the virtual host of a publication.
func (b *hostBuilder) publicHost(p *mesh.Publication) *routev3.VirtualHost {
	vh := &routev3.VirtualHost{
		Name:        TableName + "/" + b.host.Name + "." + b.host.Namespace + "@" + p.Name,
		RetryPolicy: defaultRetry,
		// The listener's small buffers would otherwise bound what is retried.
		RequestBodyBufferLimit: wrapperspb.UInt64(mesh.BufferLimit),
	}
	if p.Port == 0 {
		vh.Routes = append(vh.Routes, refuseFalsePort())
	}
	vh.Routes = append(vh.Routes, refuseHiddenDots(), mergeSlashes())
	for _, domain := range p.Domains {
		for _, name := range []string{domain, domain + "."} {
			if p.Port == 0 {
				vh.Domains = append(vh.Domains, name, name+":*")
			} else {
				vh.Domains = append(vh.Domains, name+":"+strconv.Itoa(int(p.Port)))
			}
		}
	}
	if p.Secure != nil {
		vh.Routes = append(vh.Routes, b.publicRoutes(p.Secure, p.Port, "https")...)
	}
	vh.Routes = append(vh.Routes, b.publicRoutes(&p.Routes, p.Port, bothSchemes...)...)
	return vh
}

func (b *hostBuilder) publicRoutes(port *mesh.HostPort, addressed uint16, schemes ...string) []*routev3.Route {
	var all []*routev3.Route
	add := func(route *mesh.Route, m mesh.Match, addressed uint16, extra ...mesh.Named) {
		m.Headers = append(extra, m.Headers...)
		all = append(all, routes(routeName(b.host, route.Rule), route, &m, addressed)...)
	}
	for route, m := range b.reachable(port, schemes...) {
		var scheme []mesh.Named
		if len(schemes) == 1 {
			scheme = []mesh.Named{{Name: ":scheme", Matcher: mesh.Matcher{Kind: mesh.Exact, Value: schemes[0]}}}
		} else if countMatches(m.Scheme, schemes) == 1 {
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

func refuseHiddenDots() *routev3.Route {
	return &routev3.Route{Name: "dot-segment", Match: routeMatch(&mesh.Match{}, mesh.HiddenDots), Action: respond(http.StatusBadRequest, "the path holds a dot segment\n")}
}

func refuseFalsePort() *routev3.Route {
	host := mesh.Named{Name: "host", Matcher: mesh.FalsePort}
	return &routev3.Route{
		Name: "bad-port", Match: routeMatch(&mesh.Match{Headers: []mesh.Named{host}}, mesh.Matcher{}),
		Action: respond(http.StatusBadRequest, "the port in Host is not a number\n"),
	}
}

// mergeSlashes redirects a path with repeated slashes, which would slip past a rule to a backend that merges them.
func mergeSlashes() *routev3.Route {
	return &routev3.Route{
		Name:  "repeated-slashes",
		Match: routeMatch(&mesh.Match{}, mesh.Matcher{Kind: mesh.Regexp, Value: ".*//.*"}),
		Action: &routev3.Route_Redirect{Redirect: &routev3.RedirectAction{
			ResponseCode:         redirectCodes[http.StatusPermanentRedirect],
			PathRewriteSpecifier: &routev3.RedirectAction_RegexRewrite{RegexRewrite: substitute("//+", "/")},
		}},
	}
}

func edgeManager(scheme string, p Profile) *hcmv3.HttpConnectionManager {
	manager := connectionManager(scheme, p, false)
	manager.SchemeHeaderTransformation = overwriteScheme(scheme)
	// No caller is internal, so none is believed about x-envoy-* or x-forwarded-proto.
	manager.UseRemoteAddress, manager.InternalAddressConfig = wrapperspb.Bool(true), &hcmv3.HttpConnectionManager_InternalAddressConfig{
		CidrRanges: []*corev3.CidrRange{{AddressPrefix: "0.0.0.0", PrefixLen: wrapperspb.UInt32(32)}},
	}
	manager.EarlyHeaderMutationExtensions = []*corev3.TypedExtensionConfig{removeMeshHeaders()}
	manager.PathWithEscapedSlashesAction = hcmv3.HttpConnectionManager_REJECT_REQUEST
	manager.RequestHeadersTimeout = durationpb.New(edgeHeaderTimeout)
	manager.StreamIdleTimeout = durationpb.New(5 * time.Minute)
	manager.CommonHttpProtocolOptions = &corev3.HttpProtocolOptions{
		IdleTimeout: durationpb.New(edgeIdleTimeout), HeadersWithUnderscoresAction: corev3.HttpProtocolOptions_REJECT_REQUEST,
	}
	manager.Http2ProtocolOptions.MaxConcurrentStreams = wrapperspb.UInt32(100)
	manager.Http2ProtocolOptions.InitialStreamWindowSize = wrapperspb.UInt32(64 << 10)
	manager.Http2ProtocolOptions.InitialConnectionWindowSize = wrapperspb.UInt32(1 << 20)
	return manager
}

// removeMeshHeaders drops what only a proxy may say. By itself Envoy drops only some x-envoy-* headers.
func removeMeshHeaders() *corev3.TypedExtensionConfig {
	return extension("outside", &earlyv3.HeaderMutation{Mutations: []*mutationv3.HeaderMutation{
		{Action: &mutationv3.HeaderMutation_RemoveOnMatch_{RemoveOnMatch: &mutationv3.HeaderMutation_RemoveOnMatch{
			KeyMatcher: stringMatcher(mesh.Matcher{Kind: mesh.Prefix, Value: mesh.ProxyHeaderPrefix}),
		}}},
		removeHeader(mesh.MirrorHeader),
	}})
}
