package importer

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/utils/ptr"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routeset/xds/api/gatewayroute"
	"github.com/routeset/xds/api/v1beta1"
)

func (c *converter) filters(a *action, list *field, in []gateway.HTTPRouteFilter, needsGrant bool) {
	seen := map[gateway.HTTPRouteFilterType]bool{}
	for i, filter := range in {
		f := list.at(i)
		kind := use(f, "type", filter.Type)
		var edits headerEdits
		switch {
		case seen[kind] && kind != gateway.HTTPRouteFilterRequestMirror && kind != gateway.HTTPRouteFilterExtensionRef:
			a.fail(f, codeInvalid, fmt.Sprintf("a rule may have one %s filter", kind), "join them")
		case a.headerFilter(f, filter, &edits):
			a.editHeaders(f, edits)
		case kind == gateway.HTTPRouteFilterRequestMirror && filter.RequestMirror != nil:
			c.mirrorFilter(a, f.get("requestMirror"), filter.RequestMirror, needsGrant)
		case kind == gateway.HTTPRouteFilterRequestRedirect && filter.RequestRedirect != nil:
			a.redirectFilter(f.get("requestRedirect"), filter.RequestRedirect)
		case kind == gateway.HTTPRouteFilterURLRewrite && filter.URLRewrite != nil:
			at := f.get("urlRewrite")
			a.Rewrite.Host = cmp.Or(string(ptr.Deref(use(at, "hostname", filter.URLRewrite.Hostname), "")), a.Rewrite.Host)
			a.Rewrite.FullPath, a.Rewrite.Path = a.pathModifier(at.get("path"), filter.URLRewrite.Path)
			a.origins["rewrite"] = at
		case kind == gateway.HTTPRouteFilterCORS && filter.CORS != nil:
			a.CORS, a.origins["cors"] = corsFilter(f.get("cors"), filter.CORS), f.get("cors")
		default:
			a.refuseFilter(f, kind)
		}
		seen[kind] = true
	}
}

// refuseFilter fails the rule, as the API demands: a filter that is skipped may be the one that checks who is calling.
func (a *action) refuseFilter(f *field, kind gateway.HTTPRouteFilterType) {
	a.fail(f, codeUnsupported, fmt.Sprintf("this %s filter has no counterpart in a RouteSet or lacks its settings", kind),
		"do its work in the backend, then remove it")
}

// backendFilters reads the filters of one backend, of which a RouteSet has only header edits.
func (a *action) backendFilters(list *field, in []gateway.HTTPRouteFilter) headerEdits {
	var edits headerEdits
	for i, filter := range in {
		if f := list.at(i); !a.headerFilter(f, filter, &edits) {
			a.fail(f, codeUnsupported, fmt.Sprintf("a RouteSet has no %s filter for one backend", filter.Type), "move the filter to the rule")
		}
	}
	return edits
}

// headerFilter adds the filter to edits if it is one that edits headers.
func (a *action) headerFilter(f *field, in gateway.HTTPRouteFilter, edits *headerEdits) bool {
	convert := func(f *field, in *gateway.HTTPHeaderFilter, host *string) v1beta1.HeaderEdits {
		list := func(f *field, headers []gateway.HTTPHeader, host *string) (out []string) {
			seen := map[string]bool{}
			for i, h := range headers {
				at := f.at(i)
				header, value := string(use(at, "name", h.Name)), use(at, "value", h.Value)
				switch {
				case seen[strings.ToLower(header)]:
					at.ignore("only the first entry for a name counts")
				case isHost(header) && host != nil:
					*host = value
				default:
					out = append(out, a.headerEdit(at, header, value))
				}
				seen[strings.ToLower(header)] = true
			}
			return out
		}
		return v1beta1.HeaderEdits{
			Remove: use(f, "remove", in.Remove),
			Set:    list(f.get("set"), in.Set, host),
			Add:    list(f.get("add"), in.Add, nil),
		}
	}
	switch kind := use(f, "type", in.Type); {
	case kind == gateway.HTTPRouteFilterRequestHeaderModifier && in.RequestHeaderModifier != nil:
		edits.request = then(edits.request, convert(f.get("requestHeaderModifier"), in.RequestHeaderModifier, &edits.host))
	case kind == gateway.HTTPRouteFilterResponseHeaderModifier && in.ResponseHeaderModifier != nil:
		edits.response = then(edits.response, convert(f.get("responseHeaderModifier"), in.ResponseHeaderModifier, nil))
	default:
		return false
	}
	return true
}

func (c *converter) mirrorFilter(a *action, f *field, in *gateway.HTTPRequestMirrorFilter, needsGrant bool) {
	const outcome = "the mirror is left out"
	percentage := float64(ptr.Deref(use(f, "percent", in.Percent), 100))
	if in.Fraction != nil {
		at := f.get("fraction")
		numerator, denominator := use(at, "numerator", in.Fraction.Numerator), ptr.Deref(use(at, "denominator", in.Fraction.Denominator), 100)
		if denominator <= 0 || in.Percent != nil {
			f.reject(codeInvalid, "the share is neither one percent nor one fraction with a denominator above 0", outcome, "correct it")
			return
		}
		percentage = 100 * float64(numerator) / float64(denominator)
	}
	if to, ok := c.backend(f.get("backendRef"), in.BackendRef, needsGrant, outcome); f.complete(outcome) && ok {
		a.mirror(f, to, percentage)
	}
}

func (a *action) redirectFilter(f *field, in *gateway.HTTPRequestRedirectFilter) {
	r := v1beta1.Redirect{
		Host:   string(ptr.Deref(use(f, "hostname", in.Hostname), "")),
		Scheme: ptr.Deref(use(f, "scheme", in.Scheme), ""),
		Port:   int(ptr.Deref(use(f, "port", in.Port), 0)),
		Code:   cmp.Or(ptr.Deref(use(f, "statusCode", in.StatusCode), 0), 302),
	}
	r.Path, r.Prefix = a.pathModifier(f.get("path"), in.Path)
	port := portNever
	if r.Scheme == "" && r.Port == 0 {
		port = portUnlessDefault
	}
	a.redirect(f, r, port)
}

// pathModifier gives the replacement for the whole path or the one for the prefix. An empty one means /.
func (a *action) pathModifier(f *field, in *gateway.HTTPPathModifier) (full, prefix string) {
	switch {
	case in == nil:
	case use(f, "type", in.Type) == gateway.FullPathHTTPPathModifier && in.ReplaceFullPath != nil:
		full = cmp.Or(*use(f, "replaceFullPath", in.ReplaceFullPath), "/")
	case in.Type == gateway.PrefixMatchHTTPPathModifier && in.ReplacePrefixMatch != nil:
		prefix = cmp.Or(*use(f, "replacePrefixMatch", in.ReplacePrefixMatch), "/")
	default:
		a.fail(f, codeInvalid, "the type is unknown or lacks its value", "use ReplaceFullPath or ReplacePrefixMatch")
	}
	return full, prefix
}

func corsFilter(f *field, in *gateway.HTTPCORSFilter) v1beta1.CORS {
	for _, key := range []string{"allowOrigins", "allowMethods", "allowHeaders", "exposeHeaders", "maxAge", "allowCredentials"} {
		f.get(key).done = true
	}
	return allowingSome(f, gatewayroute.CORS(in))
}
