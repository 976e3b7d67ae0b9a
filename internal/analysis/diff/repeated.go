package diff

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/routeset/xds/internal/analysis/explain"
	"github.com/routeset/xds/internal/analysis/overlap"
	"github.com/routeset/xds/pkg/mesh"
)

// Envoy matches a repeated header value by value, so x-env: a and x-env: b can both hold. The solver takes
// each header to have one value. This file gives it a copy of the header for each condition on it: the copy
// stands for the value that meets the condition, if any does. Every real request has such a reading.

// copyMark ends the name of a copy. No header's name has it.
const copyMark = " "

// headerConditions lists the distinct conditions on each header.
func headerConditions(branches both[[]branch]) map[string][]mesh.Matcher {
	all := map[string][]mesh.Matcher{}
	for _, b := range slices.Concat(branches[0], branches[1]) {
		for _, h := range slices.Concat(b.match.Headers, b.match.NotHeaders) {
			if !slices.Contains(all[h.Name], h.Matcher) {
				all[h.Name] = append(all[h.Name], h.Matcher)
			}
		}
	}
	return all
}

// readRepeated returns nil if no header has two conditions on its value, as one value can then do all that several can.
func (s *search) readRepeated(conditions map[string][]mesh.Matcher) *reading {
	conditions = maps.Clone(conditions)
	maps.DeleteFunc(conditions, func(name string, all []mesh.Matcher) bool {
		return !explain.CanRepeat(name) || len(all) < 2 || len(all) == 2 && slices.Contains(all, mesh.Matcher{})
	})
	if len(conditions) == 0 {
		return nil
	}
	copies := func(all ...mesh.Named) []mesh.Named {
		all = slices.Clone(all)
		for i, h := range all {
			if at := slices.Index(conditions[h.Name], h.Matcher); at >= 0 {
				all[i].Name += copyMark + strconv.Itoa(at)
			}
		}
		return all
	}
	r := s.read(s.branches, func(m mesh.Match) mesh.Match {
		m.Headers, m.NotHeaders = copies(m.Headers...), copies(m.NotHeaders...)
		return m
	})
	// Where one condition implies another, no request meets the first and not the second.
	var impossible []mesh.Match
	for _, name := range slices.Sorted(maps.Keys(conditions)) {
		for _, narrow := range conditions[name] {
			for _, wide := range conditions[name] {
				if a, b := (mesh.Named{Name: name, Matcher: narrow}), (mesh.Named{Name: name, Matcher: wide}); narrow != wide && s.implies(a, b) {
					impossible = append(impossible, mesh.Match{Headers: copies(a), NotHeaders: copies(b)})
				}
			}
		}
	}
	r.always, r.never = s.single.always, append(slices.Clip(s.single.never), s.solver.Set(impossible...))
	return r
}

func (s *search) implies(narrow, wide mesh.Named) bool {
	if wide.Kind == mesh.Exact && narrow.Kind != mesh.Regexp || s.solver.Spent() > s.Budget {
		return false
	}
	set := func(h mesh.Named) []overlap.Set {
		return []overlap.Set{s.solver.Set(mesh.Match{Headers: []mesh.Named{h}})}
	}
	return s.solver.Find(set(narrow), set(wide)).Verdict == overlap.None
}

// original is the name of the header that a name stands for.
func original(name string) string {
	name, _, _ = strings.Cut(name, copyMark)
	return name
}
