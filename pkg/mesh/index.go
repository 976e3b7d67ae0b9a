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
	reads = slices.Compact(reads)
	if slices.Equal(x.reads[reader], reads) {
		return
	}
	for _, id := range x.reads[reader] {
		x.readers[id] = tree.DeleteSorted(x.readers[id], reader, ID.Compare)
		if len(x.readers[id]) == 0 {
			delete(x.readers, id)
		}
	}
	delete(x.reads, reader)
	for _, id := range reads {
		x.readers[id] = tree.InsertSorted(x.readers[id], reader, ID.Compare)
	}
	if len(reads) > 0 {
		x.reads[reader] = slices.Clone(reads)
	}
}

// claim adds the ID of an object that is coming to a sorted list, or takes out that of one that is going.
func claim(claims []ID, id ID, coming bool) []ID {
	if coming {
		return tree.InsertSorted(claims, id, ID.Compare)
	}
	return tree.DeleteSorted(claims, id, ID.Compare)
}
