package status

import (
	"context"
	"slices"
	"time"

	"gomodules.xyz/jsonpatch/v2"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/pkg/diag"
	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/object"
)

const (
	// echoTime is how long a write may take to come back through the watch.
	echoTime  = 10 * time.Second
	retryTime = 5 * time.Second
)

type sentStatus struct {
	status v1beta1.RouteSetStatus
	at     time.Time
}

// reconcile brings one object up to date. It reports false if that has to wait for the allowance of writes.
func (w *writer) reconcile(ctx context.Context, ref object.Ref) bool {
	r, id := w.records[ref], mesh.IDOf(ref)
	if ref.Kind == object.Stack {
		return r == nil || w.reconcileStack(ctx, r)
	}
	var h *mesh.Host
	if r != nil {
		h = w.model.Host(id)
	}
	switch w.reconcileAddress(ctx, ref, h) {
	case addressThrottled:
		return false
	case addressUnderWay:
		// The cluster IP is part of the host, so Programmed waits for it.
		return true
	case addressSettled:
	}
	f := w.examine(r, h)
	w.reads.record(ref, w.model, h, len(f.diagnostics) > 0)
	if r == nil || r.uid == "" {
		// The Stack waits for the next turn, so that its entries cost one look between them.
		w.ackPoll.forget(id)
		if r != nil {
			w.later[r.stack] = time.Time{}
		}
		return true
	}

	old := w.current(r)
	v := w.programmed(r, h, old)
	if v == (verdict{}) && old.ObservedGeneration != r.generation {
		return true
	}
	next := v1beta1.RouteSetStatus{
		ObservedGeneration: r.generation,
		Conditions:         f.conditions(old.Conditions, r.generation),
		Diagnostics:        f.listed(),
	}
	if v != (verdict{}) {
		setCondition(&next.Conditions, Programmed, v, r.generation)
	}
	return w.write(ctx, r, old, next)
}

// examine gathers the findings about a RouteSet. Either argument may be nil.
func (w *writer) examine(r *record, h *mesh.Host) (f findings) {
	if r == nil {
		return f
	}
	if h == nil {
		return findings{diagnostics: r.problems}
	}
	f.diagnostics = slices.Concat(r.problems, w.linter.Findings(h), w.addressing[h.ID].warning(r.Ref))
	f.diagnostics = slices.DeleteFunc(f.diagnostics, func(d diag.Diagnostic) bool { return d.Object != r.Ref })
	f.unready = unready(w.model, h)
	return f
}

func (w *writer) programmed(r *record, h *mesh.Host, old v1beta1.RouteSetStatus) verdict {
	if len(r.problems) > 0 || h == nil {
		w.ackPoll.forget(mesh.IDOf(r.Ref))
		return verdict{false, reasonInvalid, "It is not served as written; see the Accepted condition."}
	}
	c := meta.FindStatusCondition(old.Conditions, Programmed)
	stored := c != nil && c.Status == metav1.ConditionTrue && c.ObservedGeneration == r.generation
	return w.ackPoll.verdict(h.ID, digest(w.model, h), stored, w.isFresh(r.Ref))
}

// reconcileStack reports on a Stack's template and on the RouteSets in it, which have no status of their own.
func (w *writer) reconcileStack(ctx context.Context, r *record) bool {
	f := findings{diagnostics: slices.Clone(r.problems)}
	for id := range w.members.Readers(r.Ref) {
		entry := w.examine(w.records[routeSetRef(id)], w.model.Host(id))
		for _, d := range entry.diagnostics {
			// What is invalid is among the Stack's own problems, with its line.
			d.Field = d.Object.String() + ": " + d.Field
			if d.Level != diag.Invalid {
				f.diagnostics = append(f.diagnostics, d)
			}
		}
		f.unready = append(f.unready, entry.unready...)
	}
	old := w.current(r)
	return w.write(ctx, r, old, v1beta1.RouteSetStatus{Conditions: f.conditions(old.Conditions, 0)})
}

// current is an object's status, counting a write that the watch has yet to show.
func (w *writer) current(r *record) v1beta1.RouteSetStatus {
	sent, found := w.sent[r.Ref]
	if found && time.Since(sent.at) < echoTime && !equality.Semantic.DeepEqual(sent.status, r.stored) {
		w.later[r.Ref] = sent.at.Add(echoTime)
		return sent.status
	}
	delete(w.sent, r.Ref)
	return r.stored
}

// write stores a status unless it is the old one. It reports false if that has to wait.
func (w *writer) write(ctx context.Context, r *record, old, next v1beta1.RouteSetStatus) bool {
	if equality.Semantic.DeepEqual(old, next) {
		return true
	}
	if !w.mayWrite(r.Ref) {
		return false
	}
	target, set := w.replica.api.routeSets, jsonpatch.NewOperation("add", "/status", next)
	if r.Kind == object.Stack {
		target, set.Value = w.replica.api.stacks, toStack(next)
	}
	// The tests keep a verdict from landing on a later generation, or on another object of the same name.
	patch := []jsonpatch.Operation{
		jsonpatch.NewOperation("test", "/metadata/uid", r.uid), jsonpatch.NewOperation("test", "/metadata/generation", r.generation), set,
	}
	err := target.at(target.rest.Patch(types.JSONPatchType), r.Namespace).Name(r.Name).SubResource("status").
		Param("fieldManager", manager).Body([]byte(encode(patch))).Timeout(requestTimeout).Do(ctx).Error()
	if err != nil {
		// A failed test is called invalid too, but names no field.
		_, badField := apierrors.StatusCause(err, metav1.CauseTypeFieldValueInvalid)
		if badField || !apierrors.IsInvalid(err) && !apierrors.IsNotFound(err) {
			w.replica.trouble.note(ctx, writeStatus, err)
		}
		w.later[r.Ref] = time.Now().Add(retryTime)
		return true
	}
	w.sent[r.Ref] = sentStatus{next, time.Now()}
	for _, event := range events(r, old.Conditions, next.Conditions) {
		event.ReportingInstance = w.replica.Name
		if err := w.replica.api.events.save(ctx, event); err != nil {
			w.replica.trouble.note(ctx, writeEvents, err)
		}
	}
	return true
}
