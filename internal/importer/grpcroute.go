package importer

import (
	"regexp"
	"strings"

	"k8s.io/utils/ptr"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routeset/xds/api/gatewayroute"
)

func (c *converter) grpcEntries(r decoded[gateway.GRPCRoute], needsGrant bool) []entry {
	var entries []entry
	f := r.spec().get("rules")
	for i, in := range r.value.Spec.Rules {
		rule := f.at(i)
		// A gRPC caller gets 503 as UNAVAILABLE.
		a := c.routeAction(rule, gatewayroute.AsHTTPRule(in), needsGrant, 503)
		entries = append(entries, ruleEntries(c, rule, a, in.Matches, grpcMatch)...)
	}
	return entries
}

func grpcMatch(f *field, in gateway.GRPCRouteMatch) (gatewayroute.Match, bool) {
	m, call, at := gatewayroute.GRPCMatch(in), ptr.Deref(in.Method, gateway.GRPCMethodMatch{}), f.get("method")
	service, method := ptr.Deref(use(at, "service", call.Service), ""), ptr.Deref(use(at, "method", call.Method), "")
	switch kind := ptr.Deref(call.Type, gateway.GRPCMethodMatchExact); kind {
	case gateway.GRPCMethodMatchExact:
		use(at, "type", kind)
	case gateway.GRPCMethodMatchRegularExpression:
		use(at, "type", kind)
		serviceFits, methodFits := fitsPath(at.get("service"), service), fitsPath(at.get("method"), method)
		if !serviceFits || !methodFits {
			f.done = true
			return m, false
		}
	}
	headers := map[string]bool{}
	for i, h := range in.Headers {
		useCondition(headers, f.get("headers").at(i), strings.ToLower(string(h.Name)), h.Type)
	}
	return m, validMatch(f, m.Match)
}

// fitsPath reports whether a pattern for a whole service or method name can become part of one for the path.
func fitsPath(f *field, re string) bool {
	if _, err := regexp.Compile(re); err != nil {
		f.reject(codeInvalid, err.Error(), matchLost, "correct the pattern")
		return false
	}
	if gatewayroute.HasInnerAnchor(re) {
		f.reject(codeUnsupported, "an anchor inside the pattern cannot become part of one for the path",
			matchLost, "remove ^ and $: the pattern covers the whole name")
		return false
	}
	return true
}
