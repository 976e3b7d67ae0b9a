package overlap

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/routeset/xds/pkg/mesh"
)

// variable is one part of a request that is free of the others.
type variable struct {
	kind kind
	name string
}

// value is what a variable holds.
type value struct {
	text    string
	present bool
	// doubtful says that a proxy may never see this text.
	doubtful bool
}

// literal is one condition on one variable.
type literal struct {
	id int
	*pattern
	// orEmpty reads an absent value as an empty one.
	orEmpty bool
	negated bool
}

func (l literal) holds(v value, work *budget) bool {
	return ((v.present || l.orEmpty) && l.matches(v.text, work)) != l.negated
}

// literals takes a match apart.
func (s *Solver) literals(m *mesh.Match) []literal {
	var all []literal
	add := func(k kind, matcher mesh.Matcher) {
		if matcher.Kind != mesh.Anything {
			all = append(all, s.literal(variable{kind: k}, matcher))
		}
	}
	addExact := func(k kind, text string) {
		if text != "" {
			add(k, mesh.Matcher{Kind: mesh.Exact, Value: text})
		}
	}
	if m.Port != 0 {
		addExact(port, strconv.Itoa(int(m.Port)))
	}
	add(scheme, m.Scheme)
	add(method, m.Method)
	addExact(namespace, m.From.Namespace)
	addExact(revision, m.From.Revision)
	if m.From.Service != "" {
		// A caller may go by several names.
		all = append(all, s.literal(variable{service, m.From.Service}, mesh.Matcher{}))
	}
	add(path, m.Path)
	for _, h := range m.Headers {
		all = append(all, s.literal(headerVariable(h.Name), h.Matcher))
	}
	for _, h := range m.NotHeaders {
		l := s.literal(headerVariable(h.Name), h.Matcher)
		l.negated, l.orEmpty = true, h.Kind != mesh.Anything
		all = append(all, l)
	}
	for _, c := range m.Cookies {
		all = append(all, s.literal(variable{cookie, c.Name}, c.Matcher))
	}
	for _, q := range m.Query {
		all = append(all, s.literal(variable{parameter, q.Name}, q.Matcher))
	}
	return all
}

func headerVariable(name string) variable {
	if name == "host" {
		return variable{authority, name}
	}
	return variable{header, name}
}

func (s *Solver) literal(v variable, m mesh.Matcher) literal {
	if s.ids == nil {
		s.ids, s.patterns = map[variable]int{}, map[mesh.Matcher]*pattern{}
	}
	id, known := s.ids[v]
	if !known {
		id = len(s.variables)
		s.ids[v], s.variables = id, append(s.variables, v)
	}
	if s.patterns[m] == nil {
		s.patterns[m] = &pattern{Matcher: m}
	}
	return literal{id: id, pattern: s.patterns[m]}
}

// pattern is a matcher with its automaton, which is built only if a regexp or a hard question needs it.
type pattern struct {
	mesh.Matcher
	built *automaton
	plain func(string) bool
}

func (p *pattern) matches(text string, work *budget) bool {
	if !work.spend(1) {
		return false
	}
	if p.Kind == mesh.Regexp {
		return p.automaton(work).accepts(text, work)
	}
	if p.plain == nil {
		p.plain = p.Func()
	}
	return p.plain(text)
}

func (p *pattern) automaton(work *budget) *automaton {
	if p.built == nil {
		p.built = newAutomaton(p.source())
		work.spend(len(p.built.program.Inst))
	}
	return p.built
}

// lead is a text that all which the matcher takes begins with.
func (p *pattern) lead(work *budget) string {
	if p.Kind == mesh.Regexp {
		return p.automaton(work).lead
	}
	return p.Value
}

// source is the matcher as a regexp in which each rune stands for a byte.
func (p *pattern) source() string {
	text := mesh.Latin1(p.Value)
	switch p.Kind {
	case mesh.Regexp:
		return text
	case mesh.Exact:
		return regexp.QuoteMeta(text)
	case mesh.Segments:
		return regexp.QuoteMeta(text) + `(?s:/.*)?`
	default:
		return regexp.QuoteMeta(text) + `(?s:.*)`
	}
}

// samples are texts that the matcher takes, found without an automaton.
func (p *pattern) samples() []string {
	switch {
	case p.Kind == mesh.Regexp, p.Kind == mesh.Anything:
		return nil
	case p.Kind == mesh.Segments, strings.HasPrefix(p.Value, "/") && !strings.HasSuffix(p.Value, "/"):
		return []string{p.Value, p.Value + "/x"}
	}
	return []string{p.Value, p.Value + "x"}
}
