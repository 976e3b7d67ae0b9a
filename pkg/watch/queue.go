// Package watch turns files or a cluster into one stream of object changes.
package watch

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/routeset/xds/pkg/object"
)

// Source is where objects come from.
type Source interface {
	// Run puts every object on the queue, calls Synced, and then puts each
	// change until ctx ends, when it returns nil.
	Run(ctx context.Context, q *Queue) error
}

// Batch is a set of changes, at most one an object.
type Batch struct {
	Changes []object.Change
	// Since is when the oldest of them was seen.
	Since time.Time
	// Revision is the highest resourceVersion that the objects reflect. It is 0 for files.
	Revision uint64
	// The batch may be part of a larger edit. The next part then comes within Pause, and the last within Span.
	Pause, Span time.Duration

	confirmed []barrier
}

// barrier is one call of [Queue.Sync], which returns when it is closed.
type barrier chan struct{}

// Published tells the queue that proxies can have the batch.
func (b Batch) Published() {
	for _, waiting := range b.confirmed {
		close(waiting)
	}
}

// staleAfter is how long a source may be catching up before it counts as stale. It spares a quick reconnect.
const staleAfter = 3 * time.Second

// Queue gathers changes while the compiler is busy or the source is catching up. Put never blocks.
type Queue struct {
	ready chan struct{}
	// barriers go to the source, which confirms each once it has put all that changed before.
	barriers chan barrier

	mu sync.Mutex
	// held says that the source is between two states, so nothing is delivered.
	held bool
	// lostAt is when the source lost touch. It is zero while it has not.
	lostAt   time.Time
	revision uint64
	pending  map[object.Ref]object.Change
	// next is the coming batch less its changes, or nil if there is nothing to deliver.
	next *Batch
}

// NewQueue returns an empty queue, which delivers nothing before Synced.
func NewQueue() *Queue {
	return &Queue{ready: make(chan struct{}, 1), barriers: make(chan barrier), held: true, next: &Batch{Since: time.Now()}}
}

// Put adds the changes of a whole edit. They are delivered in one batch.
func (q *Queue) Put(changes ...object.Change) { q.add(Batch{Changes: changes}) }

// add merges a batch into the coming one.
func (q *Queue) add(b Batch) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.revision = max(q.revision, b.Revision)
	if len(b.Changes)+len(b.confirmed) == 0 {
		return
	}
	if q.next == nil {
		q.next = &Batch{Since: time.Now()}
	}
	if q.pending == nil {
		q.pending = make(map[object.Ref]object.Change, len(b.Changes))
	}
	for _, c := range b.Changes {
		q.pending[c.Ref] = c
	}
	q.next.Pause, q.next.Span = max(q.next.Pause, b.Pause), max(q.next.Span, b.Span)
	q.next.confirmed = append(q.next.confirmed, b.confirmed...)
	q.signal()
}

// Synced says that all that has been put is a state which the source really had.
func (q *Queue) Synced() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.held, q.lostAt = false, time.Time{}
	q.signal()
}

// hold stops delivery until Synced.
func (q *Queue) hold() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.held = true
}

// lose is hold for a source that cannot see all changes for now.
func (q *Queue) lose() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.held {
		q.held, q.lostAt = true, time.Now()
	}
}

// Stale reports whether the source, once in touch, has been out of touch for some seconds.
func (q *Queue) Stale() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return !q.lostAt.IsZero() && time.Since(q.lostAt) > staleAfter
}

// Sync returns nil once every change that was made before the call is published. It waits while the source is out of reach.
func (q *Queue) Sync(ctx context.Context) error {
	published := make(barrier)
	select {
	case q.barriers <- published:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	select {
	case <-published:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (q *Queue) deliverable() bool { return q.next != nil && !q.held }

func (q *Queue) signal() {
	if !q.deliverable() {
		return
	}
	select {
	case q.ready <- struct{}{}:
	default:
	}
}

// Next waits for a batch. The first holds every object, and any may be empty.
func (q *Queue) Next(ctx context.Context) (Batch, error) {
	for {
		select {
		case <-ctx.Done():
			return Batch{}, context.Cause(ctx)
		case <-q.ready:
		}
		if batch, changes := q.take(); batch != nil {
			batch.Changes = slices.Collect(maps.Values(changes))
			return *batch, nil
		}
	}
}

// NextWithin is Next for the rest of an edit. It reports false once the source has been idle for the limit.
// A source that is holding changes back is not idle.
func (q *Queue) NextWithin(ctx context.Context, limit time.Duration) (Batch, bool) {
	for {
		limited, cancel := context.WithTimeout(ctx, limit)
		batch, err := q.Next(limited)
		cancel()
		if err == nil || ctx.Err() != nil || q.idle() {
			return batch, err == nil
		}
	}
}

func (q *Queue) idle() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return !q.held && q.next == nil
}

// take empties the queue, or returns nil if it has nothing to deliver.
func (q *Queue) take() (*Batch, map[object.Ref]object.Change) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.deliverable() {
		return nil, nil
	}
	batch, changes := q.next, q.pending
	batch.Revision = q.revision
	q.next, q.pending = nil, nil
	return batch, changes
}
