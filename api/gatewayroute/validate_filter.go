package gatewayroute

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
	gateway "sigs.k8s.io/gateway-api/apis/v1"
)

// filterKind is a type of filter, with the field that holds its settings.
type filterKind struct {
	name     gateway.HTTPRouteFilterType
	key      string
	set      bool
	httpOnly bool
}

func filterKinds(f *gateway.HTTPRouteFilter) []filterKind {
	return []filterKind{
		{gateway.HTTPRouteFilterRequestHeaderModifier, "requestHeaderModifier", f.RequestHeaderModifier != nil, false},
		{gateway.HTTPRouteFilterResponseHeaderModifier, "responseHeaderModifier", f.ResponseHeaderModifier != nil, false},
		{gateway.HTTPRouteFilterRequestMirror, "requestMirror", f.RequestMirror != nil, false},
		{gateway.HTTPRouteFilterExtensionRef, "extensionRef", f.ExtensionRef != nil, false},
		{gateway.HTTPRouteFilterRequestRedirect, "requestRedirect", f.RequestRedirect != nil, true},
		{gateway.HTTPRouteFilterURLRewrite, "urlRewrite", f.URLRewrite != nil, true},
		{gateway.HTTPRouteFilterCORS, "cors", f.CORS != nil, true},
		{gateway.HTTPRouteFilterExternalAuth, "externalAuth", f.ExternalAuth != nil, true},
	}
}

func hasFilter(filters []gateway.HTTPRouteFilter, kind gateway.HTTPRouteFilterType) bool {
	return slices.ContainsFunc(filters, func(f gateway.HTTPRouteFilter) bool { return f.Type == kind })
}

func (c *checker) filters(list string, filters []gateway.HTTPRouteFilter, rule *Rule) {
	c.atMost(list, len(filters), maxItems)
	if hasFilter(filters, gateway.HTTPRouteFilterRequestRedirect) && hasFilter(filters, gateway.HTTPRouteFilterURLRewrite) {
		c.report(list, "conflicting-fields", "it has both RequestRedirect and URLRewrite", "remove one of them")
	}
	for i := range filters {
		field, f := Item(list, i), &filters[i]
		repeats := f.Type == gateway.HTTPRouteFilterRequestMirror || f.Type == gateway.HTTPRouteFilterExtensionRef
		if !repeats && hasFilter(filters[:i], f.Type) {
			c.report(field, "conflicting-fields", fmt.Sprintf("an earlier filter has the type %.80s too", f.Type), "join them")
		}
		c.filterType(field, f)
		c.headerFilter(field+".requestHeaderModifier", f.RequestHeaderModifier)
		c.headerFilter(field+".responseHeaderModifier", f.ResponseHeaderModifier)
		c.mirror(field+".requestMirror", f.RequestMirror)
		c.redirect(field+".requestRedirect", f.RequestRedirect, rule)
		c.cors(field+".cors", f.CORS)
		if rewrite := f.URLRewrite; rewrite != nil {
			c.hostname(field+".urlRewrite.hostname", rewrite.Hostname)
			c.pathModifier(field+".urlRewrite.path", rewrite.Path, "full-target", rule)
		}
	}
}

// filterType checks that a filter has the settings of its type, and no others.
func (c *checker) filterType(field string, f *gateway.HTTPRouteFilter) {
	kinds := slices.DeleteFunc(filterKinds(f), func(k filterKind) bool { return k.httpOnly && c.route.GRPC })
	names := make([]gateway.HTTPRouteFilterType, len(kinds))
	for i, kind := range kinds {
		names[i] = kind.name
	}
	if !oneOf(c, field+".type", &f.Type, names...) {
		return
	}
	for _, kind := range kinds {
		if kind.name == f.Type && !kind.set {
			c.missing(field + "." + kind.key)
		} else if kind.name != f.Type && kind.set {
			c.report(field+"."+kind.key, "conflicting-fields", "the filter's type is "+string(f.Type), "give it a filter of its own")
		}
	}
}

func (c *checker) headerFilter(field string, f *gateway.HTTPHeaderFilter) {
	if f == nil {
		return
	}
	c.headers(field+".set", f.Set)
	c.headers(field+".add", f.Add)
	c.atMost(field+".remove", len(f.Remove), maxItems)
	for i, name := range f.Remove {
		c.text(Item(field+".remove", i), "header", name)
	}
}

func (c *checker) headers(list string, headers []gateway.HTTPHeader) {
	c.atMost(list, len(headers), maxItems)
	for i, h := range headers {
		format := "value"
		if strings.EqualFold(string(h.Name), "host") {
			format = "host"
		}
		c.text(Item(list, i)+".name", "header", string(h.Name))
		c.text(Item(list, i)+".value", format, h.Value)
	}
}

func (c *checker) mirror(field string, f *gateway.HTTPRequestMirrorFilter) {
	if f == nil {
		return
	}
	c.backend(field+".backendRef", f.BackendRef)
	inRange(c, field+".percent", f.Percent, 0, 100)
	if f.Fraction == nil {
		return
	}
	if f.Percent != nil {
		c.report(field+".fraction", "conflicting-fields", "percent and fraction are both set", "set only one")
	}
	inRange(c, field+".fraction.denominator", f.Fraction.Denominator, 1, math.MaxInt32)
	inRange(c, field+".fraction.numerator", &f.Fraction.Numerator, 0, max(ptr.Deref(f.Fraction.Denominator, 100), 1))
}

func (c *checker) redirect(field string, f *gateway.HTTPRequestRedirectFilter, rule *Rule) {
	if f == nil {
		return
	}
	oneOf(c, field+".scheme", f.Scheme, "http", "https")
	c.hostname(field+".hostname", f.Hostname)
	inRange(c, field+".port", f.Port, 1, math.MaxUint16)
	c.pathModifier(field+".path", f.Path, "location", rule)
	if f.StatusCode != nil && !slices.Contains([]int{301, 302, 303, 307, 308}, *f.StatusCode) {
		c.report(field+".statusCode", "out-of-range", fmt.Sprintf("%d is not a redirect", *f.StatusCode), "use 301, 302, 303, 307 or 308")
	}
}

func (c *checker) hostname(field string, name *gateway.PreciseHostname) {
	if name != nil && len(validation.IsDNS1123Subdomain(string(*name))) > 0 {
		c.report(field, "bad-host", fmt.Sprintf("%.80q is not a host name", *name), "write it in lower case, with no scheme, port or path")
	}
}

func (c *checker) pathModifier(field string, m *gateway.HTTPPathModifier, fullFormat string, rule *Rule) {
	if m == nil || !oneOf(c, field+".type", &m.Type, gateway.FullPathHTTPPathModifier, gateway.PrefixMatchHTTPPathModifier) {
		return
	}
	key, format, value := ".replaceFullPath", fullFormat, m.ReplaceFullPath
	if m.Type == gateway.PrefixMatchHTTPPathModifier {
		key, format, value = ".replacePrefixMatch", "target", m.ReplacePrefixMatch
		if !hasOnePrefix(rule) {
			c.report(field, "conflicting-fields", "ReplacePrefixMatch needs exactly one match, of the type PathPrefix",
				"split the rule, or use ReplaceFullPath")
		}
	}
	switch {
	case value == nil:
		c.missing(field + key)
	case m.ReplaceFullPath != nil && m.ReplacePrefixMatch != nil:
		c.report(field, "conflicting-fields", "replaceFullPath and replacePrefixMatch are both set", "set only the one that type names")
	case *value != "":
		c.text(field+key, format, Rooted(*value))
	}
}

// Rooted is a replacement path as it is served. An empty one means /.
func Rooted(path string) string { return "/" + strings.TrimLeft(path, "/") }

func hasOnePrefix(rule *Rule) bool {
	if len(rule.Matches) != 1 {
		return len(rule.Matches) == 0
	}
	kind, _ := pathOf(rule.Matches[0])
	return kind == gateway.PathMatchPathPrefix
}

var isOrigin = lazyPattern(`\*|https?://(?:(?:\*\.)?(?:[a-zA-Z0-9-]+\.)*[a-zA-Z0-9-]+|\*)(?::[0-9]{1,5})?`)

func (c *checker) cors(field string, f *gateway.HTTPCORSFilter) {
	if f == nil {
		return
	}
	c.corsList(field+".allowOrigins", texts(f.AllowOrigins), func(at, origin string) {
		if c.text(at, "value", origin) && (len(origin) > validation.DNS1123SubdomainMaxLength || !isOrigin(origin)) {
			c.report(at, "bad-value", fmt.Sprintf("%.80q is not an origin", origin), "write SCHEME://HOST or SCHEME://HOST:PORT, or *")
		}
	})
	c.corsList(field+".allowMethods", texts(f.AllowMethods), func(at, method string) { oneOf(c, at, &method, append(texts(methods), "*")...) })
	c.corsList(field+".allowHeaders", texts(f.AllowHeaders), func(at, name string) { c.text(at, "header", name) })
	c.atMost(field+".exposeHeaders", len(f.ExposeHeaders), maxCORSItems)
	for i, name := range f.ExposeHeaders {
		c.text(Item(field+".exposeHeaders", i), "header", string(name))
	}
	inRange(c, field+".maxAge", &f.MaxAge, 0, math.MaxInt32)
}

func (c *checker) corsList(list string, items []string, check func(field, item string)) {
	c.atMost(list, len(items), maxCORSItems)
	if len(items) > 1 && slices.Contains(items, "*") {
		c.report(list, "conflicting-fields", "it has * beside other entries", "keep * alone, or remove it")
	}
	for i, item := range items {
		check(Item(list, i), item)
	}
}
