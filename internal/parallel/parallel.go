// Package parallel runs pure functions on other goroutines: over a list on every core, keeping the order, or one aside.
package parallel

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// Each calls do for 0 to n-1.
func Each(n int, do func(i int)) {
	var next atomic.Int64
	work := func() {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			do(i)
		}
	}
	var others sync.WaitGroup
	for range min(n, runtime.GOMAXPROCS(0)) - 1 {
		others.Go(work)
	}
	work()
	others.Wait()
}

// Map returns f of each item.
func Map[T, R any](items []T, f func(T) R) []R {
	results := make([]R, len(items))
	Each(len(items), func(i int) { results[i] = f(items[i]) })
	return results
}

// Stream hands f of each item to use, holding few results at a time. It stops at the first error.
func Stream[T, R any](items []T, f func(T) (R, error), use func(R)) error {
	type result struct {
		value R
		err   error
	}
	for chunk := range slices.Chunk(items, 512) {
		for _, r := range Map(chunk, func(item T) result { value, err := f(item); return result{value, err} }) {
			if r.err != nil {
				return r.err
			}
			use(r.value)
		}
	}
	return nil
}

// Aside returns the result of deep work that it has another goroutine do. The caller's stack stays small,
// which matters to one that lives long and waits too far down for the runtime ever to shrink it.
// Without it, a server with 4,000 proxies and no memory limit peaks at 465 MiB rather than 395.
func Aside[T any](do func() T) T {
	done := make(chan T, 1)
	go func() { done <- do() }()
	return <-done
}
