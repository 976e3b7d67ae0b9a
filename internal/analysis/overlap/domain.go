package overlap

import (
	"slices"
	"strings"
	"sync"

	"github.com/routeset/xds/pkg/mesh"
)

// kind is a sort of variable.
type kind uint8

const (
	port kind = iota
	scheme
	method
	namespace
	revision
	service
	path
	authority
	header
	cookie
	parameter
)

func (k kind) domain() *domain { return &domains[k] }

// language is a fixed set of texts: those that a regexp takes, less those that a second one does.
type language func() []term

// newLanguage builds its automata in full on first use, so that all Solvers can read them at once.
func newLanguage(source string, except ...string) language {
	return sync.OnceValue(func() []term {
		terms := []term{{automaton: newAutomaton(source).complete()}}
		for _, source := range except {
			terms = append(terms, term{newAutomaton(source).complete(), true})
		}
		return terms
	})
}

func (l language) has(text string, work *budget) bool {
	return !slices.ContainsFunc(l(), func(t term) bool { return t.accepts(text, work) == t.negated })
}

// domain is the values that a kind of variable can hold.
type domain struct {
	optional bool
	// usual values are tried first.
	usual []string
	// possible holds at least all that a proxy can see, so None rests on it.
	possible language
	// sendable holds only what a proxy can see, the most natural first, so Found rests on it.
	sendable []language
}

const (
	token = "[-0-9A-Za-z!#$%&'*+.^_`|~]+"
	// keptEscape is a percent escape that normalization leaves alone, as it is of no unreserved character.
	keptEscape = `%(?:0[1-9A-F]|[189A-F][0-9A-F]|2[0-9A-CF]|3[A-F]|[46]0|5[B-E]|7[B-DF])`
)

var (
	anyText  = newLanguage(`[^\x00\r\n]*`)
	anyName  = newLanguage(`[-_.0-9A-Za-z]+`)
	word     = newLanguage(`[0-9a-z]+`)
	schemes  = newLanguage(`https?`)
	ports    = newLanguage(`[1-9][0-9]*`)
	hostText = newLanguage(`[-_.:0-9A-Za-z\[\]]+`)

	domains = [...]domain{
		port:      {usual: []string{"80", "8080"}, possible: ports, sendable: []language{ports}},
		scheme:    {usual: []string{"http", "https"}, possible: schemes, sendable: []language{schemes}},
		namespace: {usual: []string{"default", "other"}, possible: anyName, sendable: []language{word, anyName}},
		revision:  {usual: []string{mesh.Latest, "other"}, possible: anyName, sendable: []language{word, anyName}},
		service:   {optional: true, usual: []string{"x"}, possible: word, sendable: []language{word}},
		authority: {usual: []string{"host"}, possible: anyText, sendable: []language{hostText}},
		method: {
			usual:    []string{"GET", "POST", "PUT", "DELETE", "PATCH", "HEAD", "OPTIONS", "TRACE"},
			possible: newLanguage(token), sendable: []language{newLanguage(`[A-Z]+`, `CONNECT`), newLanguage(token, `CONNECT`)},
		},
		path: {
			usual:    []string{"/", "/x"},
			possible: newLanguage(`/[^\x00-\x20?#]*`, `.*/\.\.?(?:/.*)?`),
			sendable: []language{newLanguage(`/(?:[-0-9A-Za-z._~!$&'()*+,;=:@/\[\]]|`+keptEscape+`)*`, `.*/\.\.?(?:[/;].*)?`)},
		},
		header: {
			optional: true, usual: []string{"x"}, possible: anyText,
			sendable: []language{newLanguage(`[!-~]+`), newLanguage(`(?:[!-~\x80-\xff](?:[\t -~\x80-\xff]*[!-~\x80-\xff])?)?`)},
		},
		cookie: {
			optional: true, usual: []string{"x"}, possible: newLanguage(`[^\x00\r\n;]*`),
			sendable: []language{word, newLanguage(`[^\x00-\x20\x7f;"]*(?: +[^\x00-\x20\x7f;"]+)*`, ` .*`)},
		},
		parameter: {
			optional: true, usual: []string{"x"}, possible: newLanguage(`[^\x00-\x20&#]*`),
			sendable: []language{word, newLanguage(`[^\x00-\x20\x7f-\xff&#]*`)},
		},
	}
)

// initial is the value of a variable of which nothing is demanded.
func (d *domain) initial() value {
	if d.optional {
		return value{}
	}
	return value{text: d.usual[0], present: true}
}

// solve finds a value that meets every literal, or reports that there is none.
func (d *domain) solve(all []literal, work *budget) (value, bool) {
	meets := func(v value) bool {
		return !slices.ContainsFunc(all, func(l literal) bool { return !l.holds(v, work) })
	}
	sendable := func(text string) bool {
		return slices.ContainsFunc(d.sendable, func(l language) bool { return l.has(text, work) })
	}
	if d.optional && meets(value{}) {
		return value{}, true
	}
	if startApart(all, work) {
		return value{}, false
	}
	samples := slices.Clip(d.usual)
	for _, l := range all {
		if l.negated {
			continue
		}
		if l.Kind == mesh.Exact {
			v := value{text: l.Value, present: true, doubtful: !sendable(l.Value)}
			return v, meets(v) && (!v.doubtful || d.possible.has(l.Value, work))
		}
		samples = append(samples, l.samples()...)
	}
	for _, text := range samples {
		if v := (value{text: text, present: true}); meets(v) && sendable(text) {
			return v, true
		}
	}
	return d.search(all, work)
}

// startApart reports whether two literals demand different beginnings, which is how most rules differ.
func startApart(all []literal, work *budget) bool {
	longest := ""
	for _, l := range all {
		if l.negated {
			continue
		}
		if lead := l.lead(work); strings.HasPrefix(lead, longest) {
			longest = lead
		} else if !strings.HasPrefix(longest, lead) {
			return true
		}
	}
	return false
}

// search is solve for a value that is present, by automata.
func (d *domain) search(all []literal, work *budget) (value, bool) {
	terms := make([]term, len(all))
	for i, l := range all {
		terms[i] = term{l.automaton(work), l.negated}
	}
	text, found := shortest(slices.Concat(terms, d.possible()), work)
	if !found {
		return value{}, false
	}
	for _, l := range d.sendable {
		if l.has(text, work) {
			return value{text: text, present: true}, true
		}
		if better, found := shortest(slices.Concat(terms, l()), work); found {
			return value{text: better, present: true}, true
		}
	}
	return value{text: text, present: true, doubtful: true}, true
}
