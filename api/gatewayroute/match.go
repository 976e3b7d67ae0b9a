package gatewayroute

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/utils/ptr"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routeset/xds/api/v1beta1"
)

// Rank is the precedence of a match. Each part only settles a tie in those before it, and the greater wins.
type Rank [5]int

// The parts of a Rank.
const (
	rankPathType = iota
	rankPath
	rankMethod
	rankHeaders
	rankQuery
)

// Compare puts the match that wins first.
func (r Rank) Compare(o Rank) int { return slices.Compare(o[:], r[:]) }

// Match is a route's match in the terms of a RouteSet. It means something only if the match is valid.
type Match struct {
	v1beta1.Match
	Rank Rank
}

// Conditions reads the matches that a rule lists. A rule that lists none takes every request, as the zero Match does.
func (r *Rule) Conditions() []Match {
	var all []Match
	for _, m := range r.Matches {
		all = append(all, HTTPMatch(m))
	}
	for _, m := range r.Calls {
		all = append(all, GRPCMatch(m))
	}
	return all
}

// pathOf applies the defaults of a path condition.
func pathOf(in gateway.HTTPRouteMatch) (gateway.PathMatchType, string) {
	path := ptr.Deref(in.Path, gateway.HTTPPathMatch{})
	return ptr.Deref(path.Type, gateway.PathMatchPathPrefix), ptr.Deref(path.Value, "/")
}

// HTTPMatch reads a match of an HTTPRoute.
func HTTPMatch(in gateway.HTTPRouteMatch) (m Match) {
	// The API leaves the place of a regular expression open. Before prefixes, a rule for / cannot hide it.
	switch kind, value := pathOf(in); {
	case kind == gateway.PathMatchExact:
		m.Path.Exact, m.Rank[rankPathType] = &value, 2
	case kind == gateway.PathMatchRegularExpression:
		m.Path.Regexp, m.Rank[rankPathType] = &value, 1
	case value != "/":
		m.Path.SegmentPrefix, m.Rank[rankPath] = new(strings.TrimSuffix(value, "/")), len(value)
	}
	if in.Method != nil {
		m.Method.Exact, m.Rank[rankMethod] = new(string(*in.Method)), 1
	}
	for _, h := range in.Headers {
		addCondition(&m.Headers, strings.ToLower(string(h.Name)), h.Type, h.Value)
	}
	for _, q := range in.QueryParams {
		addCondition(&m.Query, string(q.Name), q.Type, q.Value)
	}
	m.Rank[rankHeaders], m.Rank[rankQuery] = len(m.Headers), len(m.Query)
	return m
}

const (
	typeExact  = "Exact"
	typeRegexp = "RegularExpression"
)

// addCondition keeps only the first condition on a name, as the API demands.
func addCondition[T ~string](all *map[string]v1beta1.StringMatch, name string, kind *T, value string) {
	if _, repeated := (*all)[name]; repeated {
		return
	}
	if *all == nil {
		*all = map[string]v1beta1.StringMatch{}
	}
	if ptr.Deref(kind, typeExact) == typeRegexp {
		(*all)[name] = v1beta1.StringMatch{Regexp: &value}
	} else {
		(*all)[name] = v1beta1.StringMatch{Exact: &value}
	}
}

// GRPCMatch reads a match of a GRPCRoute.
func GRPCMatch(in gateway.GRPCRouteMatch) (m Match) {
	call := ptr.Deref(in.Method, gateway.GRPCMethodMatch{})
	service, method := ptr.Deref(call.Service, ""), ptr.Deref(call.Method, "")
	byPattern := ptr.Deref(call.Type, typeExact) == typeRegexp
	if !byPattern {
		// A leading dot marks a full name in protobuf, and is not sent.
		service = strings.TrimPrefix(service, ".")
	}
	switch {
	case byPattern:
		m.Path.Regexp = new("/" + segmentPattern(service) + "/" + segmentPattern(method))
	case service != "" && method != "":
		m.Path.Exact = new("/" + service + "/" + method)
	case service != "":
		m.Path.Prefix = new("/" + service + "/")
	case method != "":
		m.Path.Regexp = new("/[^/]+/" + regexp.QuoteMeta(method))
	}
	for _, h := range in.Headers {
		addCondition(&m.Headers, strings.ToLower(string(h.Name)), h.Type, h.Value)
	}
	m.Rank[rankPath], m.Rank[rankMethod], m.Rank[rankHeaders] = len(service), len(method), len(m.Headers)
	return m
}

// segmentPattern fits a pattern for a whole service or method name into a pattern for the path.
func segmentPattern(pattern string) string {
	if pattern == "" {
		return "[^/]+"
	}
	return "(?:" + unanchored(pattern) + ")"
}

func unanchored(pattern string) string {
	pattern = strings.TrimPrefix(pattern, "^")
	if strings.HasSuffix(pattern, `\$`) {
		return pattern
	}
	return strings.TrimSuffix(pattern, "$")
}

var withoutLiterals = strings.NewReplacer(`\\`, "", `\$`, "", `\^`, "", "[^", "")

// HasInnerAnchor reports whether a pattern for a service or a method cannot become part of one for the path.
func HasInnerAnchor(pattern string) bool {
	return strings.ContainsAny(withoutLiterals.Replace(unanchored(pattern)), "^$")
}
