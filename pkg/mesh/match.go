package mesh

import (
	"regexp"
	"strings"

	"golang.org/x/text/encoding/charmap"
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
