package mesh

import (
	"slices"

	"github.com/routeset/xds/internal/tree"
)

// index records what each reader read when it was last built. Its lists are in order.
type index struct{ reads, readers map[ID][]ID }

func newIndex() index { return index{reads: map[ID][]ID{}, readers: map[ID][]ID{}} }

// record replaces what a reader has read. It reorders reads.
func (x index) record(reader ID, reads []ID) {
	slices.SortFunc(reads, ID.Compare)
	if reads = slices.Compact(reads); slices.Equal(x.reads[reader], reads) {
		return
	}
	for _, id := range x.reads[reader] {
		if x.readers[id] = claim(x.readers[id], reader, false); len(x.readers[id]) == 0 {
			delete(x.readers, id)
		}
	}
	delete(x.reads, reader)
	for _, id := range reads {
		x.readers[id] = claim(x.readers[id], reader, true)
	}
	if len(reads) > 0 {
		x.reads[reader] = slices.Clone(reads)
	}
}

// claim adds an ID to an ordered list, or takes it out.
func claim(claims []ID, id ID, coming bool) []ID {
	return tree.Enlist(claims, id, coming, ID.Compare)
}
