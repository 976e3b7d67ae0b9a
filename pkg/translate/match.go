package translate

import (
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	matcherv3 "github.com/envoyproxy/go-control-plane/envoy/type/matcher/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"

	"github.com/routeset/xds/pkg/mesh"
)

func anyRequest() *routev3.RouteMatch { return routeMatch(&mesh.Match{}, mesh.Matcher{}) }

// anyConnect takes CONNECT requests, which have no path, and which no other match therefore takes.
func anyConnect() *routev3.RouteMatch {
	return &routev3.RouteMatch{PathSpecifier: &routev3.RouteMatch_ConnectMatcher_{ConnectMatcher: &routev3.RouteMatch_ConnectMatcher{}}}
}

// holding takes any value that holds a match of the pattern. \C is any byte: to Envoy 1.37, a dot is valid UTF-8 only.
func holding(pattern string) mesh.Matcher {
	return mesh.Matcher{Kind: mesh.Regexp, Value: `\C*(?:` + pattern + `)\C*`}
}

// notesNamespace holds the dynamic metadata that the filters leave for routes, logs and each other. No caller can forge it.
const notesNamespace = "mesh"

func noteMatcher(key string, value *matcherv3.ValueMatcher) *matcherv3.MetadataMatcher {
	return metadataMatcher(notesNamespace, key, value)
}

func metadataMatcher(namespace, key string, value *matcherv3.ValueMatcher) *matcherv3.MetadataMatcher {
	return &matcherv3.MetadataMatcher{
		Filter: namespace, Value: value,
		Path: []*matcherv3.MetadataMatcher_PathSegment{{Segment: &matcherv3.MetadataMatcher_PathSegment_Key{Key: key}}},
	}
}

// noted takes the requests that have a note of that name.
func noted(key string) *matcherv3.MetadataMatcher {
	return noteMatcher(key, &matcherv3.ValueMatcher{MatchPattern: &matcherv3.ValueMatcher_PresentMatch{PresentMatch: true}})
}

func textValue(m mesh.Matcher) *matcherv3.ValueMatcher {
	return &matcherv3.ValueMatcher{MatchPattern: &matcherv3.ValueMatcher_StringMatch{StringMatch: stringMatcher(m)}}
}

// routeMatch holds a match's conditions on the request, with the given path in place of its own.
func routeMatch(m *mesh.Match, path mesh.Matcher) *routev3.RouteMatch {
	out := &routev3.RouteMatch{}
	switch path.Kind {
	case mesh.Anything:
		out.PathSpecifier = &routev3.RouteMatch_Prefix{}
	case mesh.Exact:
		out.PathSpecifier = &routev3.RouteMatch_Path{Path: path.Value}
	case mesh.Prefix:
		out.PathSpecifier = &routev3.RouteMatch_Prefix{Prefix: path.Value}
	case mesh.Segments:
		out.PathSpecifier = &routev3.RouteMatch_PathSeparatedPrefix{PathSeparatedPrefix: path.Value}
	case mesh.Regexp:
		out.PathSpecifier = &routev3.RouteMatch_SafeRegex{SafeRegex: &matcherv3.RegexMatcher{Regex: path.Value}}
	}
	if m.Method.Kind != mesh.Anything {
		out.Headers = append(out.Headers, headerMatcher(":method", m.Method))
	}
	for _, h := range m.Headers {
		out.Headers = append(out.Headers, headerMatcher(h.Name, h.Matcher))
	}
	for _, h := range m.NotHeaders {
		not := headerMatcher(h.Name, h.Matcher)
		// Otherwise Envoy fails an inverted pattern when the header is absent.
		not.InvertMatch, not.TreatMissingHeaderAsEmpty = true, h.Kind != mesh.Anything
		out.Headers = append(out.Headers, not)
	}
	for _, c := range m.Cookies {
		out.Cookies = append(out.Cookies, &routev3.CookieMatcher{Name: c.Name, StringMatch: stringMatcher(c.Matcher)})
	}
	for _, q := range m.Query {
		parameter := &routev3.QueryParameterMatcher{
			Name:                         q.Name,
			QueryParameterMatchSpecifier: &routev3.QueryParameterMatcher_PresentMatch{PresentMatch: true},
		}
		if q.Kind != mesh.Anything {
			parameter.QueryParameterMatchSpecifier = &routev3.QueryParameterMatcher_StringMatch{StringMatch: stringMatcher(q.Matcher)}
		}
		out.QueryParameters = append(out.QueryParameters, parameter)
	}
	return out
}

func headerMatcher(name string, m mesh.Matcher) *routev3.HeaderMatcher {
	if name == "host" {
		name = ":authority"
	}
	if m.Kind == mesh.Anything {
		return &routev3.HeaderMatcher{Name: name, HeaderMatchSpecifier: &routev3.HeaderMatcher_PresentMatch{PresentMatch: true}}
	}
	return &routev3.HeaderMatcher{Name: name, HeaderMatchSpecifier: &routev3.HeaderMatcher_StringMatch{StringMatch: stringMatcher(m)}}
}

func rangeMatcher(name string, start, end int64) *routev3.HeaderMatcher {
	return &routev3.HeaderMatcher{
		Name:                 name,
		HeaderMatchSpecifier: &routev3.HeaderMatcher_RangeMatch{RangeMatch: &typev3.Int64Range{Start: start, End: end}},
	}
}

func stringMatcher(m mesh.Matcher) *matcherv3.StringMatcher {
	switch m.Kind {
	case mesh.Exact:
		return &matcherv3.StringMatcher{MatchPattern: &matcherv3.StringMatcher_Exact{Exact: m.Value}}
	case mesh.Prefix:
		return &matcherv3.StringMatcher{MatchPattern: &matcherv3.StringMatcher_Prefix{Prefix: m.Value}}
	case mesh.Anything:
		m.Value = ".*"
	default:
	}
	return &matcherv3.StringMatcher{MatchPattern: &matcherv3.StringMatcher_SafeRegex{SafeRegex: &matcherv3.RegexMatcher{Regex: m.Value}}}
}
