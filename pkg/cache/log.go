package cache

import (
	"iter"
	"slices"

	"github.com/routeset/xds/pkg/mesh"
)

// Log is a point in a list of changes. The list links forward, so a point
// is freed as soon as nobody holds a point before it.
type Log struct {
	ids []mesh.ID
	// total counts the IDs of this point and all before it.
	total int
	// next is written once, before any snapshot that holds a later point is published.
	next *Log
}

func (l *Log) append(ids []mesh.ID) *Log {
	if len(ids) == 0 {
		return l
	}
	l.next = &Log{ids: slices.Clone(ids), total: l.total + len(ids)}
	return l.next
}

// Count is the number of IDs that Since yields.
func (l *Log) Count(earlier *Log) int { return l.total - earlier.total }

// Since yields what changed after an earlier point, once for each change.
func (l *Log) Since(earlier *Log) iter.Seq[mesh.ID] {
	return func(yield func(mesh.ID) bool) {
		for at := earlier; at != l; {
			at = at.next
			for _, id := range at.ids {
				if !yield(id) {
					return
				}
			}
		}
	}
}
