package importer

import (
	"fmt"
	"slices"

	"github.com/routeset/xds/internal/frontend/routeset"
	"github.com/routeset/xds/pkg/diag"
	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/object"
)

// checkCapture reports the ports on which a sidecar would not apply the imported rules, or has to assume HTTP.
// Other meshes detect the protocol of a port that declares none.
func (c *converter) checkCapture(imported []Imported) {
	var objects []*object.Object
	for _, i := range imported {
		n := name{i.RouteSet.Namespace, i.RouteSet.Name}
		if service := c.services[n]; service != nil {
			objects = append(objects,
				&object.Object{Ref: object.Ref{Kind: object.RouteSet, Namespace: n.namespace, Name: n.name}, Value: i.RouteSet},
				&object.Object{Ref: object.Ref{Kind: object.Service, Namespace: n.namespace, Name: n.name}, Value: service})
		}
	}
	model := mesh.Compile(c.Options.Options, []mesh.FrontEnd{routeset.FrontEnd{}}, objects)
	for h := range model.Hosts() {
		for _, t := range c.hosts[name{h.Namespace, h.Name}].tables {
			if !t.beaten {
				checkPorts(t, h, model.Service(h.ID))
			}
		}
	}
}

func checkPorts(t table, h *mesh.Host, service *mesh.Service) {
	const declare = "set the port's appProtocol to http or grpc, or to tcp if it speaks neither"
	for _, port := range h.Ports {
		if !slices.ContainsFunc(t.scopes, func(s scope) bool { return s.port == 0 || s.port == int(port.Number) }) {
			continue
		}
		undeclared := slices.ContainsFunc(service.Ports, func(p mesh.Port) bool { return p.Number == port.Number && !p.Protocol.IsHTTP() })
		for _, claim := range t.claims {
			switch {
			case service.Headless:
				claim.differs(fmt.Sprintf("Service %s is headless, so a sidecar passes its traffic by these rules", h.ID),
					"give the Service a cluster IP")
			case undeclared && !port.Captured:
				claim.differs(fmt.Sprintf("Service %s declares no protocol for port %d, so a sidecar passes its traffic by these rules",
					h.ID, port.Number), declare)
			case undeclared:
				claim.report(diag.Warning, codeAssumed,
					fmt.Sprintf("Service %s declares no protocol for port %d, so these rules make it an HTTP port", h.ID, port.Number), declare)
			}
		}
	}
}
