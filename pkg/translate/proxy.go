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

// Profile is what a proxy's listeners depend on.
type Profile struct {
	// Listen is the address of the explicit proxy listener.
	Listen netip.AddrPort
	// Delta proxies get each virtual host as a resource of its own.
	Delta bool
	// OnDemand proxies ask for a host that they lack.
	OnDemand bool
}

// ProfileOf is the profile of a client that makes the given claims.
func ProfileOf(c node.Claims, delta, _ bool) Profile {
	return Profile{Listen: c.Listen, Delta: delta, OnDemand: delta && c.Agent.LoadsOnDemand && c.Hosts != node.All && c.Role == node.Sidecar}
}

// Audience is a class of proxies that see one host alike.
type Audience struct {
	// local callers may use the host's short name.
	local bool
	// sources has a byte for each of the host's Sources, 1 if the caller meets it.
	sources string
}

// Audience says which class a proxy is in for a host.
func (p *Proxy) Audience(h *mesh.Host) Audience {
	a := Audience{local: p.Caller.Namespace == h.Namespace}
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

// admits returns a test of the conditions that are settled before any request arrives.
func (a Audience) admits(h *mesh.Host) func(m *mesh.Match, port uint16) bool {
	unmet := map[mesh.Source]bool{}
	for i, source := range h.Sources {
		unmet[source] = a.sources[i] == 0
	}
	return func(m *mesh.Match, port uint16) bool {
		return (m.Port == 0 || m.Port == port) && !unmet[m.From] && m.Scheme.Func()("http")
	}
}
