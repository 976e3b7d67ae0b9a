package status

import (
	"context"
	"time"

	"golang.org/x/time/rate"

	"github.com/routeset/xds/internal/analysis/lint"
	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/object"
)

// The writer's pace. Every write comes back through each replica's watch and compiler, and routing comes first.
const (
	// step is the pause before each turn. It lets a change reach the proxies before status competes with it.
	step = 100 * time.Millisecond
	// turnLimit bounds a turn's work.
	turnLimit = 50 * time.Millisecond
	// freshFor is how long an edited object goes ahead of the backlog.
	freshFor = 10 * time.Second
	// Writes a second: for fresh edits, for the backlog, and for the backlog while proxies have something to take.
	freshRate, backlogRate, yieldingRate = 50, 25, 5
)

// writer follows the cluster and, while this replica leads, brings it up to date. One goroutine owns it.
type writer struct {
	replica *replica
	storedState
	model  *mesh.Model
	linter *lint.Linter
	// routed is when proxies last had something to take.
	routed         time.Time
	fresh, backlog *rate.Limiter
	// term is nil unless this replica leads.
	*term
}

// term is what only a leader keeps.
type term struct {
	todo queue
	// later says when to look at an object again.
	later map[object.Ref]time.Time
	// sent has the writes that have yet to come back through the watch.
	sent map[object.Ref]sentStatus
	// addressing has the Services that were just written, could not be, or are someone else's.
	addressing map[mesh.ID]addressAttempt
	ackPoll    ackPoll
	reads      reads
}

func newWriter(r *replica) *writer {
	return &writer{
		replica: r, fresh: rate.NewLimiter(freshRate, freshRate), backlog: rate.NewLimiter(backlogRate, backlogRate/yieldingRate),
		storedState: newStoredState(),
	}
}

func (w *writer) run(ctx context.Context) {
	for sleep(ctx, step) {
		w.turn(ctx)
		if w.term == nil || w.todo.order.Len() == 0 {
			w.replica.inbox.wake.wait(ctx, time.Second)
		}
	}
}

func (w *writer) turn(ctx context.Context) {
	now := time.Now()
	w.absorb(w.replica.inbox.take(), now)
	if w.replica.spoken.Swap(false) {
		w.routed = now
	}
	v := w.replica.view()
	w.elect(v.leading && w.model != nil)
	if w.term == nil {
		return
	}
	for ref, at := range w.later {
		if now.After(at) {
			delete(w.later, ref)
			w.todo.add(ref, w.isFresh(ref))
		}
	}
	for ref := range w.reads.stale(now) {
		w.todo.add(ref, false)
	}
	for _, id := range w.ackPoll.hear(now, v.live) {
		w.todo.add(routeSetRef(id), w.isFresh(routeSetRef(id)))
	}
	for ref, ok := w.todo.first(); ok && time.Since(now) < turnLimit && w.reconcile(ctx, ref); ref, ok = w.todo.first() {
		w.todo.remove(ref)
	}
	if questions, changed := w.ackPoll.publish(time.Now(), w.isFresh); changed {
		w.replica.ask(questions)
	}
}

// elect starts or ends a term.
func (w *writer) elect(leading bool) {
	if leading == (w.term != nil) {
		return
	}
	w.replica.Log.Info("writing status", "leader", leading, "replica", w.replica.Name)
	w.replica.ask(nil)
	w.term = nil
	if !leading {
		return
	}
	w.term = &term{
		later: map[object.Ref]time.Time{}, sent: map[object.Ref]sentStatus{}, addressing: map[mesh.ID]addressAttempt{},
		ackPoll: newAckPoll(w.replica.LeaseDuration), reads: newReads(),
	}
	for ref, r := range w.records {
		// Someone may be waiting for an edit that the last leader did not get to.
		w.todo.add(ref, w.isFresh(ref) || r.stored.ObservedGeneration != 0 && r.stored.ObservedGeneration < r.generation)
	}
	for id := range w.addresses {
		w.todo.add(routeSetRef(id), false)
	}
}

func (w *writer) isFresh(ref object.Ref) bool {
	r := w.records[ref]
	return r != nil && time.Since(r.edited) < freshFor
}

// mayWrite takes one write from the allowance of an object's class.
func (w *writer) mayWrite(ref object.Ref) bool {
	if w.isFresh(ref) {
		return w.fresh.Allow()
	}
	if time.Since(w.routed) < time.Second {
		return w.backlog.AllowN(time.Now(), backlogRate/yieldingRate)
	}
	return w.backlog.Allow()
}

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
	switch c.Kind {
	case object.Service:
		if w.term != nil {
			delete(w.addressing, mesh.IDOf(ref))
		}
		ref, echo = routeSetRef(mesh.IDOf(ref)), w.noteService(c)
		if !echo {
			return false
		}
	case object.RouteSet, object.Stack:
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
		w.todo.add(ref, w.isFresh(ref))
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
		w.todo.add(ref, true)
	}
}
