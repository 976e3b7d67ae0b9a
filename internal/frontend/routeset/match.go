package routeset

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/pkg/mesh"
)

// matches lowers a rule's matches, leaving out invalid conditions. There is always at least one.
func (l lowering) matches(written []v1beta1.Match, rule string, bad v1beta1.Problems) []mesh.Match {
	if len(written) == 0 || bad.At(rule+".matches") {
		return []mesh.Match{{}}
	}
	matches := make([]mesh.Match, len(written))
	for i, m := range written {
		if len(bad) > 0 {
			m = validConditions(m, rule+".matches["+strconv.Itoa(i)+"]", bad)
		}
		matches[i] = l.match(&m)
	}
	return matches
}

func validConditions(m v1beta1.Match, field string, bad v1beta1.Problems) (valid v1beta1.Match) {
	if bad.At(field) {
		return valid
	}
	named := func(key string, all map[string]v1beta1.StringMatch) map[string]v1beta1.StringMatch {
		all = maps.Clone(all)
		maps.DeleteFunc(all, func(name string, _ v1beta1.StringMatch) bool {
			return bad.At(field+key) || bad.Under(field+key+"["+name+"]")
		})
		return all
	}
	return v1beta1.Match{
		Path:       unless(bad.Under(field+".path"), m.Path),
		Scheme:     unless(bad.Under(field+".scheme"), m.Scheme),
		Method:     unless(bad.Under(field+".method"), m.Method),
		Port:       unless(bad.Under(field+".port"), m.Port),
		From:       unless(bad.Under(field+".from"), m.From),
		Headers:    named(".headers", m.Headers),
		NotHeaders: named(".notHeaders", m.NotHeaders),
		Cookies:    named(".cookies", m.Cookies),
		Query:      named(".query", m.Query),
	}
}

func unless[T any](invalid bool, value T) (kept T) {
	if invalid {
		return kept
	}
	return value
}

func (l lowering) match(m *v1beta1.Match) mesh.Match {
	out := Conditions(m)
	out.From = mesh.Source{Service: m.From.Service, Revision: m.From.Revision}
	if m.From.Service != "" || m.From.Stack != "" {
		out.From.Namespace = l.namespace(m.From.Stack)
	}
	return out
}

// Conditions lowers all of a valid match but its condition on the caller.
func Conditions(m *v1beta1.Match) mesh.Match {
	out := mesh.Match{
		Path:       pathMatcher(m.Path),
		Scheme:     matcher(m.Scheme),
		Method:     matcher(m.Method),
		Headers:    named(m.Headers, headerName),
		NotHeaders: named(m.NotHeaders, headerName),
		Cookies:    named(m.Cookies, nil),
		Query:      named(m.Query, nil),
	}
	out.Port, _ = mesh.PortNumber(m.Port)
	if out.Method.Kind != mesh.Regexp {
		out.Method.Value = strings.ToUpper(out.Method.Value)
	}
	return out
}

func matcher(m v1beta1.StringMatch) mesh.Matcher {
	switch {
	case m.Exact != nil:
		return mesh.Matcher{Kind: mesh.Exact, Value: *m.Exact}
	case m.Prefix != nil:
		return mesh.Matcher{Kind: mesh.Prefix, Value: *m.Prefix}
	case m.Regexp != nil:
		return mesh.Matcher{Kind: mesh.Regexp, Value: *m.Regexp}
	}
	return mesh.Matcher{}
}

func pathMatcher(m v1beta1.PathMatch) mesh.Matcher {
	if m.SegmentPrefix == nil {
		return matcher(m.StringMatch)
	}
	if prefix := strings.TrimRight(*m.SegmentPrefix, "/"); prefix != "" {
		return mesh.Matcher{Kind: mesh.Segments, Value: prefix}
	}
	return mesh.Matcher{Kind: mesh.Prefix, Value: "/"}
}

func headerName(name string) string {
	name = strings.ToLower(name)
	if name == ":authority" {
		return "host"
	}
	return name
}

func named(written map[string]v1beta1.StringMatch, canonical func(string) string) []mesh.Named {
	var all []mesh.Named
	for _, name := range slices.Sorted(maps.Keys(written)) {
		n := mesh.Named{Name: name, Matcher: matcher(written[name])}
		if canonical != nil {
			n.Name = canonical(name)
		}
		all = append(all, n)
	}
	slices.SortStableFunc(all, func(a, b mesh.Named) int { return strings.Compare(a.Name, b.Name) })
	return all
}
