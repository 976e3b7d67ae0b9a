package index

import (
	"github.com/tidwall/btree"

	"github.com/routeset/xds/internal/tree"
)

// maxList is the size at which a set becomes a B-tree. Most keys have one reader or a few, for which a list is
// far lighter. But each change to a list moves half of it, and one key may be read by the whole mesh.
const maxList = 64

// sortedSet holds its items in list until they outgrow it, and in large from then on. The zero sortedSet is empty.
type sortedSet[T any] struct {
	list  []T
	large *btree.BTreeG[T]
}

func (s *sortedSet[T]) add(item T, compare func(a, b T) int) {
	if len(s.list) == maxList {
		less := func(a, b T) bool { return compare(a, b) < 0 }
		s.large = btree.NewBTreeGOptions(less, btree.Options{NoLocks: true})
		for _, listed := range s.list {
			s.large.Load(listed)
		}
		s.list = nil
	}
	if s.large != nil {
		// Load is Set with a short cut for items that come in order, as they do in a first compile.
		s.large.Load(item)
	} else {
		s.list = tree.InsertSorted(s.list, item, compare)
	}
}

func (s *sortedSet[T]) remove(item T, compare func(a, b T) int) {
	if s.large != nil {
		s.large.Delete(item)
	} else {
		s.list = tree.DeleteSorted(s.list, item, compare)
	}
}

func (s sortedSet[T]) empty() bool {
	if s.large != nil {
		return s.large.Len() == 0
	}
	return len(s.list) == 0
}

func (s sortedSet[T]) each(yield func(T) bool) {
	if s.large != nil {
		s.large.Scan(yield)
		return
	}
	for _, item := range s.list {
		if !yield(item) {
			return
		}
	}
}
