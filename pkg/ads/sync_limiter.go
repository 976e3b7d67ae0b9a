package ads

import (
	"context"
	"runtime"
	"sync"
	"time"
)

// maxHold is how long a stream may keep others waiting, so slow clients cannot starve the rest.
const maxHold = 500 * time.Millisecond

// syncLimiter bounds the streams that are loading their first routes, and so the memory
// that it takes when thousands connect at once. A narrower one costs throughput.
type syncLimiter chan struct{}

func newSyncLimiter() syncLimiter { return make(syncLimiter, 64*runtime.GOMAXPROCS(0)) }

// enter waits for a place. Leave may be called more than once.
func (t syncLimiter) enter(ctx context.Context) (leave func(), err error) {
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case t <- struct{}{}:
	}
	leave = sync.OnceFunc(func() { <-t })
	time.AfterFunc(maxHold, leave)
	return leave, nil
}
