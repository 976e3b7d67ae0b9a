package mesh

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/pkg/object"
)

// The annotations that opt in to the gateway. Each holds a comma-separated list.
const (
	// PublicDomainAnnotation on a RouteSet lists the domains that it is published under.
	PublicDomainAnnotation = "rio.cattle.io/publicDomain"
	// AllowPublicAnnotation on a service lists the other namespaces whose published rules may reach it, or is *.
	AllowPublicAnnotation = "rio.cattle.io/allowPublicFrom"
)

// GatewayOptions say what may be published. The zero value publishes nothing, and reports nothing about it.
type GatewayOptions struct {
	// Checked says that these are the operator's real choices, so a claim that they refuse is an error.
	Checked bool
	// Domain publishes Rio Services as SERVICE.NAMESPACE.DOMAIN.
	Domain string
	Grants []Grant
	// Secrets is the namespace whose TLS Secrets the gateway presents.
	Secrets string
}

// Grant lets a namespace, or * for any, claim a domain, or with *.SUFFIX all below a suffix.
type Grant struct{ Namespace, Domain string }

// ParseGrant reads NAMESPACE=DOMAIN.
func ParseGrant(text string) (Grant, error) {
	namespace, domain, _ := strings.Cut(strings.ToLower(text), "=")
	if namespace != "*" && !isLabel(namespace) || !isDomain(strings.TrimPrefix(domain, "*.")) {
		return Grant{}, fmt.Errorf("%q is not NAMESPACE=DOMAIN, such as shop=shop.example.com or shop=*.shop.example.com", text)
	}
	return Grant{namespace, domain}, nil
}

func (g GatewayOptions) allows(namespace, domain string) bool {
	return slices.ContainsFunc(g.Grants, func(grant Grant) bool {
		suffix, wild := strings.CutPrefix(grant.Domain, "*")
		return (grant.Namespace == "*" || grant.Namespace == namespace) && (domain == grant.Domain || wild && strings.HasSuffix(domain, suffix))
	})
}

func isDomain(name string) bool { return len(validation.IsDNS1123Subdomain(name)) == 0 }

// Publication is a set of domains that a gateway serves alike.
type Publication struct {
	// Name tells a host's publications apart.
	Name    string
	Domains []string
	// Port is the port that the caller must name, or 0 for any that no other publication has.
	Port uint16
	// Routes reach no other namespace that has not agreed to it.
	Routes HostPort
	// Secure, if set, takes the place of Routes for HTTPS.
	Secure *HostPort
}

// annotation splits a comma-separated annotation.
func annotation(o *object.Object, key string) []string {
	if o == nil {
		return nil
	}
	accessor, err := meta.Accessor(o.Value)
	if err != nil || accessor.GetAnnotations()[key] == "" {
		return nil
	}
	var items []string
	for item := range strings.SplitSeq(strings.ToLower(accessor.GetAnnotations()[key]), ",") {
		if item = strings.TrimSuffix(strings.TrimSpace(item), "."); item != "" {
			items = append(items, item)
		}
	}
	slices.Sort(items)
	return slices.Compact(items)
}

// claimDomains records the domains of a RouteSet that is coming or going, and marks its rivals.
func (c *Compiler) claimDomains(o *object.Object, coming bool, work *stale) {
	gateway := c.model.Options.Gateway
	for _, domain := range annotation(o, PublicDomainAnnotation) {
		if !isDomain(domain) || !gateway.allows(o.Namespace, domain) || !isLabel(o.Name) {
			continue
		}
		claims := claim(c.domains[domain], ID{o.Namespace, o.Name}, coming)
		if c.domains[domain] = claims; len(claims) == 0 {
			delete(c.domains, domain)
		}
		work.hosts.add(claims...)
		if derived, found := strings.CutSuffix(domain, "."+gateway.Domain); found {
			name, namespace, _ := strings.Cut(derived, ".")
			work.hosts.add(ID{namespace, name})
		}
	}
}

// publish lists what a gateway serves of the host.
func (b *builder) publish() {
	h := b.host
	if domains := b.publicDomains(); len(domains) > 0 && len(h.Ports) > 0 {
		published := make([]PublishedPort, len(h.Ports))
		for i, p := range h.Ports {
			published[i] = PublishedPort{p.Number, p.Number}
		}
		b.publishPorts("", domains, published)
	}
	s, gateway := b.read(h.ID), b.model.Options.Gateway
	if s == nil || len(s.Published) == 0 || gateway.Domain == "" {
		return
	}
	domain := h.Name + "." + h.Namespace + "." + gateway.Domain
	if rivals := b.domains[domain]; len(rivals) == 0 {
		b.publishPorts("rio-", []string{domain}, s.Published)
	} else if rivals[0] != h.ID {
		b.report(b.object(object.RioService, h.ID), domainClaimed("spec.ports", domain, rivals[0]))
	}
}

func domainClaimed(field, domain string, owner ID) v1beta1.Problem {
	return v1beta1.Problem{
		Code: "name-claimed", Field: field, Cause: fmt.Sprintf("the domain %s already belongs to RouteSet %s", domain, owner),
		Fix: "publish each domain from one object",
	}
}

func (b *builder) publicDomains() []string {
	o, gateway := b.object(object.RouteSet, b.host.ID), b.model.Options.Gateway
	const field = "metadata.annotations[" + PublicDomainAnnotation + "]"
	var domains []string
	for _, domain := range annotation(o, PublicDomainAnnotation) {
		switch {
		case !isDomain(domain):
			b.report(o, v1beta1.Problem{
				Code: "bad-domain", Field: field, Cause: fmt.Sprintf("%.300q is not a DNS name", domain),
				Fix: "list plain names, without scheme, port or wildcard, separated by commas",
			})
		case !gateway.allows(o.Namespace, domain):
			if gateway.Checked {
				b.report(o, v1beta1.Problem{
					Code: "domain-not-allowed", Field: field, Cause: fmt.Sprintf("namespace %s may not claim %s", o.Namespace, domain),
					Fix: fmt.Sprintf("ask the operator for --gateway-allow %s=%s", o.Namespace, domain),
				})
			}
		case b.domains[domain][0] != b.host.ID:
			b.report(o, domainClaimed(field, domain, b.domains[domain][0]))
		default:
			domains = append(domains, domain)
		}
	}
	return domains
}

// publishPorts gives port 80, or else the lowest, to callers that name no other. HTTPS prefers 443.
func (b *builder) publishPorts(prefix string, domains []string, ports []PublishedPort) {
	var all []Publication
	for _, p := range ports {
		if i := slices.IndexFunc(b.host.Ports, func(hp HostPort) bool { return hp.Number == p.Target }); i >= 0 {
			all = append(all, Publication{Name: prefix + strconv.Itoa(int(p.Number)), Domains: domains, Port: p.Number, Routes: b.confine(b.host.Ports[i])})
		}
	}
	if len(all) == 0 {
		return
	}
	on := func(port uint16) int {
		return slices.IndexFunc(all, func(p Publication) bool { return p.Port == port })
	}
	primary := max(on(DefaultPort), 0)
	if secure := on(443); secure >= 0 && secure != primary {
		all[primary].Secure = &all[secure].Routes
	}
	all[primary].Port = 0
	b.host.Public = append(b.host.Public, all...)
}

// confine cuts a port's routes off from the other namespaces that have not agreed to outside traffic.
func (b *builder) confine(port HostPort) HostPort {
	closed := func(backend Backend, field string) bool {
		s, own := b.model.Service(backend.Service), b.host.Namespace
		if s.Namespace == own || slices.Contains(s.PublicFrom, own) || slices.Contains(s.PublicFrom, "*") {
			return false
		}
		o := b.object(object.RouteSet, b.host.ID)
		if o == nil {
			o, field = b.object(object.RioService, b.host.ID), "spec.ports"
		}
		b.report(o, v1beta1.Problem{
			Code: "not-public", Field: field, Cause: fmt.Sprintf("service %s takes no gateway traffic from namespace %s", s.ID, own),
			Fix: fmt.Sprintf("have its owner add the annotation %s: %s", AllowPublicAnnotation, own),
		})
		return true
	}
	port.Routes = slices.Clone(port.Routes)
	for i := range port.Routes {
		route := &port.Routes[i]
		route.Shares = slices.Clone(route.Shares)
		for j := range route.Shares {
			field := "spec"
			if route.Index >= 0 {
				field = fmt.Sprintf("%s.to[%d]", route.Field(), route.Shares[j].To)
			}
			if share := &route.Shares[j]; share.Unresolved == "" && closed(share.Backend, field) {
				share.Unresolved = fmt.Sprintf("service %s takes no gateway traffic from this namespace", share.Service)
			}
		}
		route.Mirrors = slices.DeleteFunc(slices.Clone(route.Mirrors), func(m Mirror) bool { return closed(m.Backend, m.Field) })
	}
	return port
}

// PublishedPort is a port of a Rio Service that a gateway serves.
type PublishedPort struct{ Number, Target uint16 }

func (s *Service) publish(binding v1beta1.PortBinding) {
	number, ok := portNumber(cmp.Or(binding.Port, binding.TargetPort))
	target, _ := portNumber(cmp.Or(binding.TargetPort, binding.Port))
	at, taken := slices.BinarySearchFunc(s.Published, number, func(p PublishedPort, n uint16) int { return cmp.Compare(p.Number, n) })
	if ok && !taken && isTCP(binding) {
		s.Published = slices.Insert(s.Published, at, PublishedPort{number, target})
	}
}
