package cache

import "sync"

// Framing is the message that a resource is an entry of.
type Framing uint8

// The framings, named as in Resource.
const (
	Delta Framing = iota
	SotW
	Entry
	framings
)

// Framed points to the resource in one framing.
func (r *Resource) Framed(f Framing) *[]byte {
	return [framings]*[]byte{&r.Delta, &r.SotW, &r.Entry}[f]
}

// Part is some resources in one framing, end to end, and the sum of their hashes.
type Part struct {
	Bytes []byte
	Hash  uint64
}

func appendParts(parts []Part, resources []*Resource, f Framing) []Part {
	for _, r := range resources {
		parts = append(parts, Part{*r.Framed(f), r.Hash})
	}
	return parts
}

// row is resources that many streams send together. Each framing is joined once, when it is first
// asked for, so that a stream pays for a stretch of the row as it would for one resource.
type row struct {
	resources []*Resource
	joined    [framings]func() joinedRow
}

type joinedRow struct {
	bytes []byte
	// The length and the sum of hashes of what comes before each resource, and last of all of them.
	offsets []int
	hashes  []uint64
}

func newRow(resources []*Resource) *row {
	r := &row{resources: resources}
	for f := range framings {
		r.joined[f] = sync.OnceValue(func() joinedRow { return join(resources, f) })
	}
	return r
}

func join(resources []*Resource, f Framing) joinedRow {
	j := joinedRow{offsets: make([]int, len(resources)+1), hashes: make([]uint64, len(resources)+1)}
	for i, r := range resources {
		j.offsets[i+1], j.hashes[i+1] = j.offsets[i]+len(*r.Framed(f)), j.hashes[i]+r.Hash
	}
	j.bytes = make([]byte, 0, j.offsets[len(resources)])
	for _, r := range resources {
		j.bytes = append(j.bytes, *r.Framed(f)...)
	}
	return j
}

// appendPart adds the resources from one index up to another, if there are any.
func (r *row) appendPart(parts []Part, from, to int, f Framing) []Part {
	if from == to {
		return parts
	}
	j := r.joined[f]()
	return append(parts, Part{j.bytes[j.offsets[from]:j.offsets[to]], j.hashes[to] - j.hashes[from]})
}
