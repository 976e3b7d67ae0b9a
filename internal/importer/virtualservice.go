package importer

import (
	"fmt"
	"slices"
	"strings"

	networking "istio.io/api/networking/v1alpha3"
	istio "istio.io/client-go/pkg/apis/networking/v1"

	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/pkg/diag"
)

// maxDelegated bounds the matches that delegation may make of one VirtualService, which grow as a product.
const maxDelegated = 10_000

// sidecars is the name under which Istio lists the mesh among gateways.
var sidecars = name{name: "mesh"}

// istioGateway reads NAME, NAMESPACE/NAME or the older NAME.NAMESPACE.svc.DOMAIN.
func istioGateway(namespace, ref string) name {
	if ref == sidecars.name {
		return sidecars
	}
	if ns, n, ok := strings.Cut(ref, "/"); ok {
		if ns != "." {
			namespace = ns
		}
		return name{namespace, n}
	}
	if parts := strings.Split(ref, "."); len(parts) > 1 {
		return name{parts[1], parts[0]}
	}
	return name{namespace, ref}
}

// exportedTo lists the namespaces that can see an object, unless all can.
func exportedTo(spec *field, exportTo []string) (namespaces []string, all bool) {
	for _, ns := range use(spec, "exportTo", exportTo) {
		if ns == "." {
			ns = spec.source.Namespace
		}
		if ns != "~" && !slices.Contains(namespaces, ns) {
			namespaces = append(namespaces, ns)
		}
	}
	return namespaces, len(exportTo) == 0 || slices.Contains(exportTo, "*")
}

func visibleIn(namespace string, spec *field, exportTo []string) bool {
	namespaces, all := exportedTo(spec, exportTo)
	return all || slices.Contains(namespaces, namespace)
}

type virtualService = decoded[istio.VirtualService]

func (c *converter) convertVirtualServices() {
	delegates := map[name]virtualService{}
	for _, vs := range c.virtualServices {
		if len(vs.value.Spec.GetHosts()) == 0 {
			delegates[vs.name()] = vs
		}
	}
	for _, vs := range c.virtualServices {
		if len(vs.value.Spec.GetHosts()) > 0 {
			c.convertVirtualService(vs, delegates)
		}
	}
	for _, vs := range delegates {
		if !c.delegated[vs.source] {
			vs.spec().reject(codeUnresolved, "there are no hosts and nothing in the input that can see this object delegates to it",
				objectLost, "add the root VirtualService with -f")
		}
	}
}

func (c *converter) convertVirtualService(vs virtualService, delegates map[name]virtualService) {
	spec, in := vs.spec(), &vs.value.Spec
	entries := c.istioEntries(vs, delegates)
	namespaces, public := exportedTo(spec, in.GetExportTo())
	hosts, gateways := use(spec, "hosts", in.GetHosts()), use(spec, "gateways", in.GetGateways())
	if !istioFamiliar(spec) || len(in.GetHttp()) == 0 {
		return
	}
	if len(gateways) == 0 {
		gateways = []string{sidecars.name}
	}
	for i, ref := range gateways {
		switch gateway := istioGateway(vs.Namespace, ref); {
		case slices.Contains(gateways[:i], ref):
		case gateway == sidecars:
			c.serveSidecars(spec, hosts, entriesAt(gateway, entries), namespaces, public, len(gateways) > 1)
		case public || slices.Contains(namespaces, gateway.namespace):
			c.serveIstioGateway(spec.get("gateways").at(i), gateway, hosts, entriesAt(gateway, entries))
		default:
			spec.get("gateways").at(i).reject(codeUnresolved, "exportTo hides the rules from this Gateway's namespace",
				"they are not published", "export them to "+gateway.namespace)
		}
	}
}

// istioFamiliar says whether a VirtualService has only known fields. Routes for other protocols are known, and reported as left over.
func istioFamiliar(spec *field) bool {
	for _, member := range []string{"tcp", "tls"} {
		if f := spec.get(member); !f.done {
			f.reject(codeUnsupported, "a RouteSet routes HTTP only",
				"these routes are left out", "let such traffic go to the Service that it addresses")
		}
	}
	return spec.familiar(objectLost)
}

// entriesAt picks the entries that apply at a gateway, or in the mesh.
func entriesAt(gateway name, entries []entry) []entry {
	var out []entry
	for _, e := range entries {
		if len(e.gateways) > 0 && !slices.Contains(e.gateways, gateway) {
			continue
		}
		// At a gateway, Istio compares sourceLabels with the gateway's own pod.
		if gateway != sidecars && e.match.From != (v1beta1.ServiceSource{}) {
			e.rule.differs("a published RouteSet cannot match on the labels or namespace of the gateway, so that match is left out of it",
				"add gateways: [mesh] to the match")
			continue
		}
		out = append(out, e)
		if always(e.match) && !e.lost {
			break
		}
	}
	return out
}

// serveSidecars gives each host a table. Istio answers 404 only on the ports and to the callers
// that some match is meant for: the others see no VirtualService at all.
func (c *converter) serveSidecars(spec *field, hosts []string, entries []entry, namespaces []string, public, published bool) {
	callers := []scope{{}}
	if !public {
		callers = nil
		for _, ns := range namespaces {
			callers = append(callers, scope{from: v1beta1.ServiceSource{Stack: ns}})
		}
	}
	t := table{entries: within(entries, callers...), local: !public}
	for _, e := range t.entries {
		t.scopes = append(t.scopes, scope{port: e.match.Port, from: e.match.From})
	}
	outcome := "the host is left out"
	if published {
		outcome = "callers in the mesh do not get it"
	}
	served := map[name]bool{}
	for i, host := range hosts {
		claim := spec.get("hosts").at(i)
		if service, ok := c.istioService(claim, host, outcome); ok && !served[service] {
			served[service] = true
			t.claims = []*field{claim}
			h := c.host(service)
			if len(h.tables) > 0 && h.tables[0].claims[0].source.Kind != claim.source.Kind {
				claim.report(diag.Error, codeConflict, fmt.Sprintf("%s is for this host too and neither API says which wins, "+
					"so one of them loses the ports and callers that they share", h.tables[0].claims[0].source.Ref), "import one of them")
			}
			h.tables = append(h.tables, t)
		}
	}
}

func (c *converter) istioEntries(vs virtualService, delegates map[name]virtualService) []entry {
	defaults := newAction()
	defaults.Retry = istioDefaultRetry()
	var entries []entry
	budget := maxDelegated
	for i, in := range vs.value.Spec.GetHttp() {
		rule := vs.spec().get("http").at(i)
		found, a := c.istioMatches(rule, in.GetMatch()), c.istioAction(rule, in, defaults)
		target := name{vs.Namespace, use(rule.get("delegate"), "name", in.GetDelegate().GetName())}
		if ns := use(rule.get("delegate"), "namespace", in.GetDelegate().GetNamespace()); ns != "" {
			target.namespace = ns
		}
		if !rule.familiar(ruleLost) {
			continue
		}
		if in.GetDelegate() != nil {
			delegate, known := delegates[target]
			visible := known && visibleIn(vs.Namespace, delegate.spec(), delegate.value.Spec.GetExportTo())
			if visible {
				budget -= len(found) * matchCount(delegate.value.Spec.GetHttp())
			}
			switch {
			case !visible:
				cause := fmt.Sprintf("the input has no VirtualService %s without hosts that is exported to %s", target, vs.Namespace)
				a.fail(rule.get("delegate"), codeUnresolved, cause, "add it with -f")
			case budget < 0:
				a.fail(rule.get("delegate"), codeUnsupported, fmt.Sprintf("delegation makes more than %d matches", maxDelegated),
					"spread the rules over several hosts")
			default:
				entries = append(entries, c.delegateEntries(delegate, found, a)...)
				continue
			}
		}
		entries = append(entries, c.istioRule(rule, found, a)...)
	}
	return entries
}

func matchCount(rules []*networking.HTTPRoute) int {
	count := 0
	for _, rule := range rules {
		count += max(1, len(rule.GetMatch()))
	}
	return count
}

func (c *converter) delegateEntries(delegate virtualService, roots []istioMatch, root action) []entry {
	c.delegated[delegate.source] = true
	var entries []entry
	for i, in := range delegate.value.Spec.GetHttp() {
		rule := delegate.spec().get("http").at(i)
		found, a := delegated(roots, c.istioMatches(rule, in.GetMatch())), c.istioAction(rule, in, root)
		if in.GetDelegate() != nil {
			a.fail(rule.get("delegate"), codeInvalid, "a delegate cannot delegate", "move the rules here")
		}
		if rule.familiar(ruleLost) {
			entries = append(entries, c.istioRule(rule, found, a)...)
		}
	}
	if !istioFamiliar(delegate.spec()) {
		return nil
	}
	return entries
}

func (c *converter) istioRule(rule *field, found []istioMatch, a action) []entry {
	var entries []entry
	for _, m := range found {
		e := entry{rule: rule, match: v1beta1.Match{Port: m.Port, From: m.From}, lost: true}
		switch {
		case !m.lost:
			e = a.after(m).entry(rule, m.converted())
			c.expect(rule)
		case m.anonymous || len(problems(v1beta1.RouteSpec{Matches: matches(e.match)})) > 0:
			continue
		}
		e.gateways = m.gateways
		entries = append(entries, e)
	}
	return entries
}

// expect notes a rule that should reach a RouteSet.
func (c *converter) expect(rule *field) {
	if !c.placed[rule] {
		c.placed[rule] = false
	}
}
