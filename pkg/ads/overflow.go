package ads

import (
	"hash/maphash"
	"net/netip"

	"github.com/routeset/xds/pkg/mesh"
)

// overflow is a Bloom filter over the unknown names and the addresses that a scope has no room for. It takes 8 kB.
// Of the names that were never added, it passes 1 in 80,000 while it holds 1,000, and 1 in 200 while it holds 5,000.
type overflow [1 << 16 / 64]uint64

type overflowKey interface{ mesh.ID | netip.Addr }

var overflowSeed = maphash.MakeSeed()

// overflowBits are the four bits that stand for a key.
func overflowBits[K overflowKey](key K) [4]uint16 {
	hash := maphash.Comparable(overflowSeed, key)
	return [4]uint16{uint16(hash), uint16(hash >> 16), uint16(hash >> 32), uint16(hash >> 48)}
}

func (o *overflow) add(bits [4]uint16) {
	for _, bit := range bits {
		o[bit/64] |= 1 << (bit % 64)
	}
}

// mayHave is false for a nil filter.
func (o *overflow) mayHave(bits [4]uint16) bool {
	if o == nil {
		return false
	}
	for _, bit := range bits {
		if o[bit/64]&(1<<(bit%64)) == 0 {
			return false
		}
	}
	return true
}
