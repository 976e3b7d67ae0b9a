package lint

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/pkg/mesh"
)

// ports reports rules that no port of the host's Service would use.
func (c *check) ports() {
	h := c.host
	if len(h.Rules) == 0 || slices.ContainsFunc(h.Ports, func(p mesh.HostPort) bool { return p.Captured }) {
		return
	}
	cause := fmt.Sprintf("service %s has no HTTP port, so no request meets these rules", h.ID)
	if len(h.Ports) > 0 {
		cause = fmt.Sprintf("no port of service %s is declared HTTP, so captured traffic passes these rules by", h.ID)
	}
	c.warn(v1beta1.Problem{Code: "no-http-port", Field: "spec.routes", Cause: cause, Fix: "set a port's appProtocol to http, http2 or grpc"})
}

func (c *check) policy() {
	if c.spec.Policy != (v1beta1.Policy{}) && c.model.Service(c.host.ID) == nil {
		c.warn(v1beta1.Problem{
			Code: "policy-without-service", Field: "spec.policy",
			Cause: fmt.Sprintf("a policy applies to the Service named like its RouteSet, and there is no Service %s", c.host.ID),
			Fix:   "move it to a RouteSet named like the destination",
		})
	}
}

func (c *check) matches(rule *mesh.Rule) {
	for i := range rule.Matches {
		m := &rule.Matches[i]
		if m.Port != 0 && len(c.host.Ports) > 0 && portOf(c.host, m.Port) == nil {
			c.warn(v1beta1.Problem{
				Code: "unknown-match-port", Field: matchField(rule, i) + ".port",
				Cause: fmt.Sprintf("%s takes no HTTP on port %d", c.host.ID, m.Port),
				Fix:   "use the Service's port, not the pod's: it has " + c.portList(),
			})
		}
		for _, h := range m.NotHeaders {
			if takesEmpty(h) {
				c.warn(v1beta1.Problem{
					Code: "not-header-matches-empty", Field: matchField(rule, i) + ".notHeaders[" + c.written(rule, i, h.Name) + "]",
					Cause: "the regexp matches the empty value, and an absent header counts as empty, so a request without the header fails this condition",
					Fix:   "make the regexp need a character, as .+ does; {} means that the header is absent",
				})
			}
		}
		if m.From != (mesh.Source{}) {
			c.caller(m.From, matchField(rule, i)+".from")
		}
	}
}

func takesEmpty(h mesh.Named) bool { return h.Kind == mesh.Regexp && h.Func()("") }

// written gives the name of a header under notHeaders in the user's own letter case.
func (c *check) written(rule *mesh.Rule, match int, name string) string {
	spelling := name
	for key := range c.spec.Routes[rule.Index].Matches[match].NotHeaders {
		if strings.EqualFold(key, name) {
			spelling = min(spelling, key)
		}
	}
	return spelling
}

func portOf(h *mesh.Host, number uint16) *mesh.HostPort {
	if i := slices.IndexFunc(h.Ports, func(p mesh.HostPort) bool { return p.Number == number }); i >= 0 {
		return &h.Ports[i]
	}
	return nil
}

func (c *check) portList() string {
	numbers := make([]string, len(c.host.Ports))
	for i, p := range c.host.Ports {
		numbers[i] = strconv.Itoa(int(p.Number))
	}
	return list(numbers)
}
