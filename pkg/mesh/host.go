package mesh

import (
	"fmt"
	"maps"
	"net/netip"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/pkg/diag"
	"github.com/routeset/xds/pkg/object"
)

// Host is a name that callers can address.
type Host struct {
	ID
	Routing
	// Rules are in the order in which they are tried.
	Rules []*Rule
	// RulesFrom names the object that declares the rules, even if it lists none, and is zero if there is no such object.
	// An alias has that of its target.
	RulesFrom object.Ref
	// Diagnostics are the errors found while resolving the host.
	Diagnostics []diag.Diagnostic

	// uncaptured are the service's ports whose captured traffic is left alone.
	uncaptured []uint16
}

// OwnsRules reports whether an object of the host's own name declares its rules. An alias only borrows them.
func (h *Host) OwnsRules() bool { return IDOf(h.RulesFrom) == h.ID }

// Routing is all of a host that reaches a proxy.
type Routing struct {
	// Addresses are the cluster IPs.
	Addresses []netip.Addr
	// Ports are the ports that take HTTP, in order.
	Ports []HostPort
	// Sources are the distinct conditions that the rules put on the caller.
	Sources []Source
	// Public is what gateways serve of the host.
	Public []Publication
	// ReadsPaths says that some rule tests or rewrites the path. Only then are paths normalized.
	ReadsPaths bool
	// Cost is about how many kB of memory an Envoy spends on the host.
	Cost int
}

// Equal reports whether two hosts route alike.
func (r *Routing) Equal(o *Routing) bool { return reflect.DeepEqual(r, o) }

// HostPort is one port of a host.
type HostPort struct {
	Number uint16
	// Captured says that captured traffic to the port is HTTP. Otherwise only the explicit proxy listener routes it.
	Captured bool
	// Routes holds the rules that can match on this port, and last a route that always matches.
	Routes []Route
}

// builder compiles one host, and notes what it reads.
type builder struct {
	*Compiler
	host *Host
	// home is the name that the rules were written for: the host's own, or that of an alias's target.
	home ID
	// own is the service that the host's name stands for, if any.
	own ID
	// routeSet declares the rules, and may be nil.
	routeSet *object.Object
	services []ID
	reported map[v1beta1.Problem]bool
}

// host builds the Host of a name. The entry is zero if there is none.
func (c *Compiler) host(id ID) hostEntry {
	b := &builder{Compiler: c, host: &Host{ID: id}, home: id}
	built := isLabel(id.Name) && isLabel(id.Namespace) && b.build()
	c.serviceReaders.record(id, b.services)
	var borrowed []ID
	if b.home != id {
		borrowed = []ID{b.home}
	}
	c.routeSetReaders.record(id, borrowed)
	if !built {
		return hostEntry{}
	}
	return hostEntry{b.host, b.routeSet}
}

func (b *builder) build() bool {
	h := b.host
	b.routeSet = b.object(object.RouteSet, h.ID)
	exists := b.routeSet != nil || b.read(h.ID) != nil
	fallback := target{service: h.ID}
	if claim, ok := b.revisionClaim(exists); ok {
		fallback = claim
	} else if !exists {
		return false
	}

	service, unresolved := b.follow(fallback.service)
	if service != nil && service.ID != fallback.service && exists && b.routeSet == nil {
		b.home, b.routeSet = service.ID, b.object(object.RouteSet, service.ID)
	}
	if b.routeSet != nil {
		h.RulesFrom = b.routeSet.Ref
		h.Rules = b.rules()
	} else if unresolved != nil {
		return true
	}
	if service != nil {
		b.own = service.ID
	}
	b.claimAddresses()
	if cost := b.expand(service, fallback); cost > MaxCost {
		b.refuse(service, fallback, cost)
	}
	h.Sources, h.ReadsPaths = sources(h.Rules), slices.ContainsFunc(h.Rules, (*Rule).readsPath)
	h.uncaptured = uncaptured(service, h.Ports)
	return true
}

// expand resolves the rules for each port, publishes the host, and returns its cost.
// Past MaxCost it stops, and returns an estimate.
func (b *builder) expand(service *Service, fallback target) int {
	h := b.host
	byPort, anyPort := rulesByPort(h.Rules)
	h.Ports = hostPorts(service, byPort, len(h.Rules) > 0)
	var meter costMeter
	for i := range h.Ports {
		port := &h.Ports[i]
		rules := slices.Concat(byPort[port.Number], anyPort)
		slices.SortFunc(rules, func(a, b *Rule) int { return a.Index - b.Index })
		port.Routes = b.routes(rules, port.Number, service != nil, fallback)
		if i > 0 && equal(&port.Routes, &h.Ports[i-1].Routes) {
			// The server's memory need not grow with the product either.
			port.Routes = h.Ports[i-1].Routes
		}
		meter.addPort(port, meshDomains)
		if meter.kilobytes() > MaxCost {
			return meter.kilobytes() * len(h.Ports) / (i + 1)
		}
	}
	b.publish()
	h.Cost = max(meter.kilobytes(), publicCost(h.Public))
	return h.Cost
}

func (b *builder) routes(rules []*Rule, port uint16, isService bool, fallback target) []Route {
	routes := make([]Route, 0, len(rules)+1)
	for _, rule := range rules {
		routes = append(routes, b.route(rule, port))
	}
	if !isService {
		return append(routes, Route{Rule: notFound})
	}
	last := Route{Rule: defaultRule, Shares: b.shares(fallback, port, nil, 1)}
	last.Hash = hashKey(last.Shares)
	return append(routes, last)
}

// rulesByPort sorts rules into those that name their ports and those that can match on any.
// A port that only a rule of the second kind names still gets an entry.
func rulesByPort(rules []*Rule) (byPort map[uint16][]*Rule, anyPort []*Rule) {
	byPort = map[uint16][]*Rule{}
	for _, rule := range rules {
		open := slices.ContainsFunc(rule.Matches, func(m Match) bool { return m.Port == 0 })
		if open {
			anyPort = append(anyPort, rule)
		}
		for _, m := range rule.Matches {
			if m.Port == 0 {
				continue
			}
			named := byPort[m.Port]
			if !open && (len(named) == 0 || named[len(named)-1] != rule) {
				named = append(named, rule)
			}
			byPort[m.Port] = named
		}
	}
	return byPort, anyPort
}

func hostPorts(s *Service, named map[uint16][]*Rule, hasRules bool) []HostPort {
	var ports []HostPort
	if s == nil || s.ExternalName != "" && len(s.Ports) == 0 {
		numbers := append(slices.Collect(maps.Keys(named)), DefaultPort)
		slices.Sort(numbers)
		for _, number := range slices.Compact(numbers) {
			ports = append(ports, HostPort{Number: number, Captured: true})
		}
		return ports
	}
	for _, p := range s.Ports {
		if p.Protocol == Opaque {
			continue
		}
		_, matched := named[p.Number]
		declared := p.Protocol.IsHTTP() && (hasRules || !p.mayBeTLS())
		claimed := matched || hasRules && len(s.Ports) == 1
		ports = append(ports, HostPort{Number: p.Number, Captured: (declared || claimed) && !s.OtherProxy})
	}
	return ports
}

func sources(rules []*Rule) []Source {
	var all []Source
	seen := map[Source]bool{{}: true}
	for _, rule := range rules {
		for i := range rule.Matches {
			if from := rule.Matches[i].From; !seen[from] {
				seen[from], all = true, append(all, from)
			}
		}
	}
	return all
}

// revisionClaim finds the Rio revision that the host's name stands for, and reports those that lose the name.
func (b *builder) revisionClaim(taken bool) (claim target, found bool) {
	h := b.host
	for i := range len(h.Name) {
		if h.Name[i] != '-' {
			continue
		}
		id, revision := ID{h.Namespace, h.Name[:i]}, h.Name[i+1:]
		o := b.object(object.RioService, id)
		if o == nil {
			continue
		}
		if _, declared := o.Value.(*v1beta1.Service).Spec.Revisions[revision]; !declared {
			continue
		}
		if !taken && !found {
			claim, found = target{service: id, revision: revision}, true
			continue
		}
		b.report(o, v1beta1.Problem{
			Code: "name-claimed", Field: "spec.revisions[" + revision + "]",
			Cause: fmt.Sprintf("the host %s already belongs to another object, so it does not lead to this revision", h.Name),
			Fix:   "rename the revision or the other object",
		})
	}
	return claim, found
}

func (b *builder) claimAddresses() {
	o := b.object(object.Service, b.host.ID)
	if o == nil {
		return
	}
	for _, address := range clusterIPs(o.Value.(*corev1.Service)) {
		owner := b.claims[address][0]
		if owner == b.host.ID {
			b.host.Addresses = append(b.host.Addresses, address)
			continue
		}
		b.report(o, v1beta1.Problem{
			Code: "name-claimed", Field: "spec.clusterIP",
			Cause: fmt.Sprintf("the cluster IP %s already belongs to Service %s", address, owner),
			Fix:   "give each Service its own address",
		})
	}
}

// read returns a service, or nil, and makes the host depend on it.
func (b *builder) read(id ID) *Service {
	if n := len(b.services); n == 0 || b.services[n-1] != id {
		b.services = append(b.services, id)
	}
	return b.model.Service(id)
}

// report records an error once, however many ports run into it.
func (b *builder) report(o *object.Object, p v1beta1.Problem) {
	key := v1beta1.Problem{Field: p.Field, Cause: p.Cause}
	if b.reported[key] {
		return
	}
	if b.reported == nil {
		b.reported = map[v1beta1.Problem]bool{}
	}
	b.reported[key] = true
	b.host.Diagnostics = append(b.host.Diagnostics, diag.At(o, diag.Error, p))
}
