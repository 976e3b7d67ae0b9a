package explain

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/routeset/xds/pkg/mesh"
)

// resolvePublic finds the host and routes of a request to a gateway.
func (r *request) resolvePublic(m *mesh.Model) (*mesh.Host, *mesh.HostPort) {
	authority := strings.ToLower(r.authority)
	for h := range m.Hosts() {
		if routes := h.Published(mesh.DefaultGateway, authority, r.scheme); routes != nil {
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
