// Package index is a reverse index: it records the keys that each reader depends on, and finds the readers of a key.
package index

import (
	"iter"
	"slices"
)

// Index relates readers to keys. A change costs a logarithm of the readers of each key that it touches.
// It is not safe for concurrent use.
type Index[R, K comparable] struct {
	compareReaders func(a, b R) int
	compareKeys    func(a, b K) int

	// Neither map has an empty entry.
	keys    map[R][]K
	readers map[K]sortedSet[R]
}

// New returns an empty Index. Each function must return 0 only for equal values.
func New[R, K comparable](compareReaders func(a, b R) int, compareKeys func(a, b K) int) *Index[R, K] {
	return &Index[R, K]{
		compareReaders: compareReaders,
		compareKeys:    compareKeys,
		keys:           map[R][]K{},
		readers:        map[K]sortedSet[R]{},
	}
}

// Set replaces the keys of a reader. They may repeat. It overwrites the slice, and does not keep it.
func (x *Index[R, K]) Set(reader R, keys ...K) {
	slices.SortFunc(keys, x.compareKeys)
	keys = slices.Compact(keys)
	old := x.keys[reader]
	if slices.Equal(old, keys) {
		return
	}
	for _, key := range old {
		if !x.contains(keys, key) {
			x.unlink(reader, key)
		}
	}
	for _, key := range keys {
		if !x.contains(old, key) {
			x.link(reader, key)
		}
	}
	if len(keys) == 0 {
		delete(x.keys, reader)
	} else {
		x.keys[reader] = slices.Clone(keys)
	}
}

// Delete forgets a reader.
func (x *Index[R, K]) Delete(reader R) { x.Set(reader) }

// Len counts the readers that have a key.
func (x *Index[R, K]) Len() int { return len(x.keys) }

// Keys returns the keys of a reader, in order. The slice must not be changed, and later calls leave it as it is.
func (x *Index[R, K]) Keys(reader R) []K { return x.keys[reader] }

// Readers yields the readers of a key, in order. The Index must not change during the loop.
func (x *Index[R, K]) Readers(key K) iter.Seq[R] {
	return func(yield func(R) bool) { x.readers[key].each(yield) }
}

// HasReaders reports whether any reader has the key.
func (x *Index[R, K]) HasReaders(key K) bool {
	_, found := x.readers[key]
	return found
}

func (x *Index[R, K]) contains(sorted []K, key K) bool {
	_, found := slices.BinarySearchFunc(sorted, key, x.compareKeys)
	return found
}

func (x *Index[R, K]) link(reader R, key K) {
	readers := x.readers[key]
	readers.add(reader, x.compareReaders)
	x.readers[key] = readers
}

func (x *Index[R, K]) unlink(reader R, key K) {
	readers := x.readers[key]
	readers.remove(reader, x.compareReaders)
	if readers.empty() {
		delete(x.readers, key)
	} else {
		x.readers[key] = readers
	}
}
