package main

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// Most of a server's heap lives long, and Go's default would reserve as much again for garbage.
// It gets a fixed amount instead, within bounds on its share of what lives.
const (
	garbageBytes              = 96 << 20
	leastPercent, mostPercent = 20, 50
)

// paceCollector keeps the garbage collector to those bounds until ctx ends.
func paceCollector(ctx context.Context) error {
	live, ticker := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}, time.NewTicker(250*time.Millisecond)
	defer ticker.Stop()
	for set := uint64(0); ; {
		metrics.Read(live)
		// Setting it stops the world, so it is done only for a change.
		if percent := min(max(100*garbageBytes/(live[0].Value.Uint64()+1), leastPercent), mostPercent); percent != set {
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
