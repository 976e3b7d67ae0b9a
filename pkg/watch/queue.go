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
}

// Queue gathers changes while the compiler is busy. Put never blocks.
type Queue struct {
	ready chan struct{}

	mu      sync.Mutex
	synced  bool
	since   time.Time
	pending map[object.Ref]object.Change
}

// NewQueue returns an empty queue.
func NewQueue() *Queue {
	return &Queue{ready: make(chan struct{}, 1)}
}

// Put adds changes. Those of one call are delivered in one batch.
func (q *Queue) Put(changes ...object.Change) {
	if len(changes) == 0 {
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.pending == nil {
		q.pending, q.since = make(map[object.Ref]object.Change, len(changes)), time.Now()
	}
	for _, c := range changes {
		q.pending[c.Ref] = c
	}
	if q.synced {
		q.signal()
	}
}

// Synced says that every object has been put. Nothing is delivered before it.
func (q *Queue) Synced() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.synced = true
	q.signal()
}

func (q *Queue) signal() {
	select {
	case q.ready <- struct{}{}:
	default:
	}
}

// Next waits for a batch. The first holds every object, and any may be empty.
func (q *Queue) Next(ctx context.Context) (Batch, error) {
	select {
	case <-ctx.Done():
		return Batch{}, context.Cause(ctx)
	case <-q.ready:
	}
	q.mu.Lock()
	pending, since := q.pending, q.since
	q.pending = nil
	q.mu.Unlock()
	return Batch{Changes: slices.Collect(maps.Values(pending)), Since: since}, nil
}
