package ads

import (
	"context"
	"runtime"
	"sync"
	"time"
)

// maxHold is how long a stream may keep others waiting, so slow clients cannot starve the rest.
const maxHold = 200 * time.Millisecond

// turnstile lets a few streams at a time load their first routes. When thousands
// connect at once, all finish sooner than if each got a sliver, and in far less memory.
type turnstile chan struct{}

func newTurnstile() turnstile { return make(turnstile, 16*runtime.GOMAXPROCS(0)) }

// enter waits for a place. Leave may be called more than once.
func (t turnstile) enter(ctx context.Context) (leave func(), err error) {
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case t <- struct{}{}:
	}
	leave = sync.OnceFunc(func() { <-t })
	time.AfterFunc(maxHold, leave)
	return leave, nil
}
