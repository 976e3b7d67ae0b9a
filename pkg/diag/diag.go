// Package diag describes findings about users' objects.
package diag

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/internal/term"
	"github.com/routeset/xds/pkg/object"
)

// Level says how bad a finding is.
type Level string

// The levels, worst first.
const (
	// Invalid input is refused.
	Invalid Level = "invalid"
	// Error is served, but some requests fail.
	Error Level = "error"
	// Warning is served, but is probably not what was meant.
	Warning Level = "warning"
)

// Diagnostic is one finding.
type Diagnostic struct {
	Level Level `json:"level"`
	// Code is stable, and listed in docs/diagnostics.md.
	Code   string     `json:"code"`
	Object object.Ref `json:"object,omitzero"`
	Field  string     `json:"field,omitempty"`
	Cause  string     `json:"cause"`
	Fix    string     `json:"fix"`
	object.Position
}

// At makes a finding about a field of an object.
func At(o *object.Object, level Level, p v1beta1.Problem) Diagnostic {
	return Diagnostic{Level: level, Code: p.Code, Object: o.Ref, Field: p.Field, Cause: p.Cause, Fix: p.Fix, Position: o.Locate(p.Field)}
}

// String is the finding on one line, safe to print.
func (d Diagnostic) String() string {
	text := fmt.Sprintf("%s[%s]: %s; %s", d.Level, d.Code, d.message(), d.Fix)
	if d.File != "" {
		text = d.Position.String() + ": " + text
	}
	return term.Safe(text)
}

// message is the cause, after the object and the field.
func (d Diagnostic) message() string {
	text := d.Cause
	if d.Field != "" {
		text = d.Field + ": " + text
	}
	if d.Object.Kind != "" {
		text = d.Object.String() + ": " + text
	}
	return text
}

// Sort puts findings in reading order.
func Sort(all []Diagnostic) {
	slices.SortStableFunc(all, func(a, b Diagnostic) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column), a.Object.Compare(b.Object))
	})
}

// Unique keeps the first of equal findings. A route with several parents has its errors found once for each.
func Unique(all []Diagnostic) []Diagnostic {
	seen := map[Diagnostic]bool{}
	return slices.DeleteFunc(all, func(d Diagnostic) bool {
		repeated := seen[d]
		seen[d] = true
		return repeated
	})
}

// Has reports whether any finding is at the given level.
func Has(all []Diagnostic, level Level) bool {
	return slices.ContainsFunc(all, func(d Diagnostic) bool { return d.Level == level })
}

// DidYouMean suggests the candidate that is nearest to a misspelt word. If none is near, it returns fix.
func DidYouMean(word string, candidates []string, fix string) string {
	// In a word as short as v2, another letter makes another name.
	best, limit := "", min(2, 1+len(word)/4, max(len(word)-2, 0))
	for _, c := range candidates {
		if c == word || len(c) > len(word)+limit || len(word) > len(c)+limit {
			continue
		}
		distance := slips(strings.ToLower(word), strings.ToLower(c))
		if distance < limit || distance == limit && (best == "" || c < best) {
			best, limit = c, distance
		}
	}
	if best == "" {
		return fix
	}
	return fmt.Sprintf("did you mean %q?", best)
}

// slips is the edit distance of two words, or 1 if one has two neighbouring letters swapped.
func slips(a, b string) int {
	for i := 0; len(a) == len(b) && i+1 < len(a); i++ {
		if a[i] != b[i] {
			if a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:] {
				return 1
			}
			break
		}
	}
	return levenshtein.ComputeDistance(a, b)
}

// Problems reports why an object is invalid.
func Problems(o *object.Object) []Diagnostic {
	var all []Diagnostic
	for _, p := range o.Problems {
		all = append(all, At(o, Invalid, p))
	}
	return all
}
