package server

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// Bounds on the garbage between two collections.
const leastGarbage, mostGarbage = 32 << 20, 96 << 20

// garbagePercent is GOGC for a live heap. Most of a server's heap lives long, and Go's default would reserve as much again.
// It gets half instead, within those bounds, but at least a fifth, or a large server would do little but collect.
func garbagePercent(live uint64) uint64 {
	return max(20, 100*min(max(live/2, leastGarbage), mostGarbage)/max(live, leastGarbage/2))
}

// paceCollector keeps the garbage collector to garbagePercent until ctx ends.
func paceCollector(ctx context.Context) error {
	live, ticker := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}, time.NewTicker(100*time.Millisecond)
	defer ticker.Stop()
	for set := uint64(0); ; {
		metrics.Read(live)
		// Setting it stops the world, so it is done only for a change.
		if percent := garbagePercent(live[0].Value.Uint64()); percent != set {
			set = percent
			debug.SetGCPercent(int(percent))
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
	}
}
