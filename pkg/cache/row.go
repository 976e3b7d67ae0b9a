package cache

import "sync"

// WireFormat is the message that a resource is an entry of.
type WireFormat uint8

// The wire formats, named as in Resource.
const (
	Delta WireFormat = iota
	SotW
	Entry
	wireFormats
)

// Wire points to the resource in one wire format.
func (r *Resource) Wire(f WireFormat) *[]byte {
	return [wireFormats]*[]byte{&r.Delta, &r.SotW, &r.Entry}[f]
}

// Part is some resources in one wire format, end to end, and the sum of their hashes.
type Part struct {
	Bytes []byte
	Hash  uint64
}

func appendParts(parts []Part, resources []*Resource, f WireFormat) []Part {
	for _, r := range resources {
		parts = append(parts, Part{*r.Wire(f), r.Hash})
	}
	return parts
}

// row is resources that many streams send together. Each wire format is joined once, when it is first
// asked for, so that a stream pays for a stretch of the row as it would for one resource.
type row struct {
	resources []*Resource
	joined    [wireFormats]func() joinedRow
}

type joinedRow struct {
	bytes []byte
	// The length and the sum of hashes of what comes before each resource, and last of all of them.
	offsets []int
	hashes  []uint64
}

func newRow(resources []*Resource) *row {
	r := &row{resources: resources}
	for f := range wireFormats {
		r.joined[f] = sync.OnceValue(func() joinedRow { return join(resources, f) })
	}
	return r
}

func join(resources []*Resource, f WireFormat) joinedRow {
	j := joinedRow{offsets: make([]int, len(resources)+1), hashes: make([]uint64, len(resources)+1)}
	for i, r := range resources {
		j.offsets[i+1], j.hashes[i+1] = j.offsets[i]+len(*r.Wire(f)), j.hashes[i]+r.Hash
	}
	j.bytes = make([]byte, 0, j.offsets[len(resources)])
	for _, r := range resources {
		j.bytes = append(j.bytes, *r.Wire(f)...)
	}
	return j
}

// appendPart adds the resources from one index up to another, if there are any.
func (r *row) appendPart(parts []Part, from, to int, f WireFormat) []Part {
	if from == to {
		return parts
	}
	j := r.joined[f]()
	return append(parts, Part{j.bytes[j.offsets[from]:j.offsets[to]], j.hashes[to] - j.hashes[from]})
}
