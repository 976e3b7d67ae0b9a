package translate

import (
	"net/http"
	"time"

	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"

	"github.com/routeset/xds/pkg/mesh"
)

// HostResources are a host as one audience sees it.
type HostResources struct {
	// VirtualHosts has one entry for each port.
	VirtualHosts []*routev3.VirtualHost
	// Routes are those of the host's routes that the virtual hosts use.
	Routes []*mesh.Route
}

// Host translates a host for an audience.
func Host(options mesh.Options, h *mesh.Host, a Audience) HostResources {
	var out HostResources
	admits := a.admits(h)
	for i := range h.Ports {
		port := &h.Ports[i]
		vh := &routev3.VirtualHost{Name: VirtualHostName(h.ID, port.Number), Domains: options.Domains(h, port.Number, a.local), RetryPolicy: defaultRetry}
		for j := range port.Routes {
			route, used, last := &port.Routes[j], false, false
			for k := range route.Matches {
				if m := &route.Matches[k]; !last && admits(m, port.Number) {
					vh.Routes = append(vh.Routes, routes(routeName(h, route.Rule), route, m, port.Number)...)
					used, last = true, takesAll(m)
				}
			}
			if used {
				out.Routes = append(out.Routes, route)
			}
			if last {
				break
			}
		}
		out.VirtualHosts = append(out.VirtualHosts, vh)
	}
	return out
}

// takesAll reports whether a match has no condition on the request.
func takesAll(m *mesh.Match) bool {
	return m.Path.Kind == mesh.Anything && m.Method.Kind == mesh.Anything && len(m.Headers)+len(m.NotHeaders)+len(m.Cookies)+len(m.Query) == 0
}

// Linger is how long after picking a route a request may still look up its cluster, as far as the route bounds it.
func Linger(r *mesh.Route) time.Duration {
	retries := r.Timeout
	if r.Retry != nil && retries == 0 {
		retries = time.Duration(r.Retry.Attempts) * (r.Retry.Timeout + max(r.Retry.Max, 10*r.Retry.Base))
	}
	return r.Fault.Delay + retries
}

// Table is the route table without its virtual hosts. A delta proxy gets those over VHDS.
func Table(delta bool) *routev3.RouteConfiguration {
	table := &routev3.RouteConfiguration{Name: TableName}
	if delta {
		table.Vhds = &routev3.Vhds{ConfigSource: ads()}
	}
	return table
}

// Placeholder is the virtual host that every proxy holds, as Envoy waits for a first one.
// For a proxy that holds the whole mesh it takes every other name, so that none is ever waited for.
func Placeholder(whole bool) *routev3.VirtualHost {
	domain := "placeholder.invalid"
	if whole {
		domain = "*"
	}
	return &routev3.VirtualHost{Name: PlaceholderName, Domains: []string{domain}, Routes: []*routev3.Route{{
		Name: "unknown-host", Match: routeMatch(&mesh.Match{}, mesh.Matcher{}), Action: respond(http.StatusNotFound, ""),
	}}}
}
