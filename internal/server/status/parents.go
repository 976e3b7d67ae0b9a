package status

import (
	"context"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routeset/xds/internal/kube"
	"github.com/routeset/xds/internal/server/acks"
	"github.com/routeset/xds/internal/server/conditions"
	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/object"
)

// sharedHost is what the routes of one host have in common. It is worked out once for each model.
type sharedHost struct {
	digest uint64
	// programmed says that the cluster calls every one of those routes Programmed.
	programmed bool
}

// reconcileParents gives an HTTPRoute or a GRPCRoute one entry for each Service parent. The model lacks
// an ignored route, which therefore loses any that it has.
func (w *writer) reconcileParents(ctx context.Context, r *record) bool {
	old := w.current(r)
	var next objectStatus
	complete := true
	for _, p := range w.model.Parents(r.Ref) {
		ref := r.parentRefs[p.Index]
		before := old.conditionsFor(ref)
		after := conditions.OfParent(p, before, r.generation)
		if v := w.parentProgrammed(r, p, before); v != (conditions.Verdict{}) {
			conditions.Set(&after, conditions.Programmed, v, r.generation)
		} else if !hasAnswer(before, r.generation) {
			complete = false
		}
		next.Parents = append(next.Parents, gatewayv1.RouteParentStatus{ParentRef: ref, ControllerName: kube.ControllerName, Conditions: after})
	}
	// The poll answers within a second, and most edits then cost one write.
	return !complete || w.write(ctx, r, old, next)
}

// hasAnswer reports whether some conditions hold a result of the poll for a generation.
func hasAnswer(all []metav1.Condition, generation int64) bool {
	c := meta.FindStatusCondition(all, conditions.Programmed)
	return c != nil && c.ObservedGeneration == generation && c.Reason != conditions.ReasonInvalid
}

// parentProgrammed returns the zero Verdict if there is nothing new to say.
func (w *writer) parentProgrammed(r *record, p mesh.ParentStatus, old []metav1.Condition) conditions.Verdict {
	if p.Reason != mesh.Accepted {
		return conditions.NotServed
	}
	host := w.sharedHost(p.Host)
	v := w.poll.Verdict(p.Host, host.digest, host.programmed, w.isFresh(r.Ref))
	// The proxies have this route, and lack only a later edit of the host.
	if v.Reason == conditions.ReasonPending && conditions.IsProgrammed(old, r.generation) {
		return conditions.Verdict{}
	}
	return v
}

func (w *writer) sharedHost(id mesh.ID) sharedHost {
	shared, known := w.shared[id]
	if known {
		return shared
	}
	if h := w.model.Host(id); h != nil {
		shared.digest = acks.Digest(w.model, h)
		shared.programmed = !slices.ContainsFunc(h.RuleObjects(), func(ref object.Ref) bool { return !w.isProgrammedOn(ref, id) })
	}
	w.shared[id] = shared
	return shared
}

// isProgrammedOn reports whether the cluster calls a route Programmed for each parentRef that a host has accepted.
func (w *writer) isProgrammedOn(route object.Ref, host mesh.ID) bool {
	r := w.records[route]
	for _, p := range w.model.Parents(route) {
		if p.Host == host && p.Reason == mesh.Accepted && !conditions.IsProgrammed(r.stored.conditionsFor(r.parentRefs[p.Index]), r.generation) {
			return false
		}
	}
	return true
}

// conditionsFor returns those of our entry for a parentRef, or nil.
func (s objectStatus) conditionsFor(ref gatewayv1.ParentReference) []metav1.Condition {
	for _, entry := range s.Parents {
		if reflect.DeepEqual(entry.ParentRef, ref) {
			return entry.Conditions
		}
	}
	return nil
}
