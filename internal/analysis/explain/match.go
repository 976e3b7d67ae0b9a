package explain

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/routeset/xds/pkg/mesh"
)

// Failure is a condition that a request does not meet.
type Failure struct {
	// Field is the condition's key in its match, such as path or headers[x-user].
	Field string `json:"field"`
	Want  string `json:"want"`
	Got   string `json:"got"`
}

func (f Failure) String() string { return f.Field + " is " + f.Got + ", not " + f.Want }

// compiled spares a run of requests from compiling each regexp anew.
var compiled, _ = lru.New[mesh.Matcher, func(string) bool](4096) // It fails only for a size below 1.

func holds(m mesh.Matcher, value string) bool {
	if m.Kind != mesh.Regexp {
		return m.Func()(value)
	}
	test, found := compiled.Get(m)
	if !found {
		test = m.Func()
		compiled.Add(m, test)
	}
	return test(value)
}

func holdsForAny(m mesh.Matcher, values []string) bool {
	return slices.ContainsFunc(values, func(value string) bool { return holds(m, value) })
}

// firstFailure returns the first condition of a match that the request fails, or nil.
func (r *request) firstFailure(m *mesh.Match) *Failure {
	if m.Port != 0 && m.Port != r.port {
		return &Failure{"port", strconv.Itoa(int(m.Port)), strconv.Itoa(int(r.port))}
	}
	if !m.From.Matches(r.caller) {
		return &Failure{"from", describeSource(m.From), r.from()}
	}
	for _, c := range []struct {
		field, value string
		mesh.Matcher
	}{{"scheme", r.scheme, m.Scheme}, {"method", r.method, m.Method}, {"path", r.path, m.Path}} {
		if !holds(c.Matcher, c.value) {
			return &Failure{c.field, describeMatcher(c.Matcher), describeValues([]string{c.value})}
		}
	}
	for _, c := range []struct {
		field      string
		conditions []mesh.Named
		values     func(name string) []string
	}{{"headers", m.Headers, r.values}, {"cookies", m.Cookies, r.cookie}, {"query", m.Query, r.parameter}} {
		for _, n := range c.conditions {
			if values := c.values(n.Name); !holdsForAny(n.Matcher, values) {
				return &Failure{c.field + "[" + n.Name + "]", describeMatcher(n.Matcher), describeValues(values)}
			}
		}
	}
	for _, n := range m.NotHeaders {
		values, want := r.values(n.Name), "other than "+describeMatcher(n.Matcher)
		if n.Kind == mesh.Anything {
			want = "absent"
		}
		if holdsForAny(n.Matcher, values) || values == nil && n.Kind != mesh.Anything && holds(n.Matcher, "") {
			return &Failure{"notHeaders[" + n.Name + "]", want, describeValues(values)}
		}
	}
	return nil
}

func describeMatcher(m mesh.Matcher) string {
	switch m.Kind {
	case mesh.Anything:
		return "present"
	case mesh.Exact:
		return fmt.Sprintf("%q", m.Value)
	case mesh.Prefix:
		return fmt.Sprintf("a value that starts with %q", m.Value)
	case mesh.Segments:
		return fmt.Sprintf("%q or below it", m.Value)
	default:
		return fmt.Sprintf("a match of %#q", m.Value)
	}
}

func describeValues(values []string) string {
	if values == nil {
		return "absent"
	}
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = strconv.Quote(value)
	}
	return strings.Join(quoted, " and ")
}

func describeSource(s mesh.Source) string {
	var parts []string
	for _, part := range [][2]string{{"service", s.Service}, {"revision", s.Revision}, {"in namespace", s.Namespace}} {
		if part[1] != "" {
			parts = append(parts, part[0]+" "+part[1])
		}
	}
	return strings.Join(parts, " ")
}
