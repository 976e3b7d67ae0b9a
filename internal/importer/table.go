package importer

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/pkg/diag"
	"github.com/routeset/xds/pkg/object"
)

// scope is the callers and ports that a source applies to. A zero field means all.
type scope struct {
	port   int
	scheme string
	from   v1beta1.ServiceSource
}

func scopeOf(m v1beta1.Match) scope {
	s := scope{port: m.Port, from: m.From}
	if m.Scheme.Exact != nil {
		s.scheme = *m.Scheme.Exact
	}
	return s
}

// agree narrows one condition by another, and says whether both can hold.
func agree[T comparable](condition *T, other T) bool {
	var all T
	if *condition == all {
		*condition = other
	}
	return other == all || *condition == other
}

// narrow confines m to the scope, and says whether any request is left.
func (s scope) narrow(m v1beta1.Match) (v1beta1.Match, bool) {
	ok := agree(&m.Port, s.port) &&
		agree(&m.From.Stack, s.from.Stack) && agree(&m.From.Service, s.from.Service) && agree(&m.From.Revision, s.from.Revision)
	if s.scheme != "" {
		ok = ok && accepts(m.Scheme, s.scheme)
		m.Scheme = exact(s.scheme)
	}
	return m, ok
}

func (s scope) match() v1beta1.Match {
	m, _ := s.narrow(v1beta1.Match{})
	return m
}

func covered(scopes []scope, inner scope) bool {
	return slices.ContainsFunc(scopes, func(outer scope) bool {
		m, ok := outer.narrow(inner.match())
		return ok && scopeOf(m) == inner
	})
}

// within confines entries to the scopes.
func within(entries []entry, scopes ...scope) []entry {
	var out []entry
	for _, e := range entries {
		for _, s := range scopes {
			if m, ok := s.narrow(e.match); ok {
				narrowed := e
				narrowed.match = m
				out = append(out, narrowed)
			}
		}
	}
	return out
}

// table is entries in the order in which their source tries them. It answers 404 to the
// other requests in its scopes, and leaves requests outside them to the next table.
type table struct {
	// claims are the fields that tie the sources to the host.
	claims  []*field
	entries []entry
	scopes  []scope
	// local is set if the table is for the callers in one namespace, for whom it beats the rest.
	local bool
	// beaten is set once earlier tables turn out to take all its requests.
	beaten bool
}

// host is a RouteSet under construction.
type host struct {
	tables []table
	policy v1beta1.Policy
	// policyAt is where the policy came from.
	policyAt *field
	// public marks the rules of a gateway, and domains are the names that it serves them under.
	public  bool
	domains []string
}

func (c *converter) host(n name) *host {
	if c.hosts[n] == nil {
		c.hosts[n] = &host{}
	}
	return c.hosts[n]
}

// stack joins tables into one list of entries, with the 404s written out.
func (c *converter) stack(tables []table) []entry {
	slices.SortStableFunc(tables, func(a, b table) int { return compareBool(b.local, a.local) })
	var all []entry
	var taken []scope
	for i, t := range tables {
		var open []scope
		for _, s := range t.scopes {
			if !covered(taken, s) && !covered(open, s) {
				open = append(slices.DeleteFunc(open, func(o scope) bool { return covered([]scope{s}, o) }), s)
			}
		}
		if len(open) == 0 && len(t.scopes) > 0 {
			tables[i].beaten = true
			winner := tables[slices.IndexFunc(tables, func(o table) bool { return covered(o.scopes, t.scopes[0]) })]
			for _, claim := range t.claims {
				claim.reject(codeConflict,
					fmt.Sprintf("%s takes precedence for this host and the two do not merge", winner.claims[0].source.Ref),
					"these rules are left out of it", "join the rules in one object, or import one at a time")
			}
			continue
		}
		answered := slices.Clone(taken)
		for _, e := range t.entries {
			s := scopeOf(e.match)
			if e.lost || covered(answered, s) {
				continue
			}
			c.placed[e.rule] = true
			all = append(all, e)
			if reflect.DeepEqual(s.match(), e.match) {
				answered = append(answered, s)
			}
		}
		for _, s := range open {
			if !covered(answered, s) {
				all = append(all, entry{match: s.match(), action: v1beta1.RouteSpec{Respond: v1beta1.Response{Status: 404}}})
			}
		}
		taken = append(taken, open...)
	}
	return all
}

// rules writes out a host's tables. Neighbours that came from one rule and do the same become one rule again.
func (c *converter) rules(n name, h *host) []v1beta1.RouteSpec {
	var rules []v1beta1.RouteSpec
	var last entry
	uses := map[string]int{}
	for _, e := range c.redirectPorts(n, h, c.stack(h.tables)) {
		if len(rules) > 0 && e.rule == last.rule && !always(e.match) && reflect.DeepEqual(e.action, last.action) {
			if rule := &rules[len(rules)-1]; len(rule.Matches) < v1beta1.MaxItems {
				rule.Matches = append(rule.Matches, e.match)
				continue
			}
		}
		last = e
		rule := relativeTo(n.namespace, e.action)
		rule.Matches = matches(e.match)
		for rule.Name != "" && uses[rule.Name] > 0 {
			uses[e.action.Name]++
			rule.Name = fmt.Sprintf("%.50s-%d", e.action.Name, uses[e.action.Name])
		}
		uses[rule.Name]++
		rules = append(rules, rule)
	}
	return rules
}

// relativeTo leaves the RouteSet's own namespace out of a rule's destinations.
func relativeTo(namespace string, rule v1beta1.RouteSpec) v1beta1.RouteSpec {
	rule = *rule.DeepCopy()
	for _, d := range destinations(&rule) {
		if d.Stack == namespace {
			d.Stack = ""
		}
	}
	return rule
}

func destinations(rule *v1beta1.RouteSpec) []*v1beta1.Destination {
	var all []*v1beta1.Destination
	for i := range rule.To {
		all = append(all, &rule.To[i].Destination)
	}
	for i := range rule.Mirrors {
		all = append(all, &rule.Mirrors[i].Destination)
	}
	return all
}

// routeSet finishes a host. There is none if it would say nothing or be invalid.
func (c *converter) routeSet(n name, h *host) (Imported, bool) {
	rs := newRouteSet(n, v1beta1.RouteSetSpec{Routes: c.rules(n, h), Policy: h.policy})
	if len(h.domains) > 0 {
		rs.Annotations = map[string]string{publicDomain: strings.Join(h.domains, ",")}
	}
	var claims []*field
	for _, t := range h.tables {
		if !t.beaten {
			claims = append(claims, t.claims...)
		}
	}
	if h.policyAt != nil {
		claims = append(claims, h.policyAt)
	}
	if len(rs.Spec.Routes) == 0 && h.policyAt == nil {
		return Imported{}, false
	}
	if found := rs.Validate(); len(found) > 0 {
		for _, claim := range claims {
			cause := fmt.Sprintf("RouteSet %s would be invalid at %s (%s), so it is left out", n, found[0].Field, found[0].Cause)
			claim.report(diag.Error, codeUnsupported, cause, found[0].Fix)
		}
		return Imported{}, false
	}
	var sources []object.Ref
	for _, claim := range claims {
		sources = append(sources, claim.source.Ref)
	}
	slices.SortFunc(sources, func(a, b object.Ref) int { return cmp.Or(cmp.Compare(b.Kind, a.Kind), a.Compare(b)) })
	return Imported{RouteSet: rs, Sources: slices.Compact(sources)}, true
}
