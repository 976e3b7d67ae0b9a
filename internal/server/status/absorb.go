package status

import (
	"time"

	"github.com/routeset/xds/internal/analysis/lint"
	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/object"
)

// absorb brings the stored state up to date, and queues the objects that the news bears on.
func (w *writer) absorb(n news, now time.Time) {
	if n.model == nil {
		return
	}
	if w.model == nil {
		// What was there at the start is backlog.
		now = time.Time{}
	}
	w.model, w.linter = n.model, lint.New(n.model)
	// A write of the leader's own comes back as a change, and makes nothing fresh.
	echoes := map[mesh.ID]bool{}
	for _, changes := range n.changes {
		for _, c := range changes {
			if w.absorbChange(c, now) {
				echoes[mesh.IDOf(c.Ref)] = true
			} else if n.routed {
				w.routed = now
			}
		}
	}
	if w.term == nil {
		return
	}
	for _, changed := range n.changed {
		for _, id := range changed.Hosts {
			if ref := routeSetRef(id); !echoes[id] && w.records[ref] != nil {
				w.touch(ref, now)
			}
		}
		for ref := range w.reads.affected(w.model, changed, n.routed) {
			w.touch(ref, now)
		}
	}
}

// absorbChange reports whether a change is of the sort that the leader makes.
func (w *writer) absorbChange(c object.Change, now time.Time) (echo bool) {
	ref := c.Ref
	switch {
	case c.Kind == object.Service:
		if !w.addresses.Observe(c) {
			return false
		}
		ref, echo = routeSetRef(mesh.IDOf(ref)), true
	case c.Kind == object.Stack, c.Kind == object.RouteSet:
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
		return false
	}
	if w.term != nil {
		w.todo.Add(ref, w.isFresh(ref))
	}
	return echo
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
