package importer

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	networking "istio.io/api/networking/v1alpha3"

	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/pkg/diag"
)

// istioMatch is a match with its path as the source wrote it, which delegation and rewrites need.
type istioMatch struct {
	v1beta1.Match
	at         *field
	ignoreCase bool
	gateways   []name
	// lost is set if the match did not carry over, and anonymous if not even its callers are known.
	lost, anonymous bool
}

// istioMatches converts the matches of a rule. No match at all takes everything.
func (c *converter) istioMatches(rule *field, in []*networking.HTTPMatchRequest) []istioMatch {
	f := rule.get("match")
	if len(in) == 0 {
		return []istioMatch{{at: f}}
	}
	out := make([]istioMatch, len(in))
	for i, m := range in {
		out[i] = c.istioMatch(f.at(i), m)
	}
	return out
}

func (c *converter) istioMatch(f *field, in *networking.HTTPMatchRequest) istioMatch {
	m := istioMatch{at: f, ignoreCase: use(f, "ignoreUriCase", in.GetIgnoreUriCase())}
	if use(f, "name", in.GetName()) != "" {
		f.get("name").ignore("a RouteSet names rules, not matches")
	}
	if use(f, "statPrefix", in.GetStatPrefix()) != "" {
		f.get("statPrefix").reject(codeUnsupported, "a RouteSet keeps no statistics for a match",
			"the prefix is left out", "name the rule instead")
	}
	m.Port = int(use(f, "port", in.GetPort()))
	m.Path.StringMatch = istioString(f.get("uri"), in.GetUri())
	m.Scheme = istioString(f.get("scheme"), in.GetScheme())
	m.Method = caseSensitive(istioString(f.get("method"), in.GetMethod()))
	m.Headers = m.headers(f.get("headers"), in.GetHeaders())
	m.NotHeaders = m.headers(f.get("withoutHeaders"), in.GetWithoutHeaders())
	if in.GetAuthority() != nil {
		m.header(&m.Headers, f.get("authority"), "host", in.GetAuthority())
	}
	for key, value := range in.GetQueryParams() {
		put(&m.Query, key, istioString(f.get("queryParams").key(key), value))
	}
	f.get("queryParams")
	for _, gateway := range use(f, "gateways", in.GetGateways()) {
		m.gateways = append(m.gateways, istioGateway(f.source.Namespace, gateway))
	}
	m.callers(c, in)
	m.lost = !validMatch(f, m.converted()) || m.lost
	return m
}

func (m *istioMatch) callers(c *converter, in *networking.HTTPMatchRequest) {
	f := m.at
	namespace, selector := use(f, "sourceNamespace", in.GetSourceNamespace()), use(f, "sourceLabels", in.GetSourceLabels())
	from, err := c.caller(namespace, f.source.Namespace, selector)
	switch {
	case err != nil:
		f.get("sourceLabels").reject(codeUnsupported, err.Error(), matchLost, "tell callers apart by their app and version labels")
		m.lost, m.anonymous = true, true
		return
	case from.Stack != namespace:
		f.get("sourceLabels").differs("Istio takes callers with these labels in any namespace, and the RouteSet only those in "+from.Stack,
			"set sourceNamespace, with one match for each namespace")
	}
	if len(m.gateways) > 0 && from != (v1beta1.ServiceSource{}) {
		f.get("gateways").differs("Istio skips sourceLabels and sourceNamespace in a match that names gateways, and the RouteSet keeps them",
			"remove one or the other")
	}
	m.From = from
}

func (m *istioMatch) headers(f *field, in map[string]*networking.StringMatch) map[string]v1beta1.StringMatch {
	var out map[string]v1beta1.StringMatch
	for _, header := range slices.Sorted(maps.Keys(in)) {
		m.header(&out, f.key(header), header, in[header])
	}
	return out
}

func (m *istioMatch) header(conditions *map[string]v1beta1.StringMatch, f *field, header string, in *networking.StringMatch) {
	header = strings.ToLower(header)
	if isHost(header) {
		header = "host"
	}
	_, repeated := (*conditions)[header]
	switch {
	case repeated:
		f.reject(codeUnsupported, "a RouteSet holds one condition for each header", matchLost, "join the two in one regex")
		m.lost = true
	case strings.HasPrefix(header, "@"):
		f.reject(codeUnsupported, "a RouteSet cannot match on JWT claims", matchLost, "check the claim in the backend")
		m.lost = true
	default:
		put(conditions, header, istioString(f, in))
	}
}

// istioString converts a matcher. The result is empty for one that only asks for presence.
func istioString(f *field, in *networking.StringMatch) v1beta1.StringMatch {
	switch m := in.GetMatchType().(type) {
	case *networking.StringMatch_Exact:
		return exact(use(f, "exact", m.Exact))
	case *networking.StringMatch_Prefix:
		if use(f, "prefix", m.Prefix) != "" {
			return v1beta1.StringMatch{Prefix: &m.Prefix}
		}
	case *networking.StringMatch_Regex:
		if use(f, "regex", m.Regex) == "" {
			return exact("")
		}
		// To Istio a lone * is no pattern but "present".
		if m.Regex != "*" {
			return pattern(m.Regex)
		}
	}
	return v1beta1.StringMatch{}
}

// literalPattern writes an exact or prefix matcher as a regexp.
func literalPattern(m v1beta1.StringMatch) (string, bool) {
	switch {
	case m.Exact != nil:
		return regexp.QuoteMeta(*m.Exact), true
	case m.Prefix != nil:
		return regexp.QuoteMeta(*m.Prefix) + ".*", true
	}
	return "", false
}

// caseSensitive keeps a method that is not in upper case from being upper-cased, and so from matching more.
func caseSensitive(m v1beta1.StringMatch) v1beta1.StringMatch {
	if re, ok := literalPattern(m); ok && re != strings.ToUpper(re) {
		return pattern(re)
	}
	return m
}

// accepts says whether a value that is present satisfies m.
func accepts(m v1beta1.StringMatch, value string) bool {
	switch {
	case m.Exact != nil:
		return value == *m.Exact
	case m.Prefix != nil:
		return strings.HasPrefix(value, *m.Prefix)
	case m.Regexp != nil:
		ok, _ := regexp.MatchString("^(?:"+*m.Regexp+")$", value) // Validation reports a bad pattern.
		return ok
	}
	return true
}

// converted is the match as a RouteSet has to say it.
func (m istioMatch) converted() v1beta1.Match {
	out := *m.DeepCopy()
	path := &out.Path.StringMatch
	if path.Prefix != nil && *path.Prefix == "/" {
		path.Prefix = nil
	}
	if re, ok := literalPattern(*path); ok && m.ignoreCase {
		*path = pattern("(?i)" + re)
	}
	// In withoutHeaders a missing header counts as an empty one, so a pattern that takes "" rules out absence too.
	for header, condition := range out.NotHeaders {
		if _, required := out.Headers[header]; !required && condition.Regexp != nil && accepts(condition, "") {
			put(&out.Headers, header, v1beta1.StringMatch{})
		}
	}
	return out
}

// under narrows a delegate's match by one of its root's, and says whether Istio accepts the pair.
func (m istioMatch) under(root istioMatch) (istioMatch, bool) {
	switch {
	case m.at.value == nil:
		return root, true
	case root.at.value == nil:
		return m, true
	}
	m.Match = *m.DeepCopy()
	m.lost, m.anonymous = m.lost || root.lost, m.anonymous || root.anonymous
	var fits bool
	m.Match, fits = scope{port: root.Port, from: root.From}.narrow(m.Match)
	fits = fits && m.ignoreCase == root.ignoreCase &&
		inherit(&m.Path.StringMatch, root.Path.StringMatch) && inherit(&m.Scheme, root.Scheme) && inherit(&m.Method, root.Method) &&
		inheritAll(&m.Headers, root.Headers) && inheritAll(&m.NotHeaders, root.NotHeaders) && inheritAll(&m.Query, root.Query)
	if len(m.gateways) == 0 {
		m.gateways = root.gateways
	}
	stray := len(root.gateways) > 0 && slices.ContainsFunc(m.gateways, func(g name) bool { return !slices.Contains(root.gateways, g) })
	return m, fits && !stray
}

// inherit fills in a condition that a delegate omits. One that it gives must plainly lie within the root's.
func inherit(leaf *v1beta1.StringMatch, root v1beta1.StringMatch) bool {
	switch {
	case root == v1beta1.StringMatch{}:
		return true
	case *leaf == v1beta1.StringMatch{}:
		*leaf = root
		return true
	case root.Regexp != nil || leaf.Regexp != nil:
		return false
	case leaf.Exact != nil:
		return accepts(root, *leaf.Exact)
	}
	return root.Prefix != nil && accepts(root, *leaf.Prefix)
}

func inheritAll(leaf *map[string]v1beta1.StringMatch, root map[string]v1beta1.StringMatch) bool {
	for key, outer := range root {
		inner := (*leaf)[key]
		if !inherit(&inner, outer) {
			return false
		}
		put(leaf, key, inner)
	}
	return true
}

// delegated pairs the matches of a delegate's rule with those of its root.
// Istio skips the whole rule if one of them fits under none of the root's.
func delegated(roots, leaves []istioMatch) []istioMatch {
	var out []istioMatch
	for _, leaf := range leaves {
		before := len(out)
		for _, root := range roots {
			if m, ok := leaf.under(root); ok {
				out = append(out, m)
			}
		}
		if len(out) == before {
			leaf.at.report(diag.Error, codeConflict,
				fmt.Sprintf("this match does not lie within those of %s, so Istio skips the rule and it is left out", roots[0].at.source.Ref),
				"narrow the match")
			return nil
		}
	}
	return out
}
