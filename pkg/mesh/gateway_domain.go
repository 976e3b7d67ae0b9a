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

// AllowPublicAnnotation on a service lists, separated by commas, the other namespaces whose published rules may reach it, or is *.
const AllowPublicAnnotation = "rio.cattle.io/allowPublicFrom"

// GatewayOptions say what may be published. The zero value publishes nothing, and reports nothing about it.
type GatewayOptions struct {
	// Checked says that these are the operator's real choices, so a claim that they refuse is an error.
	Checked bool
	// Domain publishes Rio Services as SERVICE.NAMESPACE.DOMAIN.
	Domain string
	Grants []Grant
	// Secrets is the namespace whose TLS Secrets the gateway presents.
	Secrets string
	// DefaultCertificate names the Secret there for the clients whose SNI is absent, or is no certificate's.
	DefaultCertificate string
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

// ListAnnotation splits a comma-separated annotation of an object, which may be nil, into lower-case names without a final dot.
func ListAnnotation(o *object.Object, key string) []string {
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
	return items
}

// sortedSet returns the items in order and once each.
func sortedSet(items []string) []string {
	items = slices.Clone(items)
	slices.Sort(items)
	return slices.Compact(items)
}

// claimDomains records the domains that a host now asks for and may have. It marks the rivals for those and for its old ones.
func (c *Compiler) claimDomains(id ID, work *stale) {
	gateway := c.model.Options.Gateway
	var claimed []string
	if d := c.declaration(id); d != nil && c.model.Options.isHostID(id) {
		for _, domain := range d.Domains {
			if isDomain(domain) && gateway.allows(d.Object.Namespace, domain) {
				claimed = append(claimed, domain)
			}
		}
	}
	for _, domain := range slices.Concat(c.domainClaims.Keys(id), claimed) {
		addReaders(work.hosts, c.domainClaims, domain)
		if derived, found := strings.CutSuffix(domain, "."+gateway.Domain); found {
			name, namespace, _ := strings.Cut(derived, ".")
			work.hosts.add(ID{namespace, name})
		}
	}
	c.domainClaims.Set(id, claimed...)
}

// domainClaimed is the problem of asking for a domain that another host owns.
func (c *Compiler) domainClaimed(field, domain string, owner ID) v1beta1.Problem {
	return v1beta1.Problem{
		Code: "name-claimed", Field: field, Cause: fmt.Sprintf("the domain %s already belongs to %s", domain, c.declaration(owner).Object.Ref),
		Fix: "publish each domain from one object",
	}
}

// publicDomains lists in order the domains that the host asks for and gets, and reports the others.
func (b *builder) publicDomains() []string {
	if !b.host.OwnsRules() {
		return nil
	}
	o, field, gateway := b.declared.Object, b.declared.DomainsField, b.model.Options.Gateway
	var domains []string
	for _, domain := range sortedSet(b.declared.Domains) {
		first, _ := owner(b.compiler.domainClaims, domain)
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
		case first != b.host.ID:
			b.report(o, b.compiler.domainClaimed(field, domain, first))
		default:
			domains = append(domains, domain)
		}
	}
	return domains
}
