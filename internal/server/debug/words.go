package debug

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/routeset/xds/internal/term"
	"github.com/routeset/xds/pkg/mesh"
)

// phrase is a condition or an action: our words, and then the user's.
type phrase struct {
	Label string `json:"label"`
	Value string `json:"value,omitempty"`
}

type phrases []phrase

func (p *phrases) add(applies bool, label, value string) {
	if applies {
		*p = append(*p, phrase{label, term.Safe(value)})
	}
}

// verbs has the words for each kind of matcher, and for its opposite.
var verbs = map[mesh.MatchKind][2]string{
	mesh.Anything: {"is present", "is absent"},
	mesh.Exact:    {"is", "is not"},
	mesh.Prefix:   {"starts with", "does not start with"},
	mesh.Segments: {"is under", "is not under"},
	mesh.Regexp:   {"matches", "does not match"},
}

// describeMatches returns nil for matches that take every request.
func describeMatches(matches []mesh.Match) [][]phrase {
	var all [][]phrase
	for i := range matches {
		m := &matches[i]
		var p phrases
		own := func(part string, m mesh.Matcher) { p.add(m.Kind != mesh.Anything, part+" "+verbs[m.Kind][0], m.Value) }
		named := func(part string, all []mesh.Named, form int) {
			for _, n := range all {
				p.add(true, part+" "+term.Safe(n.Name)+" "+verbs[n.Kind][form], n.Value)
			}
		}
		own("scheme", m.Scheme)
		own("method", m.Method)
		own("path", m.Path)
		named("header", m.Headers, 0)
		named("header", m.NotHeaders, 1)
		named("cookie", m.Cookies, 0)
		named("query", m.Query, 0)
		p.add(m.Port != 0, "port is", strconv.Itoa(int(m.Port)))
		source := strings.TrimSuffix(cmp.Or(m.From.Namespace, "*")+"/"+cmp.Or(m.From.Service, "*")+":"+m.From.Revision, ":")
		p.add(m.From != mesh.Source{}, "from", source)
		if p == nil {
			return nil
		}
		all = append(all, p)
	}
	return all
}

func describeActions(r *mesh.Route) []phrase {
	var p phrases
	edits := func(side string, e mesh.HeaderEdits) {
		p.add(len(e.Remove) > 0, side+" loses", strings.Join(e.Remove, ", "))
		for _, h := range slices.Concat(e.Set, e.Add) {
			p.add(true, side+" gets", h.Name+": "+h.Value)
		}
	}
	rewrite := r.Rewrite
	p.add(r.Fault.DelayPercent > 0, fmt.Sprintf("delay %g%% by", r.Fault.DelayPercent), r.Fault.Delay.String())
	p.add(rewrite.Path != "", "rewrite match to", rewrite.Path)
	p.add(rewrite.FullPath != "", "rewrite path to", rewrite.FullPath)
	p.add(rewrite.Regexp.Pattern != "", "rewrite", rewrite.Regexp.Pattern+" → "+rewrite.Regexp.Substitution)
	p.add(rewrite.Host != "", "rewrite Host to", rewrite.Host)
	edits("request", r.Request)
	edits("response", r.Response)
	for i := range r.Shares {
		if share := &r.Shares[i]; share.Edits != nil {
			name := term.Safe(strings.TrimSuffix(share.Service.Name+":"+share.Revision, ":"))
			edits("request to "+name, share.Edits.Request)
			edits("response from "+name, share.Edits.Response)
		}
	}
	p.add(r.Sticky.Cookie != "", "sticky by cookie", r.Sticky.Cookie)
	p.add(r.Sticky.Header != "", "sticky by header", r.Sticky.Header)
	p.add(r.Session != nil, "a session keeps its endpoint", "")
	p.add(r.Timeout > 0, "timeout", r.Timeout.String())
	if r.Retry != nil {
		p.add(true, "retries", strconv.Itoa(r.Retry.Attempts))
		p.add(r.Retry.Timeout > 0, "each try", r.Retry.Timeout.String())
	}
	p.add(r.CORS != nil, "CORS", "")
	p.add(r.DenyWebsocket, "no WebSockets", "")
	return p
}

func describeRedirect(r *mesh.Redirect) string {
	var parts []string
	for _, part := range []phrase{
		{"scheme", r.Scheme}, {"host", r.Host}, {"port", strconv.Itoa(int(r.Port))}, {"path", r.Path}, {"prefix", r.Prefix},
	} {
		if part.Value != "" && part != (phrase{"port", "0"}) {
			parts = append(parts, part.Label+" "+term.Safe(part.Value))
		}
	}
	return "to " + cmp.Or(strings.Join(parts, ", "), "the same URL")
}
