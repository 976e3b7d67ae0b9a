package mesh

import (
	"fmt"
	"slices"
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

const publicDomainField = "metadata.annotations[" + PublicDomainAnnotation + "]"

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
		item = strings.TrimSuffix(strings.TrimSpace(item), ".")
		if item != "" {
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
		c.domains[domain] = claims
		if len(claims) == 0 {
			delete(c.domains, domain)
		}
		work.hosts.add(claims...)
		if derived, found := strings.CutSuffix(domain, "."+gateway.Domain); found {
			name, namespace, _ := strings.Cut(derived, ".")
			work.hosts.add(ID{namespace, name})
		}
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
	var domains []string
	for _, domain := range annotation(o, PublicDomainAnnotation) {
		switch {
		case !isDomain(domain):
			b.report(o, v1beta1.Problem{
				Code: "bad-domain", Field: publicDomainField, Cause: fmt.Sprintf("%.300q is not a DNS name", domain),
				Fix: "list plain names, without scheme, port or wildcard, separated by commas",
			})
		case !gateway.allows(o.Namespace, domain):
			if gateway.Checked {
				b.report(o, v1beta1.Problem{
					Code: "domain-not-allowed", Field: publicDomainField, Cause: fmt.Sprintf("namespace %s may not claim %s", o.Namespace, domain),
					Fix: fmt.Sprintf("ask the operator for --gateway-allow %s=%s", o.Namespace, domain),
				})
			}
		case b.domains[domain][0] != b.host.ID:
			b.report(o, domainClaimed(publicDomainField, domain, b.domains[domain][0]))
		default:
			domains = append(domains, domain)
		}
	}
	return domains
}
