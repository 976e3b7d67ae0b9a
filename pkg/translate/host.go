package translate

import (
	"iter"
	"net/http"

	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/routeset/xds/pkg/mesh"
)

// Named is a resource.
type Named interface {
	proto.Message
	GetName() string
}

// HostResources are a host as one audience sees it.
type HostResources struct {
	// Resources has one for each port: a virtual host for Envoy, and a route table for gRPC.
	Resources []Named
	// Routes are those of the host's routes that the resources use.
	Routes []*mesh.Route
}

// hostBuilder translates one host for one audience.
type hostBuilder struct {
	HostResources
	Audience
	host *mesh.Host
	// unmet has the conditions on the caller that fail.
	unmet map[mesh.Source]bool
}

// Host translates a host for an audience.
func Host(options mesh.Options, h *mesh.Host, a Audience) HostResources {
	b := &hostBuilder{Audience: a, host: h, unmet: map[mesh.Source]bool{}}
	for i, source := range h.Sources {
		b.unmet[source] = a.gateway || a.sources[i] == 0
	}
	if a.gateway {
		for i := range h.Public {
			b.Resources = append(b.Resources, b.publicHost(&h.Public[i]))
		}
		return b.HostResources
	}
	for i := range h.Ports {
		if port := &h.Ports[i]; a.grpc {
			b.Resources = append(b.Resources, b.grpcTable(port))
		} else {
			b.Resources = append(b.Resources, b.virtualHost(options, port))
		}
	}
	return b.HostResources
}

func (b *hostBuilder) virtualHost(options mesh.Options, port *mesh.HostPort) *routev3.VirtualHost {
	vh := &routev3.VirtualHost{Name: VirtualHostName(b.host.ID, port.Number), Domains: options.Domains(b.host, port.Number, b.local), RetryPolicy: defaultRetry}
	for route, m := range b.reachable(port, "http") {
		vh.Routes = append(vh.Routes, routes(routeName(b.host, route.Rule), route, m, port.Number)...)
	}
	if b.capture {
		routeByDialled(vh, b.host, port.Number)
	}
	return vh
}

// reachable yields the matches of a port that the audience's requests can meet over one of the schemes,
// up to the first that takes them all. It notes their routes.
func (b *hostBuilder) reachable(port *mesh.HostPort, schemes ...string) iter.Seq2[*mesh.Route, *mesh.Match] {
	return func(yield func(*mesh.Route, *mesh.Match) bool) {
		for i := range port.Routes {
			route := &port.Routes[i]
			for j := range route.Matches {
				m := &route.Matches[j]
				met := countMatches(m.Scheme, schemes)
				if m.Port != 0 && m.Port != port.Number || b.unmet[m.From] || met == 0 {
					continue
				}
				if n := len(b.Routes); n == 0 || b.Routes[n-1] != route {
					b.Routes = append(b.Routes, route)
				}
				if !yield(route, m) || takesAll(m) && met == len(schemes) {
					return
				}
			}
		}
	}
}

func countMatches(m mesh.Matcher, values []string) (n int) {
	matches := m.Func()
	for _, value := range values {
		if matches(value) {
			n++
		}
	}
	return n
}

// takesAll reports whether a match has no condition on the request, its scheme aside.
func takesAll(m *mesh.Match) bool {
	return m.Path.Kind == mesh.Anything && m.Method.Kind == mesh.Anything && len(m.Headers)+len(m.NotHeaders)+len(m.Cookies)+len(m.Query) == 0
}

// Table is the route table without its virtual hosts. A delta proxy gets those over VHDS.
//
// It switches off every filter but the router, so a request pays only for those that its
// route configures. One that has no route yet meets them all, as its filters are chosen first.
func Table(p Profile) *routev3.RouteConfiguration {
	table := &routev3.RouteConfiguration{Name: TableName, TypedPerFilterConfig: switchFilters(p, &routev3.FilterConfig{Disabled: true})}
	if p.Delta {
		table.Vhds = &routev3.Vhds{ConfigSource: patientADS()}
	}
	if p.CapturePort != 0 {
		table.RequestHeadersToRemove = []string{dialledHeader, savedHostHeader}
	}
	return table
}

// switchFilters sets one config for each filter of a profile but the router.
func switchFilters(p Profile, config *routev3.FilterConfig) map[string]*anypb.Any {
	all, packed := map[string]*anypb.Any{}, Pack(config)
	for _, name := range filterNames(p, p.CapturePort != 0) {
		all[name] = packed
	}
	return all
}

// allFilters switches every filter on again, for a route that a request only starts out with.
var allFilters = switchFilters(Profile{OnDemand: true, CapturePort: 1}, &routev3.FilterConfig{Config: &anypb.Any{}})

// Placeholder is the virtual host that every proxy holds, as Envoy waits for a first one.
// For a proxy that holds the whole mesh it takes every other name, so that none is ever waited for.
func Placeholder(whole bool) *routev3.VirtualHost {
	domain := "placeholder.invalid"
	if whole {
		domain = "*"
	}
	return &routev3.VirtualHost{Name: PlaceholderName, Domains: []string{domain}, Routes: []*routev3.Route{unknownHost(routeMatch(&mesh.Match{}, mesh.Matcher{}))}}
}

func unknownHost(match *routev3.RouteMatch) *routev3.Route {
	return &routev3.Route{
		Name: "unknown-host", Match: match, Action: respond(http.StatusNotFound, ""), TypedPerFilterConfig: allFilters,
		ResponseHeadersToAdd: reason("unknown-host"),
	}
}
