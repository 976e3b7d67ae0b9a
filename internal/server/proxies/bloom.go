package proxies

import (
	"iter"

	"github.com/cespare/xxhash/v2"
)

const (
	// With these a filter takes about one ID in 100,000 for present that is not.
	bloomBitsPerID = 24
	bloomHashes    = 12
	// maxBloomBytes has room for 16,000 IDs. Beyond that the filter errs more often, and the Lease stays within its limit.
	maxBloomBytes = 48 << 10
	minBloomBytes = 64
)

// BloomFilter is a set of node IDs that is small enough for a Lease. It never lacks one that was added.
//
// It takes 4 bytes of JSON for each ID, where a list of IDs such as web-5d8f7c9b64-x2k9p.shop takes 28. For 10,000 proxies
// that is 40 kB in each renewal against 280 kB, which is more than the API server allows for all annotations.
type BloomFilter []byte

func newBloomFilter(ids []string) BloomFilter {
	f := make(BloomFilter, min(max(len(ids)*bloomBitsPerID/8, minBloomBytes), maxBloomBytes))
	for _, id := range ids {
		for at, bit := range f.bits(id) {
			f[at] |= bit
		}
	}
	return f
}

// mayHave needs a filter that is not empty.
func (f BloomFilter) mayHave(id string) bool {
	for at, bit := range f.bits(id) {
		if f[at]&bit == 0 {
			return false
		}
	}
	return true
}

// bits yields the index and the mask of each bit of an ID. Replicas of different builds must agree on them.
func (f BloomFilter) bits(id string) iter.Seq2[int, byte] {
	return func(yield func(int, byte) bool) {
		state := xxhash.Sum64String(id)
		for range bloomHashes {
			// Knuth's linear congruential generator, whose high bits are the good ones.
			state = state*6364136223846793005 + 1442695040888963407
			position := (state >> 32) % uint64(8*len(f))
			if !yield(int(position/8), 1<<(position%8)) {
				return
			}
		}
	}
}
