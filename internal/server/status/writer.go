package status

import (
	"context"
	"slices"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/client-go/util/workqueue"

	"github.com/routeset/xds/internal/analysis/lint"
	"github.com/routeset/xds/internal/server/acks"
	"github.com/routeset/xds/internal/server/address"
	"github.com/routeset/xds/internal/server/replicas"
	"github.com/routeset/xds/internal/server/wake"
	"github.com/routeset/xds/internal/server/worklist"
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
	replica *replicas.Replica
	inbox   *inbox
	// proxiesActive says that a proxy has sent something since the last turn.
	proxiesActive wake.Flag

	addresses *address.Keeper
	storedState
	model  *mesh.Model
	linter *lint.Linter
	// routed is when proxies last had something to take.
	routed         time.Time
	fresh, backlog *rate.Limiter
	routesListed   time.Time
	// term is nil unless this replica leads.
	*term
}

// term is what only a leader keeps.
type term struct {
	todo worklist.List[object.Ref]
	// later holds objects until they are due for another look. Each turn starts by moving those to todo.
	later workqueue.TypedDelayingInterface[object.Ref]
	// sent has the writes that have yet to come back through the watch.
	sent  map[object.Ref]sentStatus
	poll  *acks.Poll
	reads reads
	// shared is emptied for each new model.
	shared map[mesh.ID]sharedHost
}

func newWriter(replica *replicas.Replica, in *inbox) *writer {
	return &writer{
		replica:     replica,
		inbox:       in,
		addresses:   address.NewKeeper(replica.Clients, replica.Failures),
		storedState: newStoredState(),
		fresh:       rate.NewLimiter(freshRate, freshRate),
		backlog:     rate.NewLimiter(backlogRate, backlogRate/yieldingRate),
	}
}

func (w *writer) run(ctx context.Context) {
	defer w.endTerm()
	for wake.Sleep(ctx, step) {
		w.turn(ctx)
		if w.term == nil || w.todo.Len() == 0 {
			w.inbox.wake.Wait(ctx, time.Second)
		}
	}
}

func (w *writer) turn(ctx context.Context) {
	now := time.Now()
	w.absorb(w.inbox.take(), now)
	if w.proxiesActive.Lower() {
		w.routed = now
	}
	leading, replies := w.replica.Replies()
	w.elect(leading && w.model != nil)
	if w.term == nil {
		return
	}
	for range w.later.Len() {
		ref, _ := w.later.Get()
		w.later.Done(ref)
		w.todo.Add(ref, w.isFresh(ref))
	}
	for ref := range w.reads.stale(now) {
		w.todo.Add(ref, false)
	}
	for _, id := range w.poll.Hear(now, replies) {
		for _, ref := range w.routesOf(id) {
			w.todo.Add(ref, w.isFresh(ref))
		}
	}
	for w.todo.Len() > 0 && time.Since(now) < turnLimit {
		ref := w.todo.First()
		if !w.reconcile(ctx, ref) {
			break
		}
		w.todo.Remove(ref)
	}
	if questions, changed := w.poll.Publish(time.Now(), w.isFreshHost); changed {
		w.replica.Ask(questions)
	}
	w.listRoutes(now)
}

// elect starts or ends a term.
func (w *writer) elect(leading bool) {
	if leading == (w.term != nil) {
		return
	}
	w.replica.Log.Info("writing status", "leader", leading, "replica", w.replica.Name)
	w.replica.Ask(nil)
	w.endTerm()
	if !leading {
		return
	}
	w.term = &term{
		later:  workqueue.NewTypedDelayingQueue[object.Ref](),
		sent:   map[object.Ref]sentStatus{},
		poll:   acks.NewPoll(w.replica.LeaseDuration),
		reads:  newReads(),
		shared: map[mesh.ID]sharedHost{},
	}
	for ref, r := range w.records {
		// Someone may be waiting for an edit that the last leader did not get to.
		w.todo.Add(ref, w.isFresh(ref) || r.stored.lags(r.generation))
	}
	for id := range w.addresses.Services() {
		w.todo.Add(routeSetRef(id), false)
	}
}

func (w *writer) endTerm() {
	if w.term != nil {
		w.later.ShutDown()
		w.addresses.ForgetAttempts()
		w.term = nil
	}
}

// routesOf lists the routes of any kind that ask for a host, whether or not they have it.
func (w *writer) routesOf(id mesh.ID) []object.Ref {
	refs := w.model.Children(id)
	if ref := routeSetRef(id); w.records[ref] != nil {
		refs = append(refs, ref)
	}
	return refs
}

func (w *writer) isFreshHost(id mesh.ID) bool { return slices.ContainsFunc(w.routesOf(id), w.isFresh) }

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
