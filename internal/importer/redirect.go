package importer

import (
	"cmp"

	"github.com/routeset/xds/api/v1beta1"
)

func defaultPort(scheme string) int {
	if scheme == "https" {
		return 443
	}
	return 80
}

// redirectPorts settles the port in each Location. A RouteSet cannot say "the port that
// the caller addressed" beside a new host or scheme, so it takes one entry for each port.
func (c *converter) redirectPorts(n name, h *host, entries []entry) []entry {
	var out []entry
	for _, e := range entries {
		scheme := scopeOf(e.match).scheme
		if !h.public {
			scheme = "http"
		}
		if e.redirectPort == portNever {
			out = append(out, withPort(e, scheme, e.action.Redirect.Port))
			continue
		}
		addressed := func(e entry, port int) entry {
			if e.redirectPort == portUnlessDefault && port == defaultPort(scheme) {
				return e
			}
			return withPort(e, scheme, port)
		}
		switch service := c.services[n]; {
		case e.match.Port != 0:
			out = append(out, addressed(e, e.match.Port))
		case h.public && scheme == "" && e.redirectPort == portAlways:
			for _, scheme = range []string{"http", "https"} {
				for _, narrowed := range within([]entry{e}, scope{scheme: scheme}) {
					out = append(out, addressed(narrowed, defaultPort(scheme)))
				}
			}
		case h.public:
			out = append(out, addressed(e, defaultPort(scheme)))
		case service != nil && len(service.Spec.Ports) > 0:
			// The last port needs no condition, which would also make an undeclared port HTTP.
			ports := httpPorts(service)
			for i, port := range ports {
				narrowed := e
				if i < len(ports)-1 {
					narrowed.match.Port = port
				}
				out = append(out, addressed(narrowed, port))
			}
		default:
			e.rule.differs("the redirect keeps the port that the caller addressed, but the ports of Service "+n.String()+" are not known, "+
				"so the Location has no port", "add the Service with -f, or give the redirect a port")
			out = append(out, e)
		}
	}
	return out
}

// withPort sets the port of a redirect. Both APIs leave a scheme's own port out of the Location.
func withPort(e entry, requestScheme string, port int) entry {
	r := &e.action.Redirect
	r.Port = port
	if scheme := cmp.Or(r.Scheme, requestScheme); scheme != "" && port == defaultPort(scheme) {
		r.Port = 0
		if r.Host == "" {
			r.Scheme = scheme
		}
	}
	return e
}

// redirect makes the action a redirect.
func (a *action) redirect(f *field, r v1beta1.Redirect, port redirectPort) {
	if r.Host == "" && r.Scheme == "" {
		port = portNever // The request's own host and port stay.
	}
	a.Redirect, a.redirectPort, a.origins["redirect"] = r, port, f
}
