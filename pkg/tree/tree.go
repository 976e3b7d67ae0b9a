// Package tree gives a persistent radix tree the shape of an ordered map with string keys.
package tree

import (
	"iter"

	iradix "github.com/hashicorp/go-immutable-radix/v2"
)

// Map is a persistent map: a copy is cheap, and changing one leaves the other as it was.
// The zero Map is empty.
type Map[V any] struct{ tree *iradix.Tree[V] }

// Len counts the entries.
func (m Map[V]) Len() int {
	if m.tree == nil {
		return 0
	}
	return m.tree.Len()
}

// Get returns the value at key, or the zero value.
func (m Map[V]) Get(key string) (value V) {
	if m.tree != nil {
		value, _ = m.tree.Root().Get([]byte(key))
	}
	return value
}

// Values yields the values whose keys have a prefix, in key order.
func (m Map[V]) Values(prefix string) iter.Seq[V] {
	return func(yield func(V) bool) {
		if m.tree != nil {
			m.tree.Root().WalkPrefix([]byte(prefix), func(_ []byte, v V) bool { return !yield(v) })
		}
	}
}

// Edit starts a batch of changes, which copies each touched node once.
func (m Map[V]) Edit() Editor[V] {
	if m.tree == nil {
		return Editor[V]{iradix.New[V]().Txn()}
	}
	return Editor[V]{m.tree.Txn()}
}

// Editor is a Map that is being changed.
type Editor[V any] struct{ txn *iradix.Txn[V] }

// Set stores a value.
func (e Editor[V]) Set(key string, value V) { e.txn.Insert([]byte(key), value) }

// Delete removes a key.
func (e Editor[V]) Delete(key string) { e.txn.Delete([]byte(key)) }

// Done returns the changed Map.
func (e Editor[V]) Done() Map[V] { return Map[V]{e.txn.CommitOnly()} }
