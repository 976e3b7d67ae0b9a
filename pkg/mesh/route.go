package mesh

import (
	"iter"
	"slices"
)

// Route is a rule with its destinations resolved for one port.
type Route struct {
	*Rule
	// Shares sum to 1. There are none if the proxy answers by itself.
	Shares  []Share
	Mirrors []Mirror
	// Hash is the key of a sticky split, else that of the first destination that hashes.
	Hash HashKey
}

// Backends yields what the route sends requests or copies to.
func (r *Route) Backends() iter.Seq[Backend] {
	return func(yield func(Backend) bool) {
		for i := range r.Shares {
			if r.Shares[i].Unresolved == "" && !yield(r.Shares[i].Backend) {
				return
			}
		}
		for i := range r.Mirrors {
			if !yield(r.Mirrors[i].Backend) {
				return
			}
		}
	}
}

// HashesCaller reports whether the caller's address picks the endpoint, as sessionAffinity asks.
func (r *Route) HashesCaller() bool {
	return r.Hash == HashKey{} && slices.ContainsFunc(r.Shares, func(s Share) bool { return s.Affinity })
}

// ForGRPC is the route as gRPC calls need it, since they cannot travel over HTTP/1.1. It is nil if the route suits them as it is.
func (r *Route) ForGRPC() *Route {
	if !slices.ContainsFunc(r.Shares, func(s Share) bool { return s.HTTP1 }) &&
		!slices.ContainsFunc(r.Mirrors, func(m Mirror) bool { return !m.HTTP2 }) {
		return nil
	}
	grpc := &Route{Rule: r.Rule, Shares: slices.Clone(r.Shares), Mirrors: slices.Clone(r.Mirrors), Hash: r.Hash}
	for i := range grpc.Shares {
		grpc.Shares[i].HTTP1 = false
	}
	for i := range grpc.Mirrors {
		grpc.Mirrors[i].HTTP2 = true
	}
	return grpc
}

// Backends yields, maybe more than once, what any proxy sends the host's requests or copies to.
func (h *Host) Backends() iter.Seq[Backend] {
	return func(yield func(Backend) bool) {
		for port := range h.allPorts {
			for backend := range port.backends {
				if !yield(backend) {
					return
				}
			}
		}
	}
}

// allPorts yields the host's ports as sidecars serve them, and then as a gateway does.
func (h *Host) allPorts(yield func(*HostPort) bool) {
	for i := range h.Ports {
		if !yield(&h.Ports[i]) {
			return
		}
	}
	for i := range h.Public {
		public := &h.Public[i]
		if !yield(&public.Routes) || public.Secure != nil && !yield(public.Secure) {
			return
		}
	}
}

func (p *HostPort) backends(yield func(Backend) bool) {
	for i := range p.Routes {
		for _, route := range []*Route{&p.Routes[i], p.Routes[i].ForGRPC()} {
			if route == nil {
				continue
			}
			for backend := range route.Backends() {
				if !yield(backend) {
					return
				}
			}
		}
	}
}
