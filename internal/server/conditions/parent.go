package conditions

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/routeset/xds/internal/server/compact"
	"github.com/routeset/xds/pkg/diag"
	"github.com/routeset/xds/pkg/mesh"
)

// PartiallyInvalid is a condition of Gateway API's routes. It is there only while it is true.
const PartiallyInvalid = "PartiallyInvalid"

// NotServed is the verdict on Programmed for what is not Accepted.
var NotServed = Verdict{Reason: ReasonInvalid, Message: "It is not served as written; see the Accepted condition."}

// OfParent returns old with the conditions that follow from what became of a route's parentRef. Those of other types stay.
func OfParent(p mesh.ParentStatus, old []metav1.Condition, generation int64) []metav1.Condition {
	next := slices.Clone(old)
	accepted := Verdict{OK: p.Reason == mesh.Accepted, Reason: string(p.Reason), Message: p.Message}
	if p.Reason == mesh.UnsupportedValue && len(p.Findings) > 0 {
		accepted.Message = summarize(p.Findings)
	}
	accepted.Message = compact.Text(accepted.Message, MaxMessage)
	Set(&next, Accepted, accepted, generation)
	Set(&next, ResolvedRefs, resolvedRefs(p.Unresolved), generation)
	if accepted.OK && len(p.DroppedRules) > 0 {
		// The API prescribes the first two words.
		message := "Dropped Rule " + strings.Join(p.DroppedRules, ", ") + ". " + summarize(p.Findings)
		Set(&next, PartiallyInvalid, Verdict{true, string(mesh.UnsupportedValue), compact.Text(message, MaxMessage)}, generation)
	} else {
		meta.RemoveStatusCondition(&next, PartiallyInvalid)
	}
	return next
}

func resolvedRefs(unresolved []mesh.UnresolvedRef) Verdict {
	if len(unresolved) == 0 {
		return Verdict{OK: true, Reason: ResolvedRefs}
	}
	found := make([]diag.Diagnostic, len(unresolved))
	for i, ref := range unresolved {
		found[i] = ref.Diagnostic
	}
	return Verdict{false, string(unresolved[0].Reason), summarize(found)}
}

// IsProgrammed reports whether some conditions call a generation Programmed.
func IsProgrammed(all []metav1.Condition, generation int64) bool {
	c := meta.FindStatusCondition(all, Programmed)
	return c != nil && c.Status == metav1.ConditionTrue && c.ObservedGeneration == generation
}
