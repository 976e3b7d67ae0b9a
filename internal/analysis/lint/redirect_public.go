package lint

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/routeset/xds/internal/analysis/overlap"
	"github.com/routeset/xds/pkg/mesh"
)

func exactly(value string) mesh.Matcher { return mesh.Matcher{Kind: mesh.Exact, Value: value} }

// publicRedirects reports the rules that send a gateway's caller to the very URL that it asked for.
// It goes by the domains that are asked for, since files are mostly checked without the operator's grants.
func (c *check) publicRedirects() {
	h, domains := c.host, c.declaration.Domains
	if len(domains) == 0 || len(h.Ports) == 0 {
		return
	}
	for i, rule := range h.Rules {
		r := rule.Redirect
		if r == nil || r.Prefix != "" || r.Port != 0 || strings.Contains(r.Path, "?") ||
			r.Host != "" && !slices.Contains(domains, r.Host) || setsCookie(rule) {
			continue
		}
		arrivals := c.arrivals(r, domains)
		found := c.find([]overlap.Set{c.sets[i], arrivals}, c.sets[:i])
		// Whom a gateway counts as is not known here.
		at := &found.Request
		isCaller := func(s mesh.Source) bool { return s.Matches(at.Caller) }
		if found.Verdict == overlap.Found && !slices.ContainsFunc(h.Sources, isCaller) {
			url := at.Scheme + "://" + at.Host + at.Target()
			c.loop(rule, url+" -> "+url)
		}
	}
}

// arrivals holds the requests to a gateway that already have what a redirect would give them.
func (c *check) arrivals(r *mesh.Redirect, domains []string) overlap.Set {
	if r.Host != "" {
		domains = []string{r.Host}
	}
	plain := cmp.Or(portOf(c.host, mesh.DefaultPort), &c.host.Ports[0])
	ports := map[string]uint16{"http": plain.Number, "https": cmp.Or(portOf(c.host, 443), plain).Number}
	var matches []mesh.Match
	for _, scheme := range slices.Compact([]string{cmp.Or(r.Scheme, "http"), cmp.Or(r.Scheme, "https")}) {
		for _, domain := range domains {
			m := mesh.Match{
				Port: ports[scheme], Scheme: exactly(scheme), Method: exactly(http.MethodGet),
				Headers: []mesh.Named{{Name: "host", Matcher: exactly(domain)}},
			}
			if r.Path != "" {
				m.Path = exactly(r.Path)
			}
			matches = append(matches, m)
		}
	}
	return c.solver.Set(matches...)
}
