// Package tree gives a copy-on-write B-tree the shape of a persistent, ordered map with string keys, and keeps lists in order.
package tree

import (
	"iter"
	"strings"

	"github.com/tidwall/btree"
)

// degree sets the size of a node. A change copies one on each level.
const degree = 16

// Map is a persistent map: a copy is cheap, and changing one leaves the other as it was.
// The zero Map is empty.
type Map[V any] struct{ tree *btree.Map[string, V] }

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
		value, _ = m.tree.Get(key)
	}
	return value
}

// Values yields the values whose keys have a prefix, in key order.
func (m Map[V]) Values(prefix string) iter.Seq[V] {
	return func(yield func(V) bool) {
		if m.tree != nil {
			m.tree.Ascend(prefix, func(key string, v V) bool { return strings.HasPrefix(key, prefix) && yield(v) })
		}
	}
}

// Edit starts a batch of changes, which copies each touched node once.
func (m Map[V]) Edit() Editor[V] {
	if m.tree == nil {
		return Editor[V]{btree.NewMap[string, V](degree)}
	}
	// Copy writes to its receiver, and other goroutines may be reading m's.
	root := *m.tree
	return Editor[V]{root.Copy()}
}

// Editor is a Map that is being changed.
type Editor[V any] struct{ tree *btree.Map[string, V] }

// Set stores a value.
func (e Editor[V]) Set(key string, value V) { e.tree.Set(key, value) }

// Delete removes a key.
func (e Editor[V]) Delete(key string) { e.tree.Delete(key) }

// Done returns the changed Map. The Editor must not be used again.
func (e Editor[V]) Done() Map[V] { return Map[V](e) }
