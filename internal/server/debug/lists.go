package debug

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/routeset/xds/internal/analysis/lint"
	"github.com/routeset/xds/pkg/ads"
	"github.com/routeset/xds/pkg/diag"
	"github.com/routeset/xds/pkg/mesh"
)

// shown bounds every list on the page. Searching finds the rest.
const shown = 200

// list is the start of what a search found.
type list[T any] struct {
	Items []T `json:"items"`
	Found int `json:"found"`
}

// search keeps the items whose text holds every word of the query, in any case.
func search[T any](all []T, query string, text func(*T) string) list[T] {
	words, out := strings.Fields(strings.ToLower(query)), list[T]{Items: []T{}}
	for i := range all {
		if len(words) > 0 {
			if text := strings.ToLower(text(&all[i])); slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) }) {
				continue
			}
		}
		out.Found++
		if out.Found <= shown {
			out.Items = append(out.Items, all[i])
		}
	}
	return out
}

// survey is what the page needs to know of a whole model.
type survey struct {
	model *mesh.Model
	// hosts are in order, those with rules first. findings are worst first.
	hosts    []hostEntry
	findings []finding
}

type hostEntry struct {
	ID    mesh.ID    `json:"id"`
	Rules int        `json:"rules"`
	Level diag.Level `json:"level,omitempty"`
}

// finding is a diagnostic as the page shows it.
type finding struct {
	diag.Diagnostic
	// Host is set if the object is a host that is served.
	Host mesh.ID `json:"host,omitzero"`
	// Refused says that the file's present content is not served.
	Refused bool `json:"refused,omitempty"`
}

// surveyor surveys a model only when the page asks, and rests nine times as long as that took,
// so that an open page takes at most a tenth of a core from a mesh that keeps changing.
type surveyor struct {
	mu   sync.Mutex
	last *survey
	next time.Time
}

func (s *surveyor) of(model *mesh.Model) *survey {
	s.mu.Lock()
	defer s.mu.Unlock()
	if start := time.Now(); s.last == nil || s.last.model != model && start.After(s.next) {
		s.last = newSurvey(model)
		s.next = start.Add(10 * time.Since(start))
	}
	return s.last
}

var worstFirst = []diag.Level{diag.Invalid, diag.Error, diag.Warning}

func newSurvey(model *mesh.Model) *survey {
	s, all, worst := &survey{model: model}, lint.All(model), map[mesh.ID]diag.Level{}
	slices.SortStableFunc(all, func(a, b diag.Diagnostic) int {
		return slices.Index(worstFirst, a.Level) - slices.Index(worstFirst, b.Level)
	})
	for _, d := range all {
		f, id := finding{Diagnostic: d}, mesh.ID{Namespace: d.Object.Namespace, Name: d.Object.Name}
		if parents := model.Parents(d.Object); len(parents) > 0 {
			id = parents[0].Host
		}
		if model.Host(id) != nil {
			f.Host, worst[id] = id, cmp.Or(worst[id], d.Level)
		}
		s.findings = append(s.findings, f)
	}
	for h := range model.Hosts() {
		s.hosts = append(s.hosts, hostEntry{h.ID, writtenRules(h), worst[h.ID]})
	}
	slices.SortStableFunc(s.hosts, func(a, b hostEntry) int { return min(b.Rules, 1) - min(a.Rules, 1) })
	return s
}

type overview struct {
	// Version changes with each snapshot, and across restarts.
	Version string          `json:"version"`
	Hosts   list[hostEntry] `json:"hosts"`
	// Findings counts the diagnostics, and Worst is their highest level.
	Findings int        `json:"findings"`
	Worst    diag.Level `json:"worst,omitempty"`
	Refused  bool       `json:"refused"`
}

func (s *survey) overview(version, query string, refused []diag.Diagnostic) overview {
	o := overview{Version: version, Findings: len(s.findings) + len(refused), Refused: len(refused) > 0}
	// A host is found by the name that callers use, too.
	o.Hosts = search(s.hosts, query, func(h *hostEntry) string {
		return h.ID.String() + " " + h.ID.Hostname()
	})
	if o.Refused {
		o.Worst = diag.Invalid
	} else if len(s.findings) > 0 {
		o.Worst = s.findings[0].Level
	}
	return o
}

func (s *survey) diagnostics(query string, refused []diag.Diagnostic) list[finding] {
	all := make([]finding, 0, len(refused)+len(s.findings))
	for _, d := range refused {
		all = append(all, finding{Diagnostic: d, Refused: true})
	}
	return search(append(all, s.findings...), query, (*finding).String)
}

// listProxies puts those that are out of sync first.
func listProxies(all []ads.Proxy, query string) list[ads.Proxy] {
	behind := slices.DeleteFunc(slices.Clone(all), func(p ads.Proxy) bool { return p.InSync })
	all = slices.Concat(behind, slices.DeleteFunc(all, func(p ads.Proxy) bool { return !p.InSync }))
	return search(all, query, func(p *ads.Proxy) string { return p.ID + " " + p.Caller.String() + " " + p.Address + " " + p.Agent })
}

// writtenRules counts a route's rule once, however many matches it has.
func writtenRules(h *mesh.Host) int {
	origins := map[mesh.Origin]bool{}
	for _, rule := range h.Rules {
		if rule.IsWritten() {
			origins[rule.Origin] = true
		}
	}
	return len(origins)
}
