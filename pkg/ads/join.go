package ads

import (
	lru "github.com/hashicorp/golang-lru/v2"
)

// A response with a whole mesh has thousands of small buffers, and gRPC
// pays for each. Streams in the same state list the same ones, so runs of them are joined once.
const (
	runLength = 64
	// maxSmall is the size above which a buffer is worth its own place.
	maxSmall = 2048
	maxRuns  = 256
)

// run is a row of small shared buffers.
type run [runLength]*[]byte

var joinedRuns, _ = lru.New[run, *[]byte](maxRuns) // It fails only for a size below 1.

func (r *run) joined() *[]byte {
	all, found := joinedRuns.Get(*r)
	if !found {
		all = new([]byte)
		for _, b := range r {
			*all = append(*all, *b...)
		}
		joinedRuns.Add(*r, all)
	}
	return all
}
