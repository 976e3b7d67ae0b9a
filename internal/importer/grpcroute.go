package importer

import (
	"regexp"
	"strings"

	"k8s.io/utils/ptr"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routeset/xds/api/v1beta1"
)

func (c *converter) grpcEntries(r decoded[gateway.GRPCRoute], needsGrant bool) []entry {
	var entries []entry
	f := r.spec().get("rules")
	for i, in := range r.value.Spec.Rules {
		rule := f.at(i)
		// A gRPC caller gets 503 as UNAVAILABLE.
		a := c.routeAction(rule, asHTTPRule(in), needsGrant, 503)
		entries = append(entries, ruleEntries(c, rule, a, in.Matches, grpcMatch)...)
	}
	return entries
}

// asHTTPRule gives a rule's action the type of its HTTP twin, whose fields have the same names and meanings.
func asHTTPRule(in gateway.GRPCRouteRule) gateway.HTTPRouteRule {
	filters := func(in []gateway.GRPCRouteFilter) (out []gateway.HTTPRouteFilter) {
		for _, f := range in {
			out = append(out, gateway.HTTPRouteFilter{
				Type:                   gateway.HTTPRouteFilterType(f.Type),
				RequestHeaderModifier:  f.RequestHeaderModifier,
				ResponseHeaderModifier: f.ResponseHeaderModifier,
				RequestMirror:          f.RequestMirror,
			})
		}
		return out
	}
	out := gateway.HTTPRouteRule{Name: in.Name, Filters: filters(in.Filters), SessionPersistence: in.SessionPersistence}
	for _, ref := range in.BackendRefs {
		out.BackendRefs = append(out.BackendRefs, gateway.HTTPBackendRef{BackendRef: ref.BackendRef, Filters: filters(ref.Filters)})
	}
	return out
}

func grpcMatch(f *field, in gateway.GRPCRouteMatch) (m v1beta1.Match, rank ranking, ok bool) {
	call, at := ptr.Deref(in.Method, gateway.GRPCMethodMatch{}), f.get("method")
	service, method := ptr.Deref(use(at, "service", call.Service), ""), ptr.Deref(use(at, "method", call.Method), "")
	switch ptr.Deref(call.Type, gateway.GRPCMethodMatchExact) {
	case gateway.GRPCMethodMatchExact:
		// A leading dot marks a full name in protobuf, and is not sent.
		service = use(at, "type", strings.TrimPrefix(service, "."))
		switch {
		case service != "" && method != "":
			m.Path.Exact = new("/" + service + "/" + method)
		case service != "":
			m.Path.Prefix = new("/" + service + "/")
		case method != "":
			m.Path.Regexp = new("/[^/]+/" + regexp.QuoteMeta(method))
		}
	case gateway.GRPCMethodMatchRegularExpression:
		first, ok1 := segmentPattern(at.get("service"), service)
		second, ok2 := segmentPattern(at.get("method"), method)
		if !ok1 || !ok2 {
			f.done = true
			return m, rank, false
		}
		m.Path.Regexp = use(at, "type", new("/"+first+"/"+second))
	}
	for i, h := range in.Headers {
		condition(&m.Headers, f.get("headers").at(i), strings.ToLower(string(h.Name)), h.Type, h.Value)
	}
	rank[rankPath], rank[rankMethod], rank[rankHeaders] = len(service), len(method), len(m.Headers)
	return m, rank, validMatch(f, m)
}

// segmentPattern fits a pattern for a whole service or method name into a pattern for the path.
func segmentPattern(f *field, re string) (string, bool) {
	if _, err := regexp.Compile(re); err != nil {
		f.reject(codeInvalid, err.Error(), matchLost, "correct the pattern")
		return "", false
	}
	inner := strings.TrimPrefix(re, "^")
	if !strings.HasSuffix(inner, `\$`) {
		inner = strings.TrimSuffix(inner, "$")
	}
	if strings.ContainsAny(strings.NewReplacer(`\\`, "", `\$`, "", `\^`, "", "[^", "").Replace(inner), "^$") {
		f.reject(codeUnsupported, "an anchor inside the pattern cannot become part of one for the path",
			matchLost, "remove ^ and $: the pattern covers the whole name")
		return "", false
	}
	if re == "" {
		return "[^/]+", true
	}
	return "(?:" + inner + ")", true
}
