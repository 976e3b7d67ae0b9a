// Package wake lets busy goroutines tell a background loop that it has work, without blocking.
package wake

import (
	"context"
	"sync/atomic"
	"time"
)

// Flag is raised by many goroutines, and lowered by one. The zero Flag is down.
type Flag struct{ raised atomic.Bool }

// Raise is cheap enough for every request of every stream.
func (f *Flag) Raise() {
	// A load, unlike a store, leaves the cache line shared.
	if !f.raised.Load() {
		f.raised.Store(true)
	}
}

// Lower reports whether the flag was raised.
func (f *Flag) Lower() bool { return f.raised.Swap(false) }

// Signal wakes one goroutine.
type Signal chan struct{}

// NewSignal returns a Signal that is not raised.
func NewSignal() Signal { return make(Signal, 1) }

// Raise ends the present Wait, or else the next.
func (s Signal) Raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Wait returns when the signal is raised or the time is up. It reports false if ctx has ended.
func (s Signal) Wait(ctx context.Context, limit time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-s:
	case <-time.After(limit):
	}
	return ctx.Err() == nil
}

// Sleep is Wait with no signal.
func Sleep(ctx context.Context, d time.Duration) bool { return Signal(nil).Wait(ctx, d) }
