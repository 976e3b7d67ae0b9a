package gatewayapi

import (
	"iter"
	"net/http"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/routeset/xds/api/gatewayroute"
	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/internal/frontend/routeset"
	"github.com/routeset/xds/pkg/mesh"
)

// lower gives a rule for each match of the route, in the order in which they are written.
//
// A rule that cannot be served answers its requests with 500. An invalid match takes none:
// without its faulty condition it would take those of other routes.
func (a *attachment) lower(r *mesh.Resolver) ([]ranked, mesh.Verdict) {
	var all []ranked
	var served bool
	problems, verdict := a.claim.Object.Problems, mesh.Verdict{Reason: mesh.Accepted}
	for i := range a.route.Rules {
		written, field := &a.route.Rules[i], gatewayroute.Item(gatewayroute.RulesField, i)
		action := a.action(written, field, r)
		if action.Invalid || problems.Under(field) {
			verdict.DroppedRules = append(verdict.DroppedRules, field)
		}
		for index, match := range a.validMatches(written, field) {
			rule, conditions := *action.Rule, routeset.Conditions(&match.Match)
			conditions.Port, conditions.From = a.port, a.from
			rule.Name, rule.GRPC = string(ptr.Deref(written.Name, "")), a.route.GRPC
			rule.Part, rule.Matches = &mesh.Part{Rule: i, Match: index}, []mesh.Match{conditions}
			all = append(all, ranked{mesh.LoweredRule{Rule: &rule, To: action.To, Mirrors: action.Mirrors}, match.Rank})
			served = served || !rule.Invalid
		}
	}
	if !served && (len(a.route.Rules) > 0 || problems.Under(gatewayroute.RulesField)) {
		verdict = mesh.Verdict{Reason: mesh.UnsupportedValue, Message: "none of the rules can be served, so the route's requests fail"}
	}
	return all, verdict
}

// validMatches yields each with its index, which is -1 for the default.
func (a *attachment) validMatches(rule *gatewayroute.Rule, field string) iter.Seq2[int, gatewayroute.Match] {
	return func(yield func(int, gatewayroute.Match) bool) {
		problems, matches := a.claim.Object.Problems, rule.Conditions()
		if problems.At(field) || problems.At(field+".matches") {
			return
		}
		if len(matches) == 0 {
			yield(-1, gatewayroute.Match{})
		}
		for i, match := range matches {
			valid := len(problems) == 0 || !problems.Under(gatewayroute.Item(field+".matches", i))
			if valid && !yield(i, match) {
				return
			}
		}
	}
}

// lowering is the work on what one rule does.
type lowering struct {
	mesh.LoweredRule
	route    *gatewayroute.Route
	resolver *mesh.Resolver
	// refused says that the rule asks for something that is not served.
	refused bool
}

// action lowers all of a rule but its name and matches.
func (a *attachment) action(written *gatewayroute.Rule, field string, r *mesh.Resolver) mesh.LoweredRule {
	origin := a.origin(field)
	invalid := mesh.LoweredRule{Rule: mesh.InvalidRule(origin, nil)}
	if slices.ContainsFunc(a.claim.Object.Problems, func(p v1beta1.Problem) bool { return spoils(p, field) }) {
		return invalid
	}
	l := lowering{LoweredRule: mesh.LoweredRule{Rule: &mesh.Rule{Origin: origin}}, route: a.route, resolver: r}
	l.filters(written.Filters)
	l.backends(written.BackendRefs)
	switch {
	case l.refused:
		return invalid
	case l.Redirect != nil:
		return mesh.LoweredRule{Rule: &mesh.Rule{Origin: origin, Redirect: l.Redirect, Response: l.Response}}
	case len(l.To) == 0:
		return mesh.LoweredRule{Rule: &mesh.Rule{Origin: origin, Respond: l.noBackend(written), Response: l.Response}}
	}
	l.timeouts(written.Timeouts, written.Retry)
	l.session(written.SessionPersistence)
	return l.LoweredRule
}

// spoils reports whether a problem keeps the rule at a field from being served on its valid matches.
func spoils(p v1beta1.Problem, rule string) bool {
	return p.Field == "spec" || p.Field == gatewayroute.RulesField || p.Within(rule) && !strings.HasPrefix(p.Field, rule+".matches[")
}

// noBackend is the answer of a rule with nowhere to go. A gRPC caller reads 404 as UNIMPLEMENTED, and 503 as UNAVAILABLE.
func (l *lowering) noBackend(written *gatewayroute.Rule) *mesh.Response {
	response := &mesh.Response{Status: http.StatusInternalServerError, Body: "the rule for this request has no backend\n"}
	if l.route.GRPC && len(written.BackendRefs) == 0 {
		response.Status = http.StatusNotFound
	} else if l.route.GRPC {
		response.Status = http.StatusServiceUnavailable
	}
	return response
}

// refuse fails the rule, as the API demands: a filter that is skipped may be the one that checks who is calling.
func (l *lowering) refuse(at mesh.Origin, f mesh.Failure) {
	l.refused = true
	f.Cause += ", so the rule answers 500"
	l.resolver.Report(at, f)
}
