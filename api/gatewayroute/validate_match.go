package gatewayroute

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/utils/ptr"
	gateway "sigs.k8s.io/gateway-api/apis/v1"
)

var (
	isPath        = lazyPattern(`/(?:[-A-Za-z0-9/._~!$&'()*+,;=:@]|%[0-9a-fA-F]{2})*`)
	isGRPCService = lazyPattern(`(?i)\.?[a-z_][a-z_0-9]*(?:\.[a-z_][a-z_0-9]*)*`)
	isGRPCMethod  = lazyPattern(`[A-Za-z_][A-Za-z_0-9]*`)

	methods = []gateway.HTTPMethod{"GET", "HEAD", "POST", "PUT", "DELETE", "CONNECT", "OPTIONS", "TRACE", "PATCH"}
)

func (c *checker) httpMatch(field string, m gateway.HTTPRouteMatch) {
	switch kind, value := pathOf(m); {
	case !oneOf(c, field+".path.type", &kind, gateway.PathMatchExact, gateway.PathMatchPathPrefix, gateway.PathMatchRegularExpression):
	case kind == gateway.PathMatchRegularExpression:
		c.text(field+".path.value", "regexp", value)
	default:
		c.path(field+".path.value", value)
	}
	oneOf(c, field+".method", m.Method, methods...)
	c.atMost(field+".headers", len(m.Headers), maxItems)
	for i, h := range m.Headers {
		c.condition(Item(field+".headers", i), string(h.Name), (*string)(h.Type), h.Value)
	}
	c.atMost(field+".queryParams", len(m.QueryParams), maxItems)
	for i, q := range m.QueryParams {
		c.condition(Item(field+".queryParams", i), string(q.Name), (*string)(q.Type), q.Value)
	}
}

func (c *checker) path(field, path string) {
	if !c.text(field, "path", path) {
		return
	}
	segments := strings.Split(path, "/")
	switch {
	case !isPath(path):
		c.report(field, "bad-path", fmt.Sprintf("%.80q holds a character that a path cannot", path), "percent-encode it")
	case strings.Contains(path, "//"), strings.Contains(strings.ToLower(path), "%2f"),
		slices.Contains(segments, "."), slices.Contains(segments, ".."):
		c.report(field, "bad-path", fmt.Sprintf("%.80q holds //, %%2F or a dot segment", path), "write the path that it resolves to")
	}
}

func (c *checker) condition(field, name string, kind *string, value string) {
	c.text(field+".name", "header", name)
	switch {
	case !oneOf(c, field+".type", kind, typeExact, typeRegexp):
	case ptr.Deref(kind, typeExact) == typeRegexp:
		c.text(field+".value", "regexp", value)
	default:
		c.text(field+".value", "value", value)
	}
}

func (c *checker) grpcMatch(field string, m gateway.GRPCRouteMatch) {
	if call := m.Method; call != nil && oneOf(c, field+".method.type", call.Type, typeExact, typeRegexp) {
		if call.Service == nil && call.Method == nil {
			c.report(field+".method", "missing-field", "it names neither a service nor a method", "set one or both, or remove it")
		}
		byPattern := ptr.Deref(call.Type, typeExact) == typeRegexp
		c.grpcName(field+".method.service", call.Service, byPattern, isGRPCService)
		c.grpcName(field+".method.method", call.Method, byPattern, isGRPCMethod)
	}
	c.atMost(field+".headers", len(m.Headers), maxItems)
	for i, h := range m.Headers {
		c.condition(Item(field+".headers", i), string(h.Name), (*string)(h.Type), h.Value)
	}
}

func (c *checker) grpcName(field string, name *string, byPattern bool, isName func(string) bool) {
	switch {
	case name == nil, byPattern && *name == "":
	case !byPattern && !isName(*name):
		c.report(field, "bad-name", fmt.Sprintf("%.80q is not a protobuf name", *name), "write it as the .proto file does, with no slash")
	case byPattern && c.text(field, "regexp", *name) && HasInnerAnchor(*name):
		c.report(field, "bad-regexp", "it has an anchor inside", "remove ^ and $: the pattern covers the whole name")
	}
}
