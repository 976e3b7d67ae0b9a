package lint

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/internal/frontend/routeset"
	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/translate"
)

// GRPCGaps lists what a gRPC client that routes for itself cannot do of a host's own rules.
func GRPCGaps(model *mesh.Model, h *mesh.Host) []v1beta1.Problem {
	if !OwnsRules(h) {
		return nil
	}
	var gaps []v1beta1.Problem
	gap := func(found bool, field, cause string) {
		if found {
			gaps = append(gaps, v1beta1.Problem{
				Code: "grpc-unsupported", Field: field, Cause: "proxyless gRPC clients " + cause,
				Fix: "call this host through a sidecar, or do without",
			})
		}
	}
	o := model.Object(h.RulesFrom)
	for _, rule := range h.Rules {
		if rule.Invalid {
			continue
		}
		for i := range rule.Matches {
			blind := translate.GRPCBlindSpot(&rule.Matches[i])
			gap(blind != "", fmt.Sprintf("%s.matches[%d].%s", rule.Origin.Field, i, blind),
				"cannot test this condition, so the match takes none of their calls")
		}
		ruleGaps(rule, routeset.SpellingOf(o, rule), func(found bool, field, cause string) { gap(found, rule.Origin.Field+"."+field, cause) })
	}
	declaration := model.Declaration(h)
	policy, field := cmp.Or(declaration.Policy, &mesh.Policy{}), declaration.PolicyField
	gap(policy.LoadBalancer != "" && policy.LoadBalancer != "roundRobin", field+".loadBalancer", "use round robin instead")
	gap(policy.Hash.Cookie != "", field+".hash.cookie", "have no cookies, and pick an endpoint at random")
	gap(policy.Limits.MaxConnections+policy.Limits.MaxPendingRequests > 0, field+".limits", "keep only maxRequests")
	gap(policy.RetryBudget != mesh.RetryBudget{}, field+".retryBudget", "have no retry budget")
	gap(policy.Outliers != mesh.Outliers{}, field+".outliers", "eject no endpoint for consecutive errors")
	return gaps
}

func ruleGaps(rule *mesh.Rule, spelling routeset.Spelling, gap func(found bool, field, cause string)) {
	gap(rule.Redirect != nil, "redirect", "follow no redirect, and fail the call with UNKNOWN")
	gap(rule.Respond != nil && rule.Respond.Body != "", "respond.body", "get only a status")
	gap(rule.Rewrite != mesh.Rewrite{}, "rewrite", "rewrite nothing")
	for _, field := range spelling.HeaderFields() {
		gap(true, field, "change no headers")
	}
	for _, field := range spelling.MirrorFields() {
		gap(true, field, "send no copies")
	}
	gap(rule.Sticky != mesh.HashKey{}, "sticky", "split each call at random")
	delaysSome := rule.Fault.DelayPercent > 0 && rule.Fault.DelayPercent < 100
	gap(rule.Timeout > 0 && delaysSome, "timeoutMillis", "count a fault's delay against the timeout")
	if r := rule.Retry; r != nil {
		other := slices.ContainsFunc(r.On.GRPCStatuses, func(code uint32) bool { return !translate.GRPCRetries(code) })
		gap(!r.IdempotentOnly && (other || len(r.On.Statuses) > 0 || r.On.Any5xx || r.On.Reset), "retry.conditions",
			"retry only CANCELLED, DEADLINE_EXCEEDED, INTERNAL, RESOURCE_EXHAUSTED and UNAVAILABLE")
		gap(r.Timeout > 0, "retry.timeoutMillis", "have no timeout for one try")
		gap(r.Attempts > 4, "retry.attempts", "retry at most 4 times")
	}
}
