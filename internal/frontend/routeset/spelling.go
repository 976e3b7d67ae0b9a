package routeset

import (
	"fmt"
	"strings"

	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/object"
)

// Spelling is how a rule is written. It answers what lowering erases, for findings that must name a field.
// That of a rule from another kind of object has no fields.
type Spelling struct {
	rule *mesh.Rule
	spec *v1beta1.RouteSpec
}

// SpellingOf looks up a valid rule in the object that it was lowered from.
func SpellingOf(o *object.Object, rule *mesh.Rule) Spelling {
	if o.Kind != object.RouteSet {
		return Spelling{rule: rule}
	}
	return Spelling{rule: rule, spec: &valueOf(o).Spec.Routes[rule.Index]}
}

// Warnings reports the actions that have no effect, or not the one that they seem to have.
func (s Spelling) Warnings() []v1beta1.Problem {
	var found warnings
	if s.spec != nil {
		found.actions(s.rule, s.spec)
	}
	return found
}

// HeaderFields lists the fields with which the rule edits headers.
func (s Spelling) HeaderFields() (fields []string) {
	if s.spec == nil {
		return nil
	}
	if len(s.spec.AddHeaders) > 0 {
		fields = append(fields, "addHeaders")
	}
	if hasEdits(s.spec.RequestHeaders) {
		fields = append(fields, "requestHeaders")
	}
	if hasEdits(s.spec.ResponseHeaders) {
		fields = append(fields, "responseHeaders")
	}
	for i, to := range s.spec.To {
		if hasEdits(to.RequestHeaders) {
			fields = append(fields, fmt.Sprintf("to[%d].requestHeaders", i))
		}
		if hasEdits(to.ResponseHeaders) {
			fields = append(fields, fmt.Sprintf("to[%d].responseHeaders", i))
		}
	}
	return fields
}

func hasEdits(e v1beta1.HeaderEdits) bool { return len(e.Add)+len(e.Set)+len(e.Remove) > 0 }

// MirrorFields lists the fields with which the rule asks for copies.
func (s Spelling) MirrorFields() (fields []string) {
	if s.spec == nil {
		return nil
	}
	if s.spec.Mirror != (v1beta1.Destination{}) {
		fields = append(fields, "mirror")
	}
	if len(s.spec.Mirrors) > 0 {
		fields = append(fields, "mirrors")
	}
	return fields
}

// NotHeader gives the name of a header under a match's notHeaders in the user's own letter case.
func (s Spelling) NotHeader(match int, name string) string {
	if s.spec == nil {
		return name
	}
	spelling := name
	for key := range s.spec.Matches[match].NotHeaders {
		if strings.EqualFold(key, name) {
			spelling = min(spelling, key)
		}
	}
	return spelling
}
