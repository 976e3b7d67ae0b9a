package mesh

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/charmap"

	"github.com/routeset/xds/api/v1beta1"
)

// MatchKind says how a Matcher compares.
type MatchKind string

// The kinds of Matcher.
const (
	// Anything takes every value. For a header, cookie or query parameter it means present.
	Anything MatchKind = ""
	Exact    MatchKind = "exact"
	Prefix   MatchKind = "prefix"
	// Segments takes a path that is Value or lies below it. Value has no trailing slash.
	Segments MatchKind = "segmentPrefix"
	Regexp   MatchKind = "regexp"
)

// Matcher is a condition on one value.
type Matcher struct {
	Kind  MatchKind
	Value string
}

// Func returns the matcher as a predicate. It compiles a regexp, so keep it for repeated use.
func (m Matcher) Func() func(string) bool {
	switch m.Kind {
	case Exact:
		return func(v string) bool { return v == m.Value }
	case Prefix:
		return func(v string) bool { return strings.HasPrefix(v, m.Value) }
	case Segments:
		return func(v string) bool { return v == m.Value || strings.HasPrefix(v, m.Value+"/") }
	case Regexp:
		re, err := regexp.Compile(Latin1(m.Value))
		if err != nil {
			return func(string) bool { return false }
		}
		re.Longest()
		return func(v string) bool {
			v = Latin1(v)
			at := re.FindStringIndex(v)
			return at != nil && at[0] == 0 && at[1] == len(v)
		}
	default:
		return func(string) bool { return true }
	}
}

// PassesForStar reports whether Envoy would take a narrower matcher to allow every origin, as it does any that matches "*".
func (m Matcher) PassesForStar() bool { return m.Kind != Anything && m.Func()("*") }

// Latin1 makes each byte a rune, which is how a proxy's RE2 reads both patterns and values.
func Latin1(s string) string {
	decoded, _ := charmap.ISO8859_1.NewDecoder().String(s) // Every byte is valid.
	return decoded
}

// Named is a condition on a header, cookie or query parameter.
type Named struct {
	Name string
	Matcher
}

// Match is a set of conditions that must all hold. Each list is in name order.
type Match struct {
	Path, Scheme, Method Matcher
	// Headers have lower-case names, and "host" is the authority.
	Headers []Named
	// NotHeaders must not match. An absent header counts as empty, except for Anything, which means absent.
	NotHeaders     []Named
	Cookies, Query []Named
	// Port is 0 for any.
	Port uint16
	From Source
}

// faults are an object's problems, asked about by field path.
type faults []v1beta1.Problem

// at reports whether the field itself is invalid.
func (f faults) at(field string) bool {
	return slices.ContainsFunc(f, func(p v1beta1.Problem) bool { return p.Field == field })
}

// under reports whether the field or anything in it is invalid.
func (f faults) under(field string) bool {
	return slices.ContainsFunc(f, func(p v1beta1.Problem) bool { return within(p.Field, field) })
}

func within(field, parent string) bool {
	rest, found := strings.CutPrefix(field, parent)
	return found && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// matches lowers a rule's matches, leaving out invalid conditions. There is always at least one.
func (b *builder) matches(written []v1beta1.Match, rule string, bad faults) []Match {
	if len(written) == 0 || bad.at(rule+".matches") {
		return []Match{{}}
	}
	matches := make([]Match, len(written))
	for i, m := range written {
		if len(bad) > 0 {
			m = validConditions(m, rule+".matches["+strconv.Itoa(i)+"]", bad)
		}
		matches[i] = b.match(&m)
	}
	return matches
}

func validConditions(m v1beta1.Match, field string, bad faults) (valid v1beta1.Match) {
	if bad.at(field) {
		return valid
	}
	named := func(key string, all map[string]v1beta1.StringMatch) map[string]v1beta1.StringMatch {
		all = maps.Clone(all)
		maps.DeleteFunc(all, func(name string, _ v1beta1.StringMatch) bool {
			return bad.at(field+key) || bad.under(field+key+"["+name+"]")
		})
		return all
	}
	return v1beta1.Match{
		Path:       unless(bad.under(field+".path"), m.Path),
		Scheme:     unless(bad.under(field+".scheme"), m.Scheme),
		Method:     unless(bad.under(field+".method"), m.Method),
		Port:       unless(bad.under(field+".port"), m.Port),
		From:       unless(bad.under(field+".from"), m.From),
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

func (b *builder) match(m *v1beta1.Match) Match {
	out := Match{
		Path:       pathMatcher(m.Path),
		Scheme:     matcher(m.Scheme),
		Method:     matcher(m.Method),
		Headers:    named(m.Headers, headerName),
		NotHeaders: named(m.NotHeaders, headerName),
		Cookies:    named(m.Cookies, nil),
		Query:      named(m.Query, nil),
		From:       Source{Service: m.From.Service, Revision: m.From.Revision},
	}
	out.Port, _ = portNumber(m.Port)
	if out.Method.Kind != Regexp {
		out.Method.Value = strings.ToUpper(out.Method.Value)
	}
	if m.From.Service != "" || m.From.Stack != "" {
		out.From.Namespace = b.namespace(m.From.Stack)
	}
	return out
}

func matcher(m v1beta1.StringMatch) Matcher {
	switch {
	case m.Exact != nil:
		return Matcher{Exact, *m.Exact}
	case m.Prefix != nil:
		return Matcher{Prefix, *m.Prefix}
	case m.Regexp != nil:
		return Matcher{Regexp, *m.Regexp}
	}
	return Matcher{}
}

func pathMatcher(m v1beta1.PathMatch) Matcher {
	if m.SegmentPrefix == nil {
		return matcher(m.StringMatch)
	}
	if prefix := strings.TrimRight(*m.SegmentPrefix, "/"); prefix != "" {
		return Matcher{Segments, prefix}
	}
	return Matcher{Prefix, "/"}
}

func headerName(name string) string {
	name = strings.ToLower(name)
	if name == ":authority" {
		return "host"
	}
	return name
}

func named(written map[string]v1beta1.StringMatch, canonical func(string) string) []Named {
	var all []Named
	for _, name := range slices.Sorted(maps.Keys(written)) {
		n := Named{name, matcher(written[name])}
		if canonical != nil {
			n.Name = canonical(name)
		}
		all = append(all, n)
	}
	slices.SortStableFunc(all, func(a, b Named) int { return strings.Compare(a.Name, b.Name) })
	return all
}
