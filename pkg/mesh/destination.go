package mesh

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/pkg/object"
)

// Backend is a set of endpoints and the way to talk to them.
type Backend struct {
	Service ID
	// Port is the service's port.
	Port uint16
	// Revision keeps one revision. If it is empty, Except lists in order the revisions to leave out.
	Revision string
	Except   []string
	// HTTP1 or HTTP2 is the version to speak. With neither, it is the one that the caller spoke.
	HTTP1, HTTP2 bool
	// Affinity keeps each caller on one endpoint.
	Affinity bool
	// Fallback says that the backend is all that its service's cluster IP leads to, so that can stand in for stale endpoints.
	Fallback bool
	// DNS is the name to resolve, for a backend outside the mesh.
	DNS string
	// Policy is nil for the defaults.
	Policy *Policy
}

// Share is the part of a rule's traffic that goes to one backend.
type Share struct {
	Backend
	Fraction float64
	// To is the index of the rule's destination that the share comes from.
	To int
	// Origin is that destination. A rule that lists none has its default in the place of the first.
	Origin Origin
	// Unresolved says why the share is answered with 500. Backend then holds what was asked for.
	Unresolved string
}

// Mirror is a backend that gets copies.
type Mirror struct {
	Backend
	Percent float64
	Origin  Origin
}

// target is a destination as it was written, with its names filled in.
type target struct {
	service  ID
	revision string
	port     uint16
	// origin is where to report a failure. A default route has none.
	origin Origin
}

// namespace resolves a stack name. Rio's own objects refer to stacks whose namespaces end in a hash.
func (b *builder) namespace(stack string) string {
	if stack == "" {
		return b.home.Namespace
	}
	scope := RouteSetSpec(b.routeSet).StackScoped
	space, own, found := strings.Cut(scope.StackName, ":")
	if !found {
		space, own = scope.SpaceName, scope.StackName
	}
	if own != "" && object.StackNamespace(cmp.Or(scope.SpaceName, space), own) == b.home.Namespace {
		return object.StackNamespace(cmp.Or(scope.SpaceName, space), stack)
	}
	return stack
}

func (b *builder) target(d v1beta1.Destination, origin Origin) target {
	port, _ := portNumber(d.Port)
	return target{ID{b.namespace(d.Stack), cmp.Or(d.Service, b.home.Name)}, d.Revision, port, origin}
}

// route resolves a rule's destinations for callers of one port.
func (b *builder) route(rule *Rule, port uint16) Route {
	route := Route{Rule: rule}
	if rule.Respond != nil || rule.Redirect != nil {
		return route
	}
	spec := &RouteSetSpec(b.routeSet).Routes[rule.Index]
	// The destinations come first, and then the mirrors. Room for a few keeps the usual rule off the heap.
	named := make([]target, 0, 8)
	for i, d := range spec.To {
		named = append(named, b.target(d.Destination, rule.Origin.child(".to["+strconv.Itoa(i)+"]")))
	}
	if len(named) == 0 {
		named = append(named, target{service: b.home, origin: rule.Origin})
	}
	destinations := len(named)
	var percents []float64
	if spec.Mirror != (v1beta1.Destination{}) {
		named, percents = append(named, b.target(spec.Mirror, rule.Origin.child(".mirror"))), append(percents, 100)
	}
	for i, m := range spec.Mirrors {
		named = append(named, b.target(m.Destination, rule.Origin.child(".mirrors["+strconv.Itoa(i)+"]")))
		percents = append(percents, percent(m.Percentage, 100))
	}

	to, mirrors := named[:destinations], named[destinations:]
	for i, fraction := range fractions(spec.To) {
		origin := to[i].origin
		if len(spec.To) == 0 {
			// Leaving the default out and spelling it out must give Equal hosts.
			origin = rule.Origin.child(".to[0]")
		}
		for _, share := range b.shares(to[i], port, named, fraction) {
			share.To, share.Origin = i, origin
			if share.Fraction > 0 {
				route.Shares = append(route.Shares, share)
			}
		}
	}
	for i, m := range mirrors {
		largest := slices.MaxFunc(b.shares(m, port, named, 1), func(a, b Share) int { return cmp.Compare(a.Fraction, b.Fraction) })
		if largest.Unresolved == "" && percents[i] > 0 {
			// Envoy does not know a copy's protocol, and takes it for HTTP/1.1.
			largest.HTTP2 = b.declaresHTTP2(largest.Backend)
			route.Mirrors = append(route.Mirrors, Mirror{largest.Backend, percents[i], m.origin})
		}
	}
	route.Hash = cmp.Or(rule.Sticky, hashKey(route.Shares))
	return route
}

func hashKey(shares []Share) HashKey {
	for i := range shares {
		if policy := shares[i].Policy; policy != nil && policy.Hash != (HashKey{}) {
			return policy.Hash
		}
	}
	return HashKey{}
}

// fractions turns weights into parts of 1. Destinations without a weight split what is left of 100.
func fractions(to []v1beta1.WeightedDestination) []float64 {
	if len(to) == 0 {
		return []float64{1}
	}
	var given, omitted float64
	for _, d := range to {
		if d.Weight == nil {
			omitted++
		} else {
			given += float64(*d.Weight)
		}
	}
	rest := 0.0
	if omitted > 0 {
		rest = max(100-given, 0)
	}
	parts := make([]float64, len(to))
	for i, d := range to {
		if d.Weight == nil {
			parts[i] = rest / omitted / (given + rest)
		} else {
			parts[i] = float64(*d.Weight) / (given + rest)
		}
	}
	return parts
}

// shares splits one destination's fraction over backends. It returns at least one share.
// A destination without a revision leaves out the revisions that the rule has named.
func (b *builder) shares(t target, addressed uint16, named []target, fraction float64) []Share {
	service, backend, problem := b.backend(t, addressed)
	if problem != nil {
		problem.Field = t.origin.Field
		if t.origin != (Origin{}) && b.home == b.host.ID {
			b.report(b.objects[t.origin.Object], *problem)
		}
		return []Share{{Backend: backend, Fraction: fraction, Unresolved: problem.Cause}}
	}
	if t.revision != "" || backend.DNS != "" {
		return []Share{{Backend: backend, Fraction: fraction}}
	}
	var except []string
	for _, other := range named {
		if other.revision != "" {
			if same, _ := b.follow(other.service); same == service {
				except = append(except, other.revision)
			}
		}
	}
	var shares []Share
	for _, part := range service.split(except) {
		backend.Revision = part.revision
		shares = append(shares, Share{Backend: backend, Fraction: fraction * part.fraction})
	}
	if shares != nil {
		return shares
	}
	if service.Rio {
		// The rule has named every revision that the default route uses, so nothing is left.
		for _, r := range service.Revisions {
			except = append(except, r.Name)
		}
	}
	slices.Sort(except)
	backend.Except = slices.Compact(except)
	backend.Fallback = len(backend.Except) == 0 && service.ClusterIP.IsValid()
	return []Share{{Backend: backend, Fraction: fraction}}
}

type part struct {
	revision string
	fraction float64
}

// split is the default route of a Rio Service, as if it did not declare the excepted revisions.
func (s *Service) split(except []string) []part {
	if !s.Rio {
		return nil
	}
	revisions := slices.DeleteFunc(slices.Clone(s.Revisions), func(r Revision) bool { return slices.Contains(except, r.Name) })
	if i := slices.IndexFunc(revisions, func(r Revision) bool { return r.Promote }); i >= 0 {
		return []part{{revisions[i].Name, 1}}
	}
	var parts []part
	left, total := 100, 100.0
	for _, r := range revisions {
		if weight := min(r.Weight, left); weight > 0 && r.Name != Latest {
			parts, left = append(parts, part{r.Name, float64(weight)}), left-weight
		}
	}
	if slices.Contains(except, Latest) {
		total -= float64(left)
	} else if left > 0 {
		parts = slices.Insert(parts, 0, part{Latest, float64(left)})
	}
	for i := range parts {
		parts[i].fraction /= total
	}
	return parts
}

// backend resolves a destination's service, port and revision.
func (b *builder) backend(t target, addressed uint16) (*Service, Backend, *v1beta1.Problem) {
	backend := Backend{Service: t.service, Port: cmp.Or(t.port, addressed), Revision: t.revision}
	s, problem := b.follow(t.service)
	if problem != nil {
		return nil, backend, problem
	}
	backend.Service, backend.Port = s.ID, cmp.Or(t.port, s.defaultPort(addressed))
	port := s.Port(backend.Port)
	if s.ExternalName != "" && len(s.Ports) == 0 {
		backend.Port, port = cmp.Or(t.port, addressed), &Port{}
	}
	switch {
	case port == nil:
		return nil, backend, &v1beta1.Problem{
			Code: CodeUnknownPort, Cause: fmt.Sprintf("service %s has no TCP port %d", s.ID, backend.Port),
			Fix: "set port to one of the Service's own ports, not the pod's: " + s.portList(),
		}
	case port.Protocol == Opaque:
		return nil, backend, &v1beta1.Problem{
			Code: "opaque-port", Cause: fmt.Sprintf("port %d of service %s is declared as something other than HTTP", backend.Port, s.ID),
			Fix: "pick an HTTP port, or set the port's appProtocol to http, http2 or grpc",
		}
	case t.revision != "" && (s.ExternalName != "" || s.Revision(t.revision) != t.revision):
		return nil, backend, &v1beta1.Problem{
			Code: CodeUnknownRevision, Cause: fmt.Sprintf("service %s declares no revision %q", s.ID, t.revision),
			Fix: s.suggestRevision(t.revision),
		}
	}
	backend.DNS, backend.Policy = s.ExternalName, s.Policy
	// A caller knows what the service that it dialled speaks, better than a port's name does. Of another it knows nothing.
	backend.HTTP2 = port.onlyHTTP2 || port.Protocol == HTTP2 && (s.ID != b.own || backend.Port != addressed)
	backend.Affinity = s.ClientAffinity && (s.Policy == nil || s.Policy.LoadBalancer == "" && s.Policy.Hash == HashKey{})
	return s, backend, nil
}

// declaresHTTP2 reports whether the port of a backend that resolves is declared to speak HTTP/2.
func (b *builder) declaresHTTP2(backend Backend) bool {
	port := b.read(backend.Service).Port(backend.Port)
	return port != nil && port.Protocol == HTTP2
}
