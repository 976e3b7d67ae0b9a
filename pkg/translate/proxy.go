// Package translate spells a resolved mesh out as xDS resources. It does no I/O and keeps no state.
package translate

import (
	"net/netip"

	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/node"
)

// Proxy is all about a client that its resources depend on.
type Proxy struct {
	Caller mesh.Caller
	Profile
}

// Profile is what a proxy's listeners and route table depend on. The zero Role is a sidecar.
type Profile struct {
	Role node.Role
	// Gateway is the gateway that the proxy belongs to. It must be set for that role, and is zero for the others.
	Gateway mesh.ID
	// Listen is the address of a sidecar's explicit proxy listener, or of a gateway's HTTP listener.
	Listen netip.AddrPort
	// ListenTLS is set only for a gateway that may have the keys.
	ListenTLS netip.AddrPort
	// ListenIPv6 says that a gateway takes IPv6 callers too.
	ListenIPv6 bool
	node.Front
	CapturePort uint16
	CaptureIPv6 bool
	AccessLog   node.AccessLog
	// Delta proxies get each virtual host as a resource of its own.
	Delta bool
	// OnDemand proxies ask for a host that they lack.
	OnDemand bool
}

// ProfileOf is the profile of a client that makes the given claims, and may or may not have secrets.
func ProfileOf(c node.Claims, delta, secrets bool) Profile {
	p := Profile{Role: c.Role, Listen: c.Listen, AccessLog: c.AccessLog, Delta: delta}
	if c.Role == node.Gateway {
		p.Gateway, p.ListenIPv6, p.Front = mesh.DefaultGateway, c.ListenIPv6, c.Front
	}
	if c.Role == node.Sidecar {
		p.CapturePort, p.CaptureIPv6 = c.CapturePort, c.CaptureIPv6
		p.OnDemand = delta && c.Agent.LoadsOnDemand && c.Hosts != node.All
	} else if c.Role == node.Gateway && secrets {
		p.ListenTLS = c.ListenTLS
	}
	return p
}

// Audience is a class of proxies that see one host alike.
type Audience struct {
	// gateway is zero for callers inside the mesh.
	gateway       mesh.ID
	grpc, capture bool
	// local callers may use the host's short name.
	local bool
	// sources has a byte for each of the host's Sources, 1 if the caller meets it. It is empty for an outside caller.
	sources string
}

func (a Audience) isGateway() bool { return a.gateway != mesh.ID{} }

// Audience says which class a proxy is in for a host.
func (p *Proxy) Audience(h *mesh.Host) Audience {
	if p.Role == node.Gateway {
		return Audience{gateway: p.Gateway}
	}
	a := Audience{grpc: p.Role == node.GRPC, capture: p.CapturePort != 0}
	a.local = !a.grpc && p.Caller.Namespace == h.Namespace
	if len(h.Sources) > 0 {
		met := make([]byte, len(h.Sources))
		for i, source := range h.Sources {
			if source.Matches(p.Caller) {
				met[i] = 1
			}
		}
		a.sources = string(met)
	}
	return a
}
