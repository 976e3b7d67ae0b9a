package importer

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	networking "istio.io/api/networking/v1alpha3"

	"github.com/routeset/xds/api/v1beta1"
)

// istioAction converts what a rule does. The rule of a delegate takes over from its root's each setting that it lacks.
func (c *converter) istioAction(f *field, in *networking.HTTPRoute, root action) action {
	a := root
	a.RouteSpec, a.origins = *root.DeepCopy(), maps.Clone(root.origins)
	if own := use(f, "name", in.GetName()); own != "" {
		a.Name = strings.TrimPrefix(a.Name+"-"+own, "-")
	}
	if in.GetRewrite() != nil {
		a.istioRewrite(f.get("rewrite"), in.GetRewrite())
	}
	if in.GetHeaders() != nil {
		a.RequestHeaders, a.ResponseHeaders = v1beta1.HeaderEdits{}, v1beta1.HeaderEdits{}
		a.editHeaders(f.get("headers"), a.istioHeaders(f.get("headers"), in.GetHeaders()))
	}
	if in.GetTimeout() != nil {
		a.TimeoutMillis, a.origins["timeoutMillis"] = millis(use(f, "timeout", in.GetTimeout()).AsDuration()), f.get("timeout")
	}
	if in.GetRetries() != nil {
		a.Retry, a.origins["retry"] = istioRetry(f.get("retries"), in.GetRetries()), f.get("retries")
	}
	if in.GetFault() != nil {
		a.Fault, a.origins["fault"] = istioFault(f.get("fault"), in.GetFault()), f.get("fault")
	}
	if in.GetCorsPolicy() != nil {
		a.CORS, a.origins["cors"] = istioCORS(f.get("corsPolicy"), in.GetCorsPolicy()), f.get("corsPolicy")
	}
	c.istioMirrors(&a, f, in)
	c.istioDestinations(&a, f.get("route"), in.GetRoute())
	if in.GetRedirect() != nil {
		a.istioRedirect(f.get("redirect"), in.GetRedirect())
	}
	if in.GetDirectResponse() != nil {
		a.istioResponse(f.get("directResponse"), in.GetDirectResponse())
	}
	if len(in.GetRoute()) == 0 && in.GetRedirect() == nil && in.GetDirectResponse() == nil && in.GetDelegate() == nil {
		a.fail(f.get("route"), codeInvalid, "there is no route, redirect or directResponse", "add one")
	}
	return a
}

func (c *converter) istioDestinations(a *action, f *field, in []*networking.HTTPRouteDestination) {
	var edits []destinationEdits
	for i, d := range in {
		at := f.at(i)
		to := v1beta1.WeightedDestination{}
		// A lone destination gets everything whatever its weight. Among several, an omitted weight is 0.
		if weight := int64(use(at, "weight", d.GetWeight())); len(in) > 1 {
			to.Weight = &weight
		}
		serves, outcome := to.Weight == nil || *to.Weight != 0, "the destination is left out"
		own := a.istioHeaders(at.get("headers"), d.GetHeaders())
		if serves {
			outcome, edits = ruleFails, append(edits, destinationEdits{at.get("headers"), len(a.To), own})
		}
		var ok bool
		to.Destination, ok = c.istioDestination(at.get("destination"), d.GetDestination(), outcome)
		if ok {
			a.To = append(a.To, to)
		}
		a.broken = a.broken || serves && !ok
	}
	if len(in) > 0 && len(edits) == 0 {
		a.fail(f, codeInvalid, "every weight is 0 or omitted", "give a destination a weight")
	}
	a.origins["to"] = f
	a.editDestinationHeaders(edits)

	all := destinations(&a.RouteSpec)
	revised := map[name]bool{}
	for _, d := range all {
		revised[name{d.Stack, d.Service}] = revised[name{d.Stack, d.Service}] || d.Revision != ""
	}
	for _, d := range all {
		if service := (name{d.Stack, d.Service}); d.Revision == "" && revised[service] && len(in) > 0 {
			const cause = "to Istio %s without a subset is all its pods, and a RouteSet leaves out the revisions that the same rule names"
			f.differs(fmt.Sprintf(cause, service), "give each destination and mirror a subset")
		}
	}
}

func (c *converter) istioDestination(f *field, in *networking.Destination, outcome string) (v1beta1.Destination, bool) {
	service, ok := c.istioService(f.get("host"), in.GetHost(), outcome)
	port := use(f.get("port"), "number", in.GetPort().GetNumber())
	d := v1beta1.Destination{Service: service.name, Stack: service.namespace, Port: int64(port)}
	if wanted := use(f, "subset", in.GetSubset()); ok && wanted != "" {
		s, defined := c.subsets[subsetName{service, wanted}]
		switch {
		case !defined:
			f.get("subset").reject(codeUnresolved, fmt.Sprintf("no DestinationRule in the input defines subset %q of %s", wanted, service),
				outcome, "add the DestinationRule with -f")
		case !s.carries:
			f.get("subset").reject(codeUnsupported, fmt.Sprintf("subset %q of %s is not a revision", wanted, service),
				outcome, "see the finding about its DestinationRule")
		}
		d.Revision, ok = s.revision, s.carries
	}
	return d, f.complete(outcome) && ok
}

func (c *converter) istioMirrors(a *action, rule *field, in *networking.HTTPRoute) {
	if in.GetMirror() != nil || len(in.GetMirrors()) > 0 {
		a.Mirrors = nil
	}
	const outcome = "the mirror is left out"
	percentage := 100.0
	if old := use(rule, "mirrorPercent", in.GetMirrorPercent()); old != nil { //nolint:staticcheck // Still accepted by Istio.
		percentage = float64(old.GetValue())
	}
	percentage = istioPercent(rule.get("mirrorPercentage"), in.GetMirrorPercentage(), percentage)
	if in.GetMirror() != nil {
		if to, ok := c.istioDestination(rule.get("mirror"), in.GetMirror(), outcome); ok {
			a.mirror(rule.get("mirror"), to, percentage)
		}
	}
	for i, m := range in.GetMirrors() {
		f := rule.get("mirrors").at(i)
		percentage := istioPercent(f.get("percentage"), m.GetPercentage(), 100)
		if to, ok := c.istioDestination(f.get("destination"), m.GetDestination(), outcome); f.complete(outcome) && ok {
			a.mirror(f, to, percentage)
		}
	}
}

func istioPercent(f *field, in *networking.Percent, omitted float64) float64 {
	if in == nil {
		return omitted
	}
	return use(f, "value", in.GetValue())
}

func (a *action) istioRewrite(f *field, in *networking.HTTPRewrite) {
	a.Rewrite, a.origins["rewrite"] = v1beta1.Rewrite{Host: use(f, "authority", in.GetAuthority()), Path: use(f, "uri", in.GetUri())}, f
	if re := in.GetUriRegexRewrite(); re != nil {
		at := f.get("uriRegexRewrite")
		a.Rewrite.Regexp = v1beta1.RegexpRewrite{Pattern: use(at, "match", re.GetMatch()), Substitution: use(at, "rewrite", re.GetRewrite())}
	}
}

// after fits the action to one match. Istio swaps a prefix as plain text, where a RouteSet also mends the slashes.
func (a action) after(m istioMatch) action {
	if m.Path.Exact != nil || m.Path.Regexp != nil {
		if a.Redirect.Prefix != "" {
			a.Redirect.Path, a.Redirect.Prefix = a.Redirect.Prefix, ""
		}
		return a
	}
	prefix := *cmp.Or(m.Path.Prefix, new("/"))
	folded := m.ignoreCase && prefix != "/"
	mends := func(replacement string) bool {
		return strings.HasSuffix(prefix, "/") != strings.HasSuffix(replacement, "/") || !strings.HasPrefix(replacement, "/")
	}
	if path := a.Rewrite.Path; path != "" && (folded || mends(path)) && a.Rewrite.Regexp.Pattern == "" {
		re := "^" + regexp.QuoteMeta(prefix)
		if folded {
			re = "(?i)" + re
		}
		a.Rewrite.Path, a.Rewrite.Regexp = "", v1beta1.RegexpRewrite{Pattern: re, Substitution: strings.ReplaceAll(path, `\`, "%5C")}
	}
	switch replacement := a.Redirect.Prefix; {
	case replacement == "":
	case folded:
		a.fail(a.origins["redirect"].get("prefixRewrite"), codeUnsupported,
			"a redirect cannot replace a prefix that ignores case", "remove ignoreUriCase")
	case mends(replacement):
		cause := fmt.Sprintf("Istio swaps %q for %q as text, and a RouteSet keeps one slash at the joint", prefix, replacement)
		a.origins["redirect"].get("prefixRewrite").differs(cause, "end both with a slash, or neither")
	}
	return a
}

func (a *action) istioRedirect(f *field, in *networking.HTTPRedirect) {
	r := v1beta1.Redirect{
		Host:   use(f, "authority", in.GetAuthority()),
		Path:   use(f, "uri", in.GetUri()),
		Prefix: use(f, "prefixRewrite", in.GetPrefixRewrite()),
		Scheme: use(f, "scheme", in.GetScheme()),
		Port:   int(use(f, "port", in.GetPort())),
		Code:   cmp.Or(int(use(f, "redirectCode", in.GetRedirectCode())), 301),
	}
	port := portNever
	switch derive := use(f, "derivePort", in.GetDerivePort()); {
	case in.GetRedirectPort() == nil && r.Host == "":
		port = portUnlessDefault
	case derive == networking.HTTPRedirect_FROM_REQUEST_PORT:
		port = portAlways
	}
	a.redirect(f, r, port)
}

func (a *action) istioResponse(f *field, in *networking.HTTPDirectResponse) {
	at := f.get("body")
	body := use(at, "string", in.GetBody().GetString_()) + string(use(at, "bytes", in.GetBody().GetBytes()))
	a.Respond, a.origins["respond"] = v1beta1.Response{Status: int(use(f, "status", in.GetStatus())), Body: body}, f
	if !utf8.ValidString(body) {
		at.reject(codeUnsupported, "the body of a response must be text", "the body is left out", "serve it from a backend")
		a.Respond.Body = ""
	}
	if a.Respond.Status == 0 {
		a.fail(f.get("status"), codeInvalid, "there is no status", "add one")
	}
}

func (a *action) istioHeaders(f *field, in *networking.Headers) headerEdits {
	var out headerEdits
	convert := func(f *field, in *networking.Headers_HeaderOperations, host *string) v1beta1.HeaderEdits {
		list := func(f *field, values map[string]string) (edits []string) {
			for _, header := range slices.Sorted(maps.Keys(values)) {
				at, value := f.key(header), values[header]
				at.done = true
				switch {
				case isHost(header) && host != nil:
					*host = cmp.Or(*host, value)
				case isHost(header) || strings.HasPrefix(header, ":") || value == "":
					at.ignore("Istio sends neither empty values nor changes to this kind of header")
				case strings.Contains(strings.ReplaceAll(value, "%%", ""), "%"):
					at.reject(codeUnsupported, "Istio expands %NAME% in a value and a RouteSet sends plain text",
						"the edit is left out", "use a fixed value, with %% for a percent sign")
				default:
					edits = append(edits, a.headerEdit(at, header, strings.ReplaceAll(value, "%%", "%")))
				}
			}
			return edits
		}
		return v1beta1.HeaderEdits{
			Remove: slices.Concat(use(f, "remove", in.GetRemove())),
			Set:    list(f.get("set"), in.GetSet()),
			Add:    list(f.get("add"), in.GetAdd()),
		}
	}
	out.request = convert(f.get("request"), in.GetRequest(), &out.host)
	out.response = convert(f.get("response"), in.GetResponse(), nil)
	return out
}
