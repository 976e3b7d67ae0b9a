// Package parallel runs a pure function over a list on every core, keeping the order.
package parallel

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// Map returns f of each item.
func Map[T, R any](items []T, f func(T) R) []R {
	results := make([]R, len(items))
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(items)) {
		workers.Go(func() {
			for i := next.Add(1) - 1; i < int64(len(items)); i = next.Add(1) - 1 {
				results[i] = f(items[i])
			}
		})
	}
	workers.Wait()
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
