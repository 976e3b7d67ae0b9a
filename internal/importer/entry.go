package importer

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/pkg/diag"
)

// entry is one match of a source rule, with what the rule does to the requests that it takes.
type entry struct {
	rule  *field
	match v1beta1.Match
	// action has no matches, and each of its destinations names its namespace.
	action v1beta1.RouteSpec
	// redirectPort is set if the Location depends on the port that the caller addressed.
	redirectPort redirectPort
	// rank orders Gateway API entries, greatest first.
	rank ranking
	// gateways, if not empty, are the only ones where an Istio entry applies.
	gateways []name
	// lost marks a match that did not carry over. It only says where the source would answer 404.
	lost bool
}

// redirectPort says when a redirect names the port that the caller addressed.
type redirectPort int

const (
	portNever redirectPort = iota
	portUnlessDefault
	portAlways
)

// action is a rule's action on its way from a source.
type action struct {
	v1beta1.RouteSpec
	redirectPort redirectPort
	// origins maps the JSON name of a field of the rule to the source field that filled it.
	origins map[string]*field
	// broken is set if serving the rule without the part that failed could send requests to the wrong place.
	broken bool
}

func newAction() action { return action{origins: map[string]*field{}} }

// fail reports a part of the action without which the rule must not serve.
func (a *action) fail(f *field, code, cause, fix string) {
	f.reject(code, cause, ruleFails, fix)
	a.broken = true
}

// entry joins the action to a match that has passed validMatch.
func (a action) entry(rule *field, match v1beta1.Match) entry {
	if len(a.To) == 0 {
		a.dropForwarding()
	}
	if a.Name != "" && len(problems(v1beta1.RouteSpec{Name: a.Name})) > 0 {
		rule.get("name").ignore("the name of a rule must be a label value")
		a.Name = ""
	}
	if !a.broken {
		spec := a.RouteSpec
		spec.Matches = matches(match)
		for _, p := range problems(spec) {
			target := strings.TrimPrefix(p.Field, "spec.routes[0].")
			top, _, _ := strings.Cut(strings.ReplaceAll(target, "[", "."), ".")
			a.fail(cmp.Or(a.origins[top], rule), codeUnsupported, fmt.Sprintf("a RouteSet refuses this as %s (%s)", target, p.Cause), p.Fix)
		}
	}
	if a.broken {
		return entry{rule: rule, match: match, action: v1beta1.RouteSpec{Name: a.Name, Respond: v1beta1.Response{Status: 500}}}
	}
	return entry{rule: rule, match: match, action: a.RouteSpec, redirectPort: a.redirectPort}
}

// dropForwarding clears what only matters on the way to a backend, for a rule that has none.
func (a *action) dropForwarding() {
	for _, target := range []string{"rewrite", "requestHeaders", "mirrors", "timeoutMillis", "retry", "sticky"} {
		if f := a.origins[target]; f != nil && !a.broken {
			f.ignore("the rule sends nothing to a backend")
		}
	}
	a.Rewrite, a.RequestHeaders, a.Sticky = v1beta1.Rewrite{}, v1beta1.HeaderEdits{}, v1beta1.HashKey{}
	a.RouteTraffic = v1beta1.RouteTraffic{Fault: a.Fault}
}

// validMatch says whether m holds all the conditions of f, in a form that a RouteSet accepts.
func validMatch(f *field, m v1beta1.Match) bool {
	if !f.complete(matchLost) {
		return false
	}
	found := problems(v1beta1.RouteSpec{Matches: matches(m)})
	for _, p := range found {
		target := strings.TrimPrefix(p.Field, "spec.routes[0].matches[0].")
		f.report(diag.Error, codeUnsupported, fmt.Sprintf("a RouteSet refuses this as %s (%s), so %s", target, p.Cause, matchLost), p.Fix)
	}
	return len(found) == 0
}

func problems(rule v1beta1.RouteSpec) []v1beta1.Problem {
	return newRouteSet(name{"default", "probe"}, v1beta1.RouteSetSpec{Routes: []v1beta1.RouteSpec{rule}}).Validate()
}

func newRouteSet(n name, spec v1beta1.RouteSetSpec) *v1beta1.RouteSet {
	return &v1beta1.RouteSet{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1beta1.SchemeGroupVersion.String(), Kind: "RouteSet"},
		ObjectMeta: metav1.ObjectMeta{Namespace: n.namespace, Name: n.name},
		Spec:       spec,
	}
}

// matches is the list that holds m alone.
func matches(m v1beta1.Match) []v1beta1.Match {
	if always(m) {
		return nil
	}
	return []v1beta1.Match{m}
}

func always(m v1beta1.Match) bool { return reflect.ValueOf(m).IsZero() }

// exact matches a whole value. A RouteSet has no empty exact value.
func exact(value string) v1beta1.StringMatch {
	if value == "" {
		return pattern("^$")
	}
	return v1beta1.StringMatch{Exact: &value}
}

func pattern(re string) v1beta1.StringMatch { return v1beta1.StringMatch{Regexp: &re} }

// put adds a condition to a map that may be nil.
func put(conditions *map[string]v1beta1.StringMatch, key string, m v1beta1.StringMatch) {
	if *conditions == nil {
		*conditions = map[string]v1beta1.StringMatch{}
	}
	(*conditions)[key] = m
}

// millis drops parts of a millisecond, as Envoy does, but never turns a limit into none.
func millis(d time.Duration) int {
	if d > 0 {
		d = max(d, time.Millisecond)
	}
	return int(d.Milliseconds())
}

// mirror copies a share of the requests.
func (a *action) mirror(f *field, to v1beta1.Destination, percentage float64) {
	a.origins["mirrors"] = f
	switch percentage {
	case 0:
		f.ignore("no request is mirrored at 0%")
	case 100:
		a.Mirrors = append(a.Mirrors, v1beta1.Mirror{Destination: to})
	default:
		a.Mirrors = append(a.Mirrors, v1beta1.Mirror{Destination: to, Percentage: &percentage})
	}
}
