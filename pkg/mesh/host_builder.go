package mesh

import (
	"fmt"
	"slices"

	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/pkg/object"
)

// builder compiles one host.
type builder struct {
	Resolver
	compiler *Compiler
	host     *Host
	// home is the name that the rules were written for: the host's own, or that of an alias's target.
	home ID
	// declared is the object that has the rules, and may be nil.
	declared *declared
	lowered  []LoweredRule
	// service is what the host's name stands for, and may be nil. Its requests that match no rule go to fallback.
	service  *Service
	fallback Destination
}

// host builds the Host of a name, and records what that read. The entry is zero if there is none.
func (c *Compiler) host(id ID) hostEntry {
	b := &builder{Resolver: Resolver{model: &c.model, objects: c.objects}, compiler: c, host: &Host{ID: id}, home: id}
	built := c.model.Options.isHostID(id) && b.build()
	c.serviceReads.Set(id, b.reads...)
	if b.home == id {
		c.ruleReads.Delete(id)
	} else {
		c.ruleReads.Set(id, b.home)
	}
	if !built {
		return hostEntry{}
	}
	b.reportRivals()
	b.host.Diagnostics, b.host.MissingServices = b.diagnostics, b.missing
	return hostEntry{b.host, b.declared}
}

// build reports whether there is such a host.
func (b *builder) build() bool {
	h := b.host
	b.declared = b.compiler.declaration(h.ID)
	exists := b.declared != nil || b.Service(h.ID) != nil
	b.fallback = Destination{Service: h.ID}
	if claim, ok := b.revisionClaim(exists); ok {
		b.fallback = claim
	} else if !exists {
		return false
	}

	b.service, _ = b.follow(b.fallback.Service)
	if b.service != nil {
		b.own = b.service.ID
		if exists && b.declared == nil && b.own != h.ID {
			b.home, b.declared = b.own, b.compiler.declaration(b.own)
			h.borrowed, b.quiet = true, true
		}
	}
	if b.declared != nil {
		b.lower()
	} else if b.service == nil {
		return true
	}
	b.claimAddresses()
	if cost := b.expand(); cost > MaxCost {
		b.refuse(cost)
	}
	h.Sources, h.ReadsPaths = sources(h.Rules), slices.ContainsFunc(h.Rules, (*Rule).readsPath)
	h.uncaptured = uncaptured(b.service, h.Ports)
	return true
}

// lower has the front end make the host's rules.
func (b *builder) lower() {
	b.host.RulesFrom = b.declared.object.Ref
	b.setRules(b.declared.lower(&b.Resolver))
}

func (b *builder) setRules(lowered []LoweredRule) {
	b.lowered, b.host.Rules = lowered, make([]*Rule, len(lowered))
	for i := range lowered {
		b.host.Rules[i] = lowered[i].Rule
	}
}

// expand resolves the rules for each port, publishes the host, and returns its cost.
// Past MaxCost it stops, and returns an estimate.
func (b *builder) expand() int {
	h := b.host
	byPort, anyPort := rulesByPort(h.Rules)
	h.Ports = hostPorts(b.service, byPort, len(h.Rules) > 0)
	var meter costMeter
	for i := range h.Ports {
		port := &h.Ports[i]
		rules := slices.Concat(byPort[port.Number], anyPort)
		slices.SortFunc(rules, func(a, b *Rule) int { return a.Index - b.Index })
		port.Routes = b.routes(rules, port.Number)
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

func (b *builder) routes(rules []*Rule, port uint16) []Route {
	routes := make([]Route, 0, len(rules)+1)
	for _, rule := range rules {
		routes = append(routes, b.route(&b.lowered[rule.Index], port))
	}
	if b.service == nil {
		return append(routes, Route{Rule: notFound})
	}
	return append(routes, b.defaultRoute(b.fallback, port))
}

// refuse builds a host that is past MaxCost anew, without its rules. A service stays reachable
// by its default route. Nothing is published, since the rules may be what keeps outside callers out.
func (b *builder) refuse(cost int) {
	h, service := b.host, b.service
	b.findings, h.Public = findings{}, nil
	var culprit *object.Object
	var field string
	if b.declared != nil {
		culprit, field = b.declared.object, b.declared.RulesField
	}
	outcome := "its rules are not served"
	fix := "each match is repeated for each port, with all its actions: name fewer ports, matches or destinations, or split the host"
	h.Rules = nil
	if service == nil {
		b.setRules([]LoweredRule{{Rule: InvalidRule(Origin{culprit.Ref, field + "[0]"}, []Match{{}})}})
	}
	h.Ports = hostPorts(service, nil, false)
	if culprit == nil || len(h.Ports)*portBytes>>10 > MaxCost {
		culprit, field = b.compiler.object(object.Service, service.ID), "spec.ports"
		if culprit == nil {
			culprit, field = b.compiler.object(object.RioService, service.ID), "spec"
		}
		outcome = fmt.Sprintf("it has no rules, and only its first %d ports are routed", keptPorts)
		fix = "set appProtocol: tcp on the ports that need no routing, or split the Service"
		h.Ports = h.Ports[:min(len(h.Ports), keptPorts)]
	}
	var meter costMeter
	for i := range h.Ports {
		port := &h.Ports[i]
		port.Routes = b.routes(h.Rules, port.Number)
		meter.addPort(port, meshDomains)
	}
	h.Cost = meter.kilobytes()
	b.report(culprit, v1beta1.Problem{
		Code: "host-too-large", Field: field, Fix: fix,
		Cause: fmt.Sprintf("the host %s would take about %d MiB in each Envoy, and the limit is %d MiB, so %s",
			h.ID, (cost+1023)>>10, MaxCost>>10, outcome),
	})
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
