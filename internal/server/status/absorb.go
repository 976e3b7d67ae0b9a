package status

import (
	"time"

	"github.com/routeset/xds/internal/analysis/lint"
	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/object"
)

// absorb brings the stored state up to date, and queues the objects that the news bears on.
func (w *writer) absorb(n news, now time.Time) {
	for _, c := range n.ignored {
		w.absorbChange(c, time.Time{})
		if r := w.records[c.Ref]; r != nil {
			r.ignored = true
		}
	}
	if n.model == nil {
		return
	}
	if w.model == nil {
		// What was there at the start is backlog.
		now = time.Time{}
	}
	w.model, w.linter = n.model, lint.New(n.model)
	// A write of the leader's own comes back as a change, and makes nothing fresh.
	echoes := map[object.Ref]bool{}
	for _, changes := range n.changes {
		for _, c := range changes {
			if ref, echo := w.absorbChange(c, now); echo {
				echoes[ref] = true
			} else if n.routed {
				w.routed = now
			}
		}
	}
	if w.term == nil {
		return
	}
	clear(w.shared)
	for _, changed := range n.changed {
		for _, id := range changed.Hosts {
			if h := w.model.Host(id); h == nil || !h.OwnsRules() {
				w.poll.Forget(id)
			}
			for _, ref := range w.routesOf(id) {
				// Only a RouteSet's host is changed by a write of the leader's.
				if !echoes[ref] || hasParents(ref.Kind) {
					w.touch(ref, now)
				}
			}
		}
		for ref := range w.reads.affected(w.model, changed, n.routed) {
			w.touch(ref, now)
		}
	}
}

// absorbChange returns the object that a change is about, and whether it is of the sort that the leader makes.
func (w *writer) absorbChange(c object.Change, now time.Time) (ref object.Ref, echo bool) {
	ref = c.Ref
	switch {
	case c.Kind == object.Service:
		if !w.addresses.Observe(c) {
			return ref, false
		}
		ref, echo = routeSetRef(mesh.IDOf(ref)), true
	case c.Kind == object.Stack, c.Kind.Type().Route != nil:
		before, after := w.noteObject(c)
		echo = sameSpec(before, after)
		if echo {
			after.edited = before.edited
			break
		}
		if w.term != nil {
			delete(w.sent, ref)
		}
		if before != nil && before.stack != (object.Ref{}) {
			w.touch(before.stack, now)
		}
		w.touch(ref, now)
	default:
		return ref, false
	}
	if w.term != nil {
		w.todo.Add(ref, w.isFresh(ref))
	}
	return ref, echo
}

// touch notes that an object's status may have changed.
func (w *writer) touch(ref object.Ref, now time.Time) {
	if r := w.records[ref]; r != nil {
		r.edited = now
		if stack := w.records[r.stack]; stack != nil {
			stack.edited = now
		}
	}
	if w.term != nil {
		w.todo.Add(ref, true)
	}
}
