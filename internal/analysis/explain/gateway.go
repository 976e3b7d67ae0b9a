package explain

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/routeset/xds/pkg/mesh"
)

// Published returns the routes that a gateway serves of a host, which may be nil, for a domain, a port (0 if
// the caller names none) and a scheme. It returns nil if the host does not publish the domain.
func Published(h *mesh.Host, domain string, port uint16, scheme string) *mesh.HostPort {
	if h == nil {
		return nil
	}
	var routes *mesh.HostPort
	for i := range h.Public {
		p := &h.Public[i]
		switch {
		case !slices.Contains(p.Domains, domain):
		case p.Port != 0 && p.Port == port:
			return &p.Routes
		case p.Port == 0 && p.Secure != nil && scheme == "https":
			routes = p.Secure
		case p.Port == 0:
			routes = &p.Routes
		}
	}
	return routes
}

// resolvePublic finds the host and routes of a request to a gateway.
func (r *request) resolvePublic(m *mesh.Model) (*mesh.Host, *mesh.HostPort) {
	domain, digits, _ := strings.Cut(strings.ToLower(r.authority), ":")
	port, _ := strconv.ParseUint(digits, 10, 16) // Any other text is a port that nothing publishes.
	for h := range m.Hosts() {
		if routes := Published(h, strings.TrimSuffix(domain, "."), uint16(port), r.scheme); routes != nil {
			return h, routes
		}
	}
	return nil, nil
}

var repeatedSlashes = regexp.MustCompile(`//+`)

// offendsGateway reports whether the request has a header that a gateway refuses and a sidecar lets pass.
func (r *request) offendsGateway() bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(r.headers)), func(name string) bool { return strings.Contains(name, "_") })
}

// guard does what a proxy does between finding the host and trying its rules.
// It gives the answer to a request that no rule gets to see.
func (r *request) guard(h *mesh.Host) (o Outcome, answered bool) {
	if r.gateway {
		maps.DeleteFunc(r.headers, func(name string, _ []string) bool { return mesh.IsProxyHeader(name) })
		if mesh.FalsePort.Func()(r.authority) || h.ReadsPaths && escapedSlash.MatchString(r.path) {
			return answer(http.StatusBadRequest, Malformed), true
		}
	}
	if !h.ReadsPaths {
		return o, false
	}
	normal, ok := normalize(r.path)
	r.path = normal
	switch {
	case !ok, r.gateway && escapedSlash.MatchString(r.path):
		return answer(http.StatusBadRequest, Malformed), true
	case r.gateway && strings.Contains(r.path, "//"):
		merged := mesh.PathEdit{Whole: repeatedSlashes.ReplaceAllString(r.path, "/")}
		return Outcome{Status: http.StatusPermanentRedirect, Reason: RepeatedSlashes, Location: r.location(&mesh.Redirect{}, merged)}, true
	}
	return o, false
}
