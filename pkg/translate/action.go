package translate

import (
	"math"
	"net/http"
	"slices"
	"strings"

	mutationv3 "github.com/envoyproxy/go-control-plane/envoy/config/common/mutation_rules/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	matcherv3 "github.com/envoyproxy/go-control-plane/envoy/type/matcher/v3"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/routeset/xds/pkg/mesh"
)

// UnresolvedCluster is never sent, so that a share which names it fails.
const UnresolvedCluster = "unresolved"

func routeAction(r *mesh.Route, edit mesh.PathEdit) *routev3.RouteAction {
	action := &routev3.RouteAction{
		// Unset, these would be 15 s and the listener's limit on the wait for a host.
		Timeout:       durationpb.New(r.Timeout),
		IdleTimeout:   durationpb.New(0),
		PrefixRewrite: edit.Prefix,
	}
	setClusters(action, r)
	if edit.Whole != "" {
		action.RegexRewrite = substitute("^.*$", strings.ReplaceAll(edit.Whole, `\`, `\\`))
	} else if edit.Regexp.Pattern != "" {
		action.RegexRewrite = substitute(edit.Regexp.Pattern, edit.Regexp.Substitution)
	}
	if r.Rewrite.Host != "" {
		action.HostRewriteSpecifier = &routev3.RouteAction_HostRewriteLiteral{HostRewriteLiteral: r.Rewrite.Host}
	}
	action.RetryPolicy = anyRequestRetry(r)
	for _, m := range r.Mirrors {
		action.RequestMirrorPolicies = append(action.RequestMirrorPolicies, mirrorPolicy(m))
	}
	action.HashPolicy = hashPolicy(r)
	return action
}

func hashPolicy(r *mesh.Route) []*routev3.RouteAction_HashPolicy {
	switch {
	case r.Hash.Header != "":
		return hashByHeader(r.Hash.Header)
	case r.Hash.Cookie != "":
		return []*routev3.RouteAction_HashPolicy{{PolicySpecifier: &routev3.RouteAction_HashPolicy_Cookie_{
			Cookie: &routev3.RouteAction_HashPolicy_Cookie{Name: r.Hash.Cookie},
		}}}
	case r.HashesCaller():
		return []*routev3.RouteAction_HashPolicy{{PolicySpecifier: &routev3.RouteAction_HashPolicy_ConnectionProperties_{
			ConnectionProperties: &routev3.RouteAction_HashPolicy_ConnectionProperties{SourceIp: true},
		}}}
	}
	return nil
}

func hashByHeader(name string) []*routev3.RouteAction_HashPolicy {
	return []*routev3.RouteAction_HashPolicy{{PolicySpecifier: &routev3.RouteAction_HashPolicy_Header_{
		Header: &routev3.RouteAction_HashPolicy_Header{HeaderName: name},
	}}}
}

func substitute(pattern, substitution string) *matcherv3.RegexMatchAndSubstitute {
	return &matcherv3.RegexMatchAndSubstitute{Pattern: &matcherv3.RegexMatcher{Regex: pattern}, Substitution: substitution}
}

// split is the part of a route's traffic that one cluster gets.
type split struct {
	cluster  string
	fraction float64
	edits    *mesh.Edits
}

// splits adds up the shares that go to the same cluster with the same edits.
func splits(shares []mesh.Share) []split {
	var all []split
	for _, share := range shares {
		name := UnresolvedCluster
		if share.Unresolved == "" {
			name = ClusterName(share.Backend)
		}
		if i := slices.IndexFunc(all, func(s split) bool { return s.cluster == name && s.edits.Equal(share.Edits) }); i >= 0 {
			all[i].fraction += share.Fraction
		} else {
			all = append(all, split{name, share.Fraction, share.Edits})
		}
	}
	return all
}

// stickyTotal is the sum of a sticky split's weights. Envoy takes the hash modulo
// the sum, so with a fixed one a growing canary keeps the users that it has.
const stickyTotal = 10_000

func setClusters(action *routev3.RouteAction, r *mesh.Route) {
	all := splits(r.Shares)
	unresolved := slices.ContainsFunc(all, func(s split) bool { return s.cluster == UnresolvedCluster })
	if unresolved && r.UnresolvedStatus() == http.StatusInternalServerError {
		// Envoy's own answer is 503.
		action.ClusterNotFoundResponseCode = routev3.RouteAction_INTERNAL_SERVER_ERROR
	}
	if len(all) == 1 && !r.EditsShares() {
		action.ClusterSpecifier = &routev3.RouteAction_Cluster{Cluster: all[0].cluster}
		return
	}
	weighted := weightedClusters(all, exactTotal(all))
	if r.Sticky != (mesh.HashKey{}) {
		weighted = weightedClusters(all, stickyTotal)
		weighted.RandomValueSpecifier = &routev3.WeightedCluster_UseHashPolicy{UseHashPolicy: wrapperspb.Bool(true)}
	}
	if r.EditsShares() {
		for i, cluster := range weighted.GetClusters() {
			edits := r.EditsWith(all[i].edits)
			cluster.RequestHeadersToAdd, cluster.RequestHeadersToRemove = headersToAdd(edits.Request), edits.Request.Remove
			cluster.ResponseHeadersToAdd, cluster.ResponseHeadersToRemove = headersToAdd(edits.Response), edits.Response.Remove
		}
	}
	action.ClusterSpecifier = &routev3.RouteAction_WeightedClusters{WeightedClusters: weighted}
}

// exactTotal is the smallest round sum at which every weight is a whole number, or else one at which rounding is negligible.
func exactTotal(all []split) float64 {
	for _, total := range []float64{100, 10_000} {
		if !slices.ContainsFunc(all, func(s split) bool {
			weight := s.fraction * total
			return weight < 0.5 || math.Abs(weight-math.Round(weight)) > 1e-9
		}) {
			return total
		}
	}
	return 100_000_000
}

// weightedClusters rounds fractions to weights of at least 1. The largest takes up the rounding, so that the sum is total.
func weightedClusters(all []split, total float64) *routev3.WeightedCluster {
	weights, largest, sum := make([]float64, len(all)), 0, 0.0
	for i, s := range all {
		weights[i] = max(math.Round(s.fraction*total), 1)
		sum += weights[i]
		if weights[i] > weights[largest] {
			largest = i
		}
	}
	weights[largest] = max(weights[largest]+total-sum, 1)
	weighted := &routev3.WeightedCluster{}
	for i, s := range all {
		weighted.Clusters = append(weighted.Clusters, &routev3.WeightedCluster_ClusterWeight{
			Name: s.cluster, Weight: wrapperspb.UInt32(uint32(weights[i])),
		})
	}
	return weighted
}

func mirrorPolicy(m mesh.Mirror) *routev3.RouteAction_RequestMirrorPolicy {
	policy := &routev3.RouteAction_RequestMirrorPolicy{
		Cluster:                       ClusterName(m.Backend),
		DisableShadowHostSuffixAppend: true,
		RequestHeadersMutations:       []*mutationv3.HeaderMutation{setHeader(mesh.MirrorHeader, "true")},
	}
	if m.Percent < 100 {
		policy.RuntimeFraction = &corev3.RuntimeFractionalPercent{DefaultValue: fractionalPercent(m.Percent)}
	}
	return policy
}
